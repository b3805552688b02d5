/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/perfetto-disks.h"

#include <inttypes.h>

#include "base/units.h"
#include "format/disk-names.h"

/* Only a trace without completions has more open requests. */
#define MOST_REQUEST_MEMORY (16 * MIB)

/* Requests that overlap need a track each. The viewer shows those of one name as one. */
#define MOST_LANES 1024

struct request {
	struct request_key key;
	uint64_t start;
	uint32_t sectors;
	int32_t pid;
	char operation[12];
	bool is_requeued;
};

struct lane {
	uint64_t track;
	uint64_t busy_until;
};

struct disk {
	struct lane *lanes;
	size_t lane_count;
};

static struct lane *find_lane(struct disk_tracks *tracks, struct disk *disk,
			      const struct request *request)
{
	CLEANUP(buffer_clear) struct buffer name = { 0 };
	const struct lane added = { TRACKS_OF_DISKS + tracks->track_count, 0 };

	for (size_t i = 0; i < disk->lane_count; i++)
		if (disk->lanes[i].busy_until < request->start)
			return &disk->lanes[i];
	if (disk->lane_count == MOST_LANES || !ARRAY_APPEND(disk->lanes, disk->lane_count, added))
		return NULL;

	tracks->track_count++;
	buffer_add_text(&name, "Requests of ");
	disk_names_find(trace_set_header(tracks->packets->set)->disks, request->key.device, &name);
	packets_track(tracks->packets, added.track, buffer_text(&name));
	return &disk->lanes[disk->lane_count - 1];
}

static void draw(struct disk_tracks *tracks, struct disk *disk, const struct request *request,
		 uint64_t end, const char *remark)
{
	struct lane *lane = disk ? find_lane(tracks, disk, request) : NULL;
	const char *task = task_table_name(trace_set_tasks(tracks->packets->set), request->pid,
					   request->start);

	if (!lane)
		return;

	lane->busy_until = MAX(end, request->start);
	packets_note(tracks->packets, request->start, lane->track, NOTE_BEGINS,
		     text_printf("%s %s from %s-%" PRId32 "%s", request->operation,
				 units_size(512 * (uint64_t)request->sectors).text, task,
				 request->pid, remark)
			     .text);
	packets_note(tracks->packets, lane->busy_until, lane->track, NOTE_ENDS, NULL);
}

static void take_issue(struct disk_tracks *tracks, struct request *request,
		       const struct trace_event *event, const struct known_event *known)
{
	if (request && request->is_requeued) {
		request->is_requeued = false;
		return;
	}

	if (!request && tracks->requests.memory > MOST_REQUEST_MEMORY)
		table_remove(&tracks->requests, table_first(&tracks->requests));
	request = table_add(&tracks->requests, &known->request, sizeof(known->request));
	tracks->packets->out->failed |= !request;
	if (!request)
		return;

	*request =
		(struct request){ known->request, event->time, known->sectors, .pid = known->pid };
	text_format(request->operation, sizeof(request->operation), "%.*s", known->operation.length,
		    known->operation.start);
}

void disk_tracks_take(struct disk_tracks *tracks, const struct trace_event *event,
		      const struct known_event *known)
{
	struct request *request =
		table_find(&tracks->requests, &known->request, sizeof(known->request));

	tracks->requests.value_size = sizeof(struct request);
	tracks->disks.value_size = sizeof(struct disk);
	if (known->kind == KNOWN_ISSUE) {
		take_issue(tracks, request, event, known);
	} else if (request && known->kind == KNOWN_REQUEUE) {
		request->is_requeued = true;
	} else if (request) {
		draw(tracks, table_add(&tracks->disks, &request->key.device, sizeof(uint64_t)),
		     request, event->time, "");
		table_remove(&tracks->requests, request);
	}
}

/* Unless its disk has completed some request, completions may not be recorded at all. */
void disk_tracks_cut_short(struct disk_tracks *tracks, uint64_t time)
{
	for (const struct request *request = table_first(&tracks->requests); request;
	     request = table_next(request))
		if (!strchr(request->operation, 'N'))
			draw(tracks,
			     table_find(&tracks->disks, &request->key.device, sizeof(uint64_t)),
			     request, time, ", its end not seen");
	table_clear(&tracks->requests);
}

void disk_tracks_clear(struct disk_tracks *tracks)
{
	for (struct disk *disk = table_first(&tracks->disks); disk; disk = table_next(disk))
		free(disk->lanes);
	table_clear(&tracks->disks);
	table_clear(&tracks->requests);
}
