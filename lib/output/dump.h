/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Writes a snapshot of a window as one file. stream/send-dump.h sends one instead. */
#ifndef FLYREC_OUTPUT_DUMP_H
#define FLYREC_OUTPUT_DUMP_H

#include "capture/snapshot.h"
#include "output/output.h"

struct dump_target {
	const struct file_order *order;
	const struct destination *destination; /* or NULL */
	struct progress *result;
	bool whole_only;       /* a disk that is too full gets nothing, and not the newest pages */
	struct error *refusal; /* if set, a failure goes only here, for the caller to try again */
};

/* Returns whether the file is complete. A NULL @snapshot is reported as a lack of memory. */
bool dump_to_file(struct output *output, struct metadata *metadata, const struct snapshot *snapshot,
		  const struct dump_target *target);

#endif
