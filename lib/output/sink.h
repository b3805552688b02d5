/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The one interface between a streaming session's pages and any output. An output embeds a struct
 * sink as its first member. One thread calls it at a time, and may be kept waiting for as long as
 * need be.
 *
 * The order of the calls is: start, (pages | checkpoint [rotate])..., close.
 */
#ifndef FLYREC_OUTPUT_SINK_H
#define FLYREC_OUTPUT_SINK_H

#include <sys/types.h>

#include "capture/metadata.h"

struct sink;

struct sink_end {
	bool left_open;		      /* for another recorder to resume */
	const struct firing *trigger; /* to name in the last file */
	struct buffer *text; /* a latency tracer's result, which the sink may take over; or NULL */
};

/* After a failure the session ends, and the sink gets only checkpoints and its close. */
struct sink_ops {
	/*
	 * Called in the pump's thread, which has the owner's rights and makes all further calls
	 * except the close. The other threads have the daemon's rights.
	 */
	int (*start)(struct sink *sink, struct error *error);

	/* Returns the bytes taken, in whole pages, or 0 if full. The rest is offered again. */
	ssize_t (*pages)(struct sink *sink, const struct pages *pages, struct error *error);

	/* Counts the pages so far, which should now be made durable, with any new metadata. */
	int (*checkpoint)(struct sink *sink, const struct checkpoint *checkpoint,
			  struct error *error);

	/* Follows a checkpoint whose order has a reason. Later pages belong to the next file. */
	int (*rotate)(struct sink *sink, const struct checkpoint *boundary, struct error *error);

	/*
	 * Completes the output, reports the result and frees the sink. Returns whether the output
	 * is complete. Without an @end, nothing was recorded and the output is discarded.
	 */
	bool (*close)(struct sink *sink, const struct sink_end *end);
};

struct sink {
	const struct sink_ops *ops;
	atomic_bool wants_rotation; /* the current file would not outlast a crash */
	int64_t saved;	   /* bytes that compressing or joining has taken off all pages so far */
	uint64_t capacity; /* for one ring between rotations, or 0 for no limit */
};

#endif
