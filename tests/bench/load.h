/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the load tells of itself, in a file. Times are monotonic nanoseconds. */
#ifndef FLYREC_TESTS_BENCH_LOAD_H
#define FLYREC_TESTS_BENCH_LOAD_H

#include <stdint.h>

struct load_times {
	uint64_t began;
	uint64_t ended;
	uint64_t cpu;
	uint64_t events;
	uint64_t bytes;
};

#endif
