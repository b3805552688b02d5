/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The text of a CPUSTAT option: the kernel's statistics for one CPU, then flyrec's own counts. */
#ifndef FLYREC_FORMAT_CPUSTAT_H
#define FLYREC_FORMAT_CPUSTAT_H

#include <stdbool.h>
#include <stdint.h>

#define CPUSTAT_KERNEL_SIZE 320
#define CPUSTAT_SIZE 496

struct cpustat {
	char kernel[CPUSTAT_KERNEL_SIZE];
	uint64_t bytes;	 /* of pages in the file */
	uint64_t events; /* in those pages */
	uint64_t lost;
	bool lost_exact;
	uint64_t earlier; /* events, kept or lost, that the session's earlier files account for */
};

/* With @padded the text always has the same length, so that it can be rewritten in place. */
void cpustat_encode(const struct cpustat *stat, uint32_t cpu, bool padded, char out[CPUSTAT_SIZE]);

/* By flyrec's count if the text has it, and else by the kernel's. False if it has neither. */
bool cpustat_find_losses(const char *text, uint64_t *lost, bool *exact);

/* Text without flyrec's counts gives no bytes and no events. */
void cpustat_decode(const char *text, struct cpustat *stat);

#endif
