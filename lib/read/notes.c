/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "read/notes.h"

#include <string.h>

#include "format/context.h"

static void add(struct notes *notes, struct item item)
{
	notes->failed |= !ARRAY_APPEND(notes->items, notes->count, item);
}

/* Copies the data. A note has no page, so until sorting its timestamp orders equal times. */
static void add_event(struct notes *notes, enum item_kind kind, struct trace_event event)
{
	const void *data = table_add(&notes->data, event.data, event.size);

	notes->failed |= !data;
	if (!data)
		return;
	event.data = table_key(data);
	event.timestamp = notes->count;
	add(notes, (struct item){ kind, event.stream, event.time, .event = event });
}

void notes_add_hole(struct notes *notes, struct hole hole)
{
	add(notes, (struct item){ ITEM_HOLE_BEGINS, hole.stream, hole.from, .hole = hole });
	add(notes, (struct item){ ITEM_HOLE_ENDS, hole.stream, hole.to, .hole = hole });
}

void notes_add_context(struct notes *notes, const struct source_file *file)
{
	const struct header *header = &file->trace.header;
	struct trace_event event;

	for (struct words words = { 0 };
	     words_next_line(buffer_text(&header->coverage.text), &words);) {
		if (context_parse(&words, header, &event)) {
			add_event(notes, ITEM_CONTEXT, event);
			free(without_const(event.data));
		}
	}
}

bool event_is_trigger_marker(const struct trace_event *event, const struct source_file *file,
			     uint32_t marker_id, const struct event_field *text)
{
	struct line line;

	if (event->time != file->trace.header.trigger.time || event->id != marker_id)
		return false;

	line = field_string(text, event);
	return line.length >= (int)strlen(TRIGGER_MARK) &&
	       memcmp(line.start, TRIGGER_MARK, strlen(TRIGGER_MARK)) == 0;
}

static void add_marker_once(struct notes *notes, struct trace_event marker)
{
	for (size_t i = 0; i < notes->count; i++)
		if (notes->items[i].kind == ITEM_EVENT && notes->items[i].time == marker.time)
			return;

	add_event(notes, ITEM_EVENT, marker);
	notes->has_markers = true;
}

int notes_add_marker(struct notes *notes, const struct source_file *file, uint32_t marker_id,
		     const struct event_field *text, struct error *error)
{
	CLEANUP(unpacker_clear) struct unpacker unpacker = { 0 };
	uint64_t time = file->trace.header.trigger.time;

	for (uint32_t stream = 0; time && stream < file->trace.header.stream_count; stream++) {
		CLEANUP(walk_close) struct walk walk;
		int found;

		walk_open(&walk, &file->trace, stream, &unpacker, true);
		if (walk_seek(&walk, time, error) < 0)
			return -1;
		while ((found = walk_next(&walk, error)) > 0 && walk.event.time <= time) {
			if (event_is_trigger_marker(&walk.event, file, marker_id, text)) {
				add_marker_once(notes, walk.event);
				return 0;
			}
		}
		if (found < 0)
			return -1;
	}
	return 0;
}

/* A hole's ends are often the times of the events beside it, and it lies between them. */
bool note_is_late(const struct item *note)
{
	return !item_is_hole(note) ||
	       (note->kind == ITEM_HOLE_BEGINS && note->hole.from < note->hole.to);
}

static int compare_notes(const void *one, const void *other)
{
	const struct item *first = one, *second = other;

	if (first->stream != second->stream)
		return compare_numbers(first->stream, second->stream);
	if (first->time != second->time)
		return compare_numbers(first->time, second->time);
	if (note_is_late(first) != note_is_late(second))
		return note_is_late(first) ? 1 : -1;
	if (first->kind != second->kind)
		return compare_numbers(first->kind, second->kind);
	if (!item_is_hole(first))
		return compare_numbers(first->event.timestamp, second->event.timestamp);
	if (first->hole.from != second->hole.from)
		return compare_numbers(first->hole.from, second->hole.from);
	return compare_numbers(first->hole.cause, second->hole.cause);
}

void notes_sort(struct notes *notes)
{
	if (notes->count)
		qsort(notes->items, notes->count, sizeof(*notes->items), compare_notes);
	for (size_t i = 0; i < notes->count; i++)
		if (!item_is_hole(&notes->items[i]))
			notes->items[i].event.timestamp = notes->items[i].time;
}

void notes_clear(struct notes *notes)
{
	table_clear(&notes->data);
	free(notes->items);
	*notes = (struct notes){ 0 };
}

size_t notes_find(const struct notes *notes, uint32_t stream, uint64_t time)
{
	const struct item *all = notes->items;

	return BISECT(notes->count, i,
		      all[i].stream < stream || (all[i].stream == stream && all[i].time < time));
}

/* A cut's mark stands for all holes between two events that it has kept. */
bool notes_explain_mark(const struct notes *notes, const struct hole *mark, bool is_in_cut)
{
	/* More holes with one end are only in a file that was made to be slow. */
	const size_t most = 64;
	size_t first = notes_find(notes, mark->stream, is_in_cut ? mark->from : mark->to);

	for (size_t i = first; i < MIN(notes->count, first + most); i++) {
		const struct item *note = &notes->items[i];

		if (note->stream != mark->stream || note->time > mark->to)
			break;
		if (note->kind == ITEM_HOLE_ENDS && hole_is_loss(&note->hole) &&
		    ((note->hole.from == mark->from && note->hole.to == mark->to) ||
		     (is_in_cut && note->hole.to > mark->from && note->hole.from < mark->to)))
			return true;
	}
	return false;
}
