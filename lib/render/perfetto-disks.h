/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Block requests as slices, on tracks of their disk. The viewer's own need newer kernels' events.
 */
#ifndef FLYREC_RENDER_PERFETTO_DISKS_H
#define FLYREC_RENDER_PERFETTO_DISKS_H

#include "analyze/known-events.h"
#include "render/perfetto-packets.h"

/* Set the first, and zero the rest. */
struct disk_tracks {
	struct packets *packets;
	struct table requests; /* by struct request_key */
	struct table disks;    /* by device */
	uint64_t track_count;
};

void disk_tracks_take(struct disk_tracks *tracks, const struct trace_event *event,
		      const struct known_event *known);
/* At a hole, or at the end: the open requests have lasted at least until @time. */
void disk_tracks_cut_short(struct disk_tracks *tracks, uint64_t time);
void disk_tracks_clear(struct disk_tracks *tracks);

#endif
