/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Small definitions that every layer uses. */
#ifndef FLYREC_BASE_MACROS_H
#define FLYREC_BASE_MACROS_H

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/param.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define UNUSED __attribute__((unused))

/* For a local variable: @function gets its address when it goes out of scope. */
#define CLEANUP(function) __attribute__((cleanup(function)))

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

/* As strcmp() does for texts. For several keys, chain the calls with "?:". */
static inline int compare_numbers(uint64_t one, uint64_t other)
{
	return (one > other) - (one < other);
}

/*
 * Returns @items with room for @count + 1 items, or NULL with @items unchanged. The capacity
 * doubles each time, so the array can be full only when @count is a power of two.
 */
static inline void *array_make_room(void *items, size_t count, size_t item_size)
{
	if (count & (count - 1))
		return items;
	return reallocarray(items, count ? 2 * count : 1, item_size);
}

/* Appends a value to such an array, and raises its @count. Gives false without memory. */
#define ARRAY_APPEND(items, count, ...)                                              \
	({                                                                           \
		__typeof__(items) grown =                                            \
			array_make_room(items, count, sizeof(__typeof__(*(items)))); \
		if (grown) {                                                         \
			((items) = grown)[count] = (__VA_ARGS__);                    \
			(count) += 1;                                                \
		}                                                                    \
		grown != NULL;                                                       \
	})

/* Bisects: the first index @i below @count for which @is_before is false, or else @count. */
/* NOLINTBEGIN(bugprone-macro-parentheses): @i is declared */
#define BISECT(count, i, is_before)                        \
	({                                                 \
		size_t low = 0;                            \
		for (size_t high = (count); low < high;) { \
			size_t i = low + (high - low) / 2; \
			if (is_before)                     \
				low = i + 1;               \
			else                               \
				high = i;                  \
		}                                          \
		low;                                       \
	})
/* NOLINTEND(bugprone-macro-parentheses) */

/* Casts const away, for a library whose prototypes lack it and for lookups like strchr(). */
static inline void *without_const(const void *pointer)
{
	union {
		const void *given;
		void *plain;
	} both = { pointer };

	return both.plain;
}

/* FNV-1a. File formats depend on it. */
static inline uint64_t checksum(const char *data, size_t size)
{
	uint64_t hash = UINT64_C(0xcbf29ce484222325);

	for (size_t i = 0; i < size; i++)
		hash = (hash ^ (uint8_t)data[i]) * UINT64_C(0x100000001b3);
	return hash;
}

#endif
