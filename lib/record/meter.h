/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the drain has taken from each ring and what the ring has lost, for checkpoints and status.
 */
#ifndef FLYREC_RECORD_METER_H
#define FLYREC_RECORD_METER_H

#include <stdint.h>

#include "kernel/ring.h"
#include "record/progress.h"
#include "record/queue.h"

struct meter_lane {
	struct ring_stats latest;
	struct tally tally;
	uint64_t bytes;
	uint64_t sampled_bytes;	   /* as of @latest */
	struct report_cpu earlier; /* what went into earlier files */
};

struct meter {
	const struct rings *rings;
	struct progress *progress;
	struct meter_lane *lanes; /* one for each ring */
	uint64_t file_bytes;
	uint64_t lost_told;
	uint64_t window_start; /* of the time over which the rate is taken */
	uint64_t window_bytes;
};

/* The caller clears @meter, after a failure too. */
int meter_init(struct meter *meter, const struct rings *rings, struct progress *progress,
	       struct error *error);
void meter_clear(struct meter *meter);

void meter_add_pages(struct meter *meter, uint32_t index, size_t size);

/* Reads the kernel's counters into the lanes and the report. Goes on after a ring that fails. */
int meter_sample(struct meter *meter, struct error *error);

/* From now on, the report's CPUs count only what comes next. */
void meter_begin_file(struct meter *meter);

/* These tell that events left a ring behind the session's back. */
void meter_report_erasure(struct progress *progress);
void meter_report_other_reader(struct progress *progress);

#endif
