/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Lists of things that each last from one time to another, in order and without overlap. */
#ifndef FLYREC_ANALYZE_INTERVALS_H
#define FLYREC_ANALYZE_INTERVALS_H

#include "base/buffer.h"
#include "base/macros.h"

#define MILLISECOND UINT64_C(1000000)

/* The end is not included. */
struct interval {
	uint64_t start;
	uint64_t end;
};

/* The items have one size, and begin with a struct interval. Initialise to zero. */
struct intervals {
	size_t item_size;
	size_t count;
	char *items;
};

static inline uint64_t interval_length(struct interval interval)
{
	return subtract_or_zero(interval.end, interval.start);
}

/* The part of @one that lies in @other. If there is none, it is empty and still lies in @other. */
static inline struct interval interval_clip(struct interval one, struct interval other)
{
	return (struct interval){ MIN(MAX(one.start, other.start), other.end),
				  MAX(MIN(one.end, other.end), other.start) };
}

static inline uint64_t interval_overlap(struct interval one, struct interval other)
{
	return interval_length(interval_clip(one, other));
}

/* Copies @item, less what lies before the end of the last one. Returns false without memory. */
bool intervals_add(struct intervals *list, const void *item, size_t size);
void intervals_clear(struct intervals *list);

/* These return an item, or NULL. */
void *intervals_last(const struct intervals *list);
const void *intervals_before(const struct intervals *list, const void *item);
const void *intervals_after(const struct intervals *list, const void *item);
/* The last one that starts before @time. */
const void *intervals_until(const struct intervals *list, uint64_t time);
/* Of those that reach into @range. An item without a length does if it lies inside. */
const void *intervals_first_in(const struct intervals *list, struct interval range);
const void *intervals_next_in(const struct intervals *list, const void *item,
			      struct interval range);

#define INTERVALS_EACH(item, list, range)                      \
	for ((item) = intervals_first_in(list, range); (item); \
	     (item) = intervals_next_in(list, item, range))

/* How much of @range the items cover. */
uint64_t intervals_cover(const struct intervals *list, struct interval range);

#endif
