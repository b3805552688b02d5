/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Small definitions that every layer uses. */
#ifndef FLYREC_BASE_MACROS_H
#define FLYREC_BASE_MACROS_H

#include <stdint.h>
#include <sys/param.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define UNUSED __attribute__((unused))

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)
#define TIB (1024 * GIB)

static inline uint64_t round_down(uint64_t value, uint64_t step)
{
	return value - value % step;
}

static inline uint64_t round_up(uint64_t value, uint64_t step)
{
	return round_down(value + step - 1, step);
}

static inline uint64_t subtract_or_zero(uint64_t value, uint64_t amount)
{
	return value > amount ? value - amount : 0;
}

#endif
