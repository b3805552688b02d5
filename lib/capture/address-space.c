/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/address-space.h"

#include <string.h>

static bool overlaps(const struct mapping *mapping, uint64_t start, uint64_t end)
{
	return !mapping->is_unmapped && !mapping_is_jit(mapping) && mapping->start < end &&
	       start < mapping->end;
}

static bool lines_equal(struct line one, struct line other)
{
	return one.length == other.length &&
	       memcmp(one.start, other.start, (size_t)one.length) == 0;
}

static void parse_text(struct address_space *space)
{
	mapping_history_clear(&space->known);
	mapping_history_read(&space->known, buffer_text(&space->text));
}

void address_space_restore(struct address_space *space, const struct mapping *mapping)
{
	mapping_encode(mapping, &space->text);
	parse_text(space);
}

static void unmap(struct mapping *mapping, uint64_t time, struct buffer *news)
{
	mapping->is_unmapped = true;
	mapping->time = MAX(mapping->time, time);
	mapping_encode(mapping, news);
}

void address_space_doubt(struct address_space *space, uint64_t from, uint64_t to)
{
	if (!space->is_in_doubt)
		space->confirmed_at = from;
	space->is_in_doubt = true;
	space->since = MAX(space->since, to);
}

static void remember(struct address_space *space, struct placement placement)
{
	struct placement *oldest = &space->recent[space->placements++ % RECENT_PLACEMENTS];

	space->since = MAX(space->since, oldest->time);
	*oldest = placement;
}

void address_space_place(struct address_space *space, struct placement placement,
			 struct buffer *news)
{
	remember(space, placement);
	for (size_t i = 0; i < space->known.count; i++) {
		if (overlaps(&space->known.all[i], placement.start, placement.end)) {
			unmap(&space->known.all[i], placement.time, news);
			space->is_stale = true;
		}
	}
}

void address_space_reset(struct address_space *space, uint64_t time, struct buffer *news)
{
	if (space->known.count)
		unmap(&(struct mapping){ .process = space->process, .end = MAPPING_NO_END }, time,
		      news);

	mapping_history_clear(&space->known);
	buffer_clear(&space->text);
	*space = (struct address_space){ space->process, .since = time };
}

/* A file can be renamed or deleted while it is mapped. Without events, only its id tells. */
static bool is_same_code(const struct address_space *space, const struct mapping *old,
			 const struct mapping *new)
{
	bool has_id = !lines_equal(new->id, (struct line){ MAPPING_NO_ID, 1 });

	if (old->start - old->offset != new->start - new->offset)
		return false;
	if (has_id && lines_equal(old->id, new->id))
		return true;
	return lines_equal(old->path, new->path) && !(has_id && space->is_in_doubt);
}

static const struct mapping *find_overlap(const struct mapping_history *list,
					  const struct mapping *mapping)
{
	for (size_t i = 0; i < list->count; i++)
		if (overlaps(&list->all[i], mapping->start, mapping->end))
			return &list->all[i];
	return NULL;
}

/* Ends @old unless it is still @present. What was replaced unseen held only until the last look. */
static void confirm(struct address_space *space, struct mapping *old,
		    const struct mapping_history *present, uint64_t time, struct buffer *news)
{
	const struct mapping *new = find_overlap(present, old);
	bool is_same = new && is_same_code(space, old, new);

	if (is_same && new->start == old->start &&new->end == old->end)
		return;

	unmap(old, !is_same && (new || space->is_in_doubt) ? space->confirmed_at : time, news);
	remember(space, (struct placement){ time, old->start, old->end });
}

/* As early as it can have been. */
static uint64_t find_start(const struct address_space *space, const struct mapping *mapping)
{
	uint64_t time = space->since;

	for (size_t i = 0; i < RECENT_PLACEMENTS; i++)
		if (overlaps(mapping, space->recent[i].start, space->recent[i].end))
			time = MAX(time, space->recent[i].time);
	return time;
}

void address_space_update(struct address_space *space, const struct buffer *lines, uint64_t time,
			  struct buffer *news)
{
	CLEANUP(mapping_history_clear) struct mapping_history present = { 0 };
	CLEANUP(buffer_clear) struct buffer text = { 0 };

	/* It has become another program while it was read, or has been too busy to follow. */
	space->is_stale =
		space->since > time || !mapping_history_read(&present, buffer_text(lines));
	if (space->is_stale)
		return;

	for (size_t i = 0; i < space->known.count; i++)
		if (overlaps(&space->known.all[i], 0, MAPPING_NO_END))
			confirm(space, &space->known.all[i], &present, time, news);

	for (size_t i = 0; i < present.count; i++) {
		struct mapping *new = &present.all[i];
		const struct mapping *old =
			mapping_is_jit(new) ? space->known.all : find_overlap(&space->known, new);

		new->time = find_start(space, new);
		if (!old && new->time > time) {
			space->is_stale = true;
			continue;
		}
		if (!old)
			mapping_encode(new, news);
		mapping_encode(old ? old : new, &text);
	}

	buffer_move(&space->text, &text);
	parse_text(space);
	space->confirmed_at = time;
	space->is_in_doubt = false;
}

bool address_space_is_stale(const struct address_space *space)
{
	return space->is_stale || space->is_in_doubt || !space->known.count;
}

size_t address_space_size(const struct address_space *space)
{
	return space->text.size;
}
