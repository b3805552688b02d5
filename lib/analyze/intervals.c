/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/intervals.h"

#include <string.h>

static struct interval *item_at(const struct intervals *list, size_t index)
{
	return index < list->count ? (void *)(list->items + index * list->item_size) : NULL;
}

void *intervals_last(const struct intervals *list)
{
	return item_at(list, list->count - 1);
}

bool intervals_add(struct intervals *list, const void *item, size_t size)
{
	uint64_t earliest = list->count ? item_at(list, list->count - 1)->end : 0;
	char *items = array_make_room(list->items, list->count, size);
	struct interval *added;

	if (!items)
		return false;

	list->items = items;
	list->item_size = size;
	added = memcpy(items + list->count++ * size, item, size);
	added->start = MAX(added->start, earliest);
	added->end = MAX(added->end, added->start);
	return true;
}

void intervals_clear(struct intervals *list)
{
	free(list->items);
	*list = (struct intervals){ 0 };
}

const void *intervals_before(const struct intervals *list, const void *item)
{
	return item == list->items ? NULL : (const char *)item - list->item_size;
}

const void *intervals_after(const struct intervals *list, const void *item)
{
	return item == intervals_last(list) ? NULL : (const char *)item + list->item_size;
}

static size_t count_starting_before(const struct intervals *list, uint64_t time)
{
	return BISECT(list->count, i, item_at(list, i)->start < time);
}

const void *intervals_until(const struct intervals *list, uint64_t time)
{
	return item_at(list, count_starting_before(list, time) - 1);
}

const void *intervals_first_in(const struct intervals *list, struct interval range)
{
	size_t earlier = count_starting_before(list, range.start);
	const struct interval *item = item_at(list, earlier - 1);

	if (!item || item->end <= range.start)
		item = item_at(list, earlier);
	return item && item->start < range.end && range.start < range.end ? item : NULL;
}

const void *intervals_next_in(const struct intervals *list, const void *item, struct interval range)
{
	const struct interval *next = intervals_after(list, item);

	return next && next->start < range.end ? next : NULL;
}

uint64_t intervals_cover(const struct intervals *list, struct interval range)
{
	const struct interval *item;
	uint64_t sum = 0;

	INTERVALS_EACH (item, list, range)
		sum += interval_overlap(*item, range);
	return sum;
}
