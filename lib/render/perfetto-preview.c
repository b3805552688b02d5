/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/perfetto-preview.h"

#include "render/render.h"

#define PREVIEWED_ITEMS 100000

bool hole_precedes_window(const struct hole *hole)
{
	return hole->cause == HOLE_WRAPPED ||
	       (hole->cause == HOLE_OVERWRITTEN && !hole_is_loss(hole));
}

/* @running has each CPU's task, plus 1. */
static void take_switch(struct preview *preview, const struct trace_event *event, int64_t *running)
{
	uint32_t buffer = event->stream / trace_set_header(preview->set)->cpu_count;
	struct known_event known;

	if (preview->switch_buffer == NO_BUFFER && !render_is_in_stack_buffer(preview->set, event))
		preview->switch_buffer = buffer;
	if (buffer != preview->switch_buffer)
		return;

	known_event_read(&preview->known, event, &known);
	preview->has_switches = true;
	preview->has_every_task &=
		!running[event->cpu] || running[event->cpu] == (int64_t)known.pid + 1;
	running[event->cpu] = (int64_t)known.next_pid + 1;
}

static void read_first_events(struct preview *preview, int64_t *running)
{
	struct cursor *cursor =
		cursor_new(preview->set, selection_options(preview->selection), NULL, IGNORE_ERROR);
	const struct item *item;
	enum known_kind kind;

	for (size_t i = 0;
	     cursor && i < PREVIEWED_ITEMS && cursor_next(cursor, &item, IGNORE_ERROR) > 0; i++) {
		if (item_is_hole(item) && item->stream != EVERY_STREAM)
			running[item->stream % trace_set_header(preview->set)->cpu_count] = 0;
		if (item->kind != ITEM_EVENT)
			continue;

		preview->has_type[item->event.id] = true;
		kind = known_kind_of(&preview->known, &item->event);
		preview->has_wakings |= kind == KNOWN_WAKING;
		preview->has_wakeups |= known_is_wakeup(kind);
		if (kind == KNOWN_SWITCH)
			take_switch(preview, &item->event, running);
	}
	cursor_free(cursor);
}

static uint64_t find_start(const struct preview *preview)
{
	const struct coverage *coverage = trace_set_coverage(preview->set);
	uint64_t time = UINT64_MAX;

	for (size_t i = 0; i < coverage->scope_count; i++)
		if (coverage->scope[i].kind == SCOPE_EVENT)
			time = MIN(time, coverage->scope[i].from);
	time = MAX(time == UINT64_MAX ? 0 : time, coverage->complete_from);

	for (size_t i = 0; i < coverage->hole_count; i++) {
		const struct hole *hole = &coverage->holes[i];

		if (hole_precedes_window(hole) &&
		    hole->stream / trace_set_header(preview->set)->cpu_count ==
			    preview->switch_buffer)
			time = MAX(time, hole->to);
	}
	return MIN(time, trace_set_times(preview->set)->last);
}

static void find_times(struct preview *preview, const struct periods *periods)
{
	const struct set_times *times = trace_set_times(preview->set);
	size_t first = 0, end = periods->count;

	while (first < end && !periods->all[first].records[KNOWN_SWITCH])
		first++;
	while (first < end && !periods->all[end - 1].records[KNOWN_SWITCH])
		end--;

	preview->drawn_from = MAX(preview->has_switches ? find_start(preview) : 0, times->first);
	preview->whole_from = MIN(
		MAX(preview->drawn_from, first < end ? periods->all[first].from : 0), times->last);
	preview->whole_until =
		first < end && end < periods->count ? periods->all[end].from - 1 : UINT64_MAX;
}

int preview_make(struct preview *preview, const struct trace_set *set,
		 const struct selection *selection)
{
	CLEANUP(periods_clear) struct periods periods = { 0 };
	int64_t *running;

	preview->set = set;
	preview->selection = selection;
	known_events_find(&preview->known, set);
	if (periods_read(&periods, set) < 0 ||
	    !(running = calloc(trace_set_header(set)->cpu_count, sizeof(*running))))
		return -1;

	preview->switch_buffer = periods.buffers[KNOWN_SWITCH];
	preview->has_every_task = !selection_pids(selection);
	for (size_t i = 0; i < periods.count; i++)
		preview->has_every_task &= !periods.all[i].task_limits;
	read_first_events(preview, running);
	find_times(preview, &periods);
	free(running);
	return 0;
}

/* Returns NULL if the scope lacks the event, and sets *@is_stated if it names any. */
static const char *find_filter(const struct preview *preview, const struct event_type *type,
			       bool *is_stated)
{
	const struct coverage *coverage = trace_set_coverage(preview->set);

	for (size_t i = 0; i < coverage->scope_count; i++) {
		const struct scope_item *item = &coverage->scope[i];

		*is_stated |= item->kind == SCOPE_EVENT;
		if (item->kind == SCOPE_EVENT && strcmp(item->value, type->full_name) == 0)
			return item->filter;
	}
	return NULL;
}

static bool lets_as_much_through(const char *filter, const char *other)
{
	return filter && (!*filter || (other && strcmp(filter, other) == 0));
}

bool preview_finds_end(const struct preview *preview, const struct event_type *begin,
		       const char *end_name)
{
	const struct event_type *end = trace_set_find_type(preview->set, end_name);
	CLEANUP(buffer_clear) struct buffer of_begin = { 0 }, of_end = { 0 };
	bool is_stated = false, is_recorded;

	selection_has_type(preview->selection, begin, &of_begin);
	if (!end || !selection_has_type(preview->selection, end, &of_end) ||
	    !lets_as_much_through(buffer_text(&of_end), buffer_text(&of_begin)))
		return false;

	/* A tracer's events are in no scope. */
	if (strcmp(end->system, HEADER_FTRACE_SYSTEM) == 0)
		return true;

	is_recorded = lets_as_much_through(find_filter(preview, end, &is_stated),
					   find_filter(preview, begin, &is_stated));
	return is_stated ? is_recorded :
			   preview->has_type[end->id] || !preview->has_type[begin->id];
}
