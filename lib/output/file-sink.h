/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The sink that writes trace files, and rotates them. */
#ifndef FLYREC_OUTPUT_FILE_SINK_H
#define FLYREC_OUTPUT_FILE_SINK_H

#include "capture/monitor.h"
#include "output/output.h"
#include "output/sink.h"

struct file_sink_setup {
	struct output *output;
	struct metadata *metadata;
	struct capture *capture;
	struct monitor *monitor; /* or NULL */
	uint64_t rotate_size;
	bool starts_late; /* so a new file is fsynced at once, and not at the start */
	bool resumes;	  /* the reopened file is still being recorded, and not being recovered */
};

/* Creates the file, unless @reopened is given; that is taken over, on failure too. */
struct sink *file_sink_new(const struct file_sink_setup *setup, struct part *reopened,
			   struct error *error);

/* Finishes a streamed file, or reports how to recover it. Returns whether it is complete. */
bool file_sink_finish(struct part *part, struct metadata *metadata, struct progress *progress);

#endif
