/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Sums over a session's files, which a wanted session keeps from one start to the next. */
#ifndef FLYREC_STATUS_TOTALS_H
#define FLYREC_STATUS_TOTALS_H

#include <stdbool.h>
#include <stdint.h>

struct totals {
	uint64_t files;
	uint64_t failed_files;
	uint64_t bytes;
	uint64_t events;
	uint64_t lost;
	bool inexact; /* more went missing than @lost, as in any gap */
	uint64_t gaps;
	uint64_t gap_ms;
	uint64_t triggers_fired;
	uint64_t triggers_suppressed;
};

static inline void totals_add(struct totals *sum, struct totals more)
{
	sum->files += more.files;
	sum->failed_files += more.failed_files;
	sum->bytes += more.bytes;
	sum->events += more.events;
	sum->lost += more.lost;
	sum->inexact |= more.inexact;
	sum->gaps += more.gaps;
	sum->gap_ms += more.gap_ms;
	sum->triggers_fired += more.triggers_fired;
	sum->triggers_suppressed += more.triggers_suppressed;
}

#endif
