/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The sinks that write trace files: one that streams and rotates, and one for a dump. */
#ifndef FLYREC_OUTPUT_FILE_SINK_H
#define FLYREC_OUTPUT_FILE_SINK_H

#include "capture/monitor.h"
#include "output/series.h"
#include "output/sink.h"

struct file_sink_setup {
	struct series *series;
	struct source *source;
	struct monitor *monitor; /* or NULL */
	struct progress *progress;
	uint64_t rotate_size;
	bool goes_on;	  /* the recovered file is still being recorded */
	bool starts_late; /* so the new file is fsynced at once, and not at the start */
	bool after_crash; /* the reopened part lacks what was in the queue */
};

/* The first metadata creates the file, unless @recovered is given; that is always taken over. */
struct sink *file_sink_new(const struct file_sink_setup *setup, struct part *recovered,
			   struct error *error);

/* Finishes a streamed file, or reports how to recover it. Returns whether it is complete. */
bool file_sink_finish(struct part *part, struct metadata *metadata, struct progress *progress);

/* All must outlive the sink. */
struct dump_sink_setup {
	struct series *series;
	const struct file_order *order;
	const struct destination *destination; /* or NULL */
	struct progress *progress;
	bool whole_only;       /* a disk that is too full gets nothing, and not the newest pages */
	struct error *refusal; /* if set, a failure goes only here, for the caller to try again */
};

struct sink *dump_sink_new(const struct dump_sink_setup *setup, struct error *error);

#endif
