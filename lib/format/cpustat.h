/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The text of a CPUSTAT option: the kernel's statistics for one CPU, then flyrec's own counts. */
#ifndef FLYREC_FORMAT_CPUSTAT_H
#define FLYREC_FORMAT_CPUSTAT_H

#include <stdbool.h>
#include <stdint.h>

#define CPUSTAT_KERNEL_SIZE 304
#define CPUSTAT_SIZE 496

struct cpustat {
	char kernel[CPUSTAT_KERNEL_SIZE];
	uint64_t bytes;	 /* of pages in the file */
	uint64_t events; /* in those pages */
	uint64_t lost;
	bool lost_exact;
	uint64_t earlier; /* events, kept or lost, that the session's earlier files account for */
	bool wrapped;	  /* older events were overwritten or left out before the first page */
	bool trimmed;	  /* or they were not asked for */
};

/* With @padded the text always has the same length, so that it can be rewritten in place. */
void cpustat_encode(const struct cpustat *stat, uint32_t cpu, bool padded, char out[CPUSTAT_SIZE]);

/* Reads flyrec's count of lost events, or else the kernel's. False if @text has neither. */
bool cpustat_find_losses(const char *text, uint64_t *lost, bool *exact);

/*
 * Whether events from before the first page are missing. @marked is the number that the pages say
 * were lost between them, or UINT64_MAX if they do not all say.
 */
bool cpustat_shows_wrap(const char *text, uint64_t marked);

/* The kernel prints its unsigned longs as signed. A counter that @text lacks is 0. */
int64_t cpustat_printed_counter(const char *text, const char *label);

/* Only a 32-bit kernel counts far enough to print a negative number. */
static inline uint64_t cpustat_counter_value(int64_t printed)
{
	return printed < 0 ? (uint32_t)printed : (uint64_t)printed;
}

/* Text without flyrec's counts gives no bytes and no events. */
void cpustat_decode(const char *text, struct cpustat *stat);

#endif
