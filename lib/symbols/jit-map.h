/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The functions that a JIT lists in perf-PID.map: lines of start, size and name, and no times. */
#ifndef FLYREC_SYMBOLS_JIT_MAP_H
#define FLYREC_SYMBOLS_JIT_MAP_H

#include <stdint.h>

#include "base/buffer.h"

/* Initialise to zero. */
struct jit_map {
	struct buffer text;
	struct jit_function *functions; /* by their starts */
	size_t count;
	uint64_t largest;
};

/* Takes what it can. */
void jit_map_read(struct jit_map *map, int fd);
void jit_map_clear(struct jit_map *map);

/* Returns NULL also if the JIT has used @address for several functions. */
const char *jit_map_find(const struct jit_map *map, uint64_t address);

#endif
