/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the drain has taken from each ring and what was lost, for checkpoints and the status. */
#ifndef FLYREC_CAPTURE_COUNTERS_H
#define FLYREC_CAPTURE_COUNTERS_H

#include "capture/coverage-log.h"
#include "file/pages.h"
#include "kernel/ring.h"
#include "status/progress.h"

struct ring_counts {
	struct ring_stats latest;
	struct tally tally;
	uint64_t bytes;
	uint64_t sampled_bytes;	   /* as of @latest */
	struct cpu_counts earlier; /* what went into earlier files */
};

struct counters {
	const struct rings *rings;
	struct progress *progress;
	struct coverage_log *coverage;
	struct ring_counts *per_ring; /* one for each ring */
	uint64_t file_bytes_on_disk;  /* an estimate, which the drain sets before a sample */
	uint64_t file_bytes;
	uint64_t lost_told;
	uint64_t window_start; /* of the time over which the rate is taken */
	uint64_t window_bytes;
	uint64_t rate;
};

/* The caller clears @counters, after a failure too. */
int counters_init(struct counters *counters, const struct rings *rings, struct progress *progress,
		  struct coverage_log *coverage, struct error *error);
void counters_clear(struct counters *counters);

/* Resumes from @position. @earlier is the part of it that went into earlier files. */
void counters_resume(struct counters *counters, uint32_t index, struct ring_position position,
		     struct cpu_counts earlier);
struct ring_position counters_locate(const struct counters *counters, uint32_t index);

void counters_add_pages(struct counters *counters, uint32_t index, size_t size);

/* Reads the kernel's counters, and updates the status. Continues past a ring that fails. */
int counters_sample(struct counters *counters, struct error *error);

/* Restarts the status's per-CPU counts for a new file. */
void counters_begin_file(struct counters *counters);

#endif
