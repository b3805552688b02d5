/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/trigger-event.h"

#include "options/trigger-spec.h"
#include "query/selection.h"

/* The trigger's time is when flyrec saw it, which on a stalled machine is long after the event. */
#define FARTHEST (10 * NANOSECONDS)

struct trigger_search {
	uint64_t time;
	struct trigger_spec spec;
	struct query query;
	struct selection *selection;
	struct event_choice choice;
	const struct event_field *marker_text;

	uint64_t distance;
	struct trace_event nearest;
	struct buffer data;
};

static bool pick_events(const struct trigger_spec *spec, struct strlist *picks)
{
	if (spec->kind == TRIGGER_MARKER)
		return strlist_add_split(picks, "event ftrace:print", " ") == 0;
	return spec->kind == TRIGGER_EVENT && strlist_add(picks, "event") == 0 &&
	       strlist_add(picks, spec->subject) == 0 &&
	       (!spec->filter ||
		(strlist_add(picks, "filter") == 0 && strlist_add(picks, spec->filter) == 0));
}

struct trigger_search *trigger_search_new(const struct trace_set *set)
{
	const struct firing *trigger = &trace_set_header(set)->trigger;
	struct trigger_search *search = trigger->time ? calloc(1, sizeof(*search)) : NULL;
	CLEANUP(strlist_clear) struct strlist warnings = { 0 };

	if (!search || trigger_spec_parse(&search->spec, trigger->text, IGNORE_ERROR) < 0 ||
	    !pick_events(&search->spec, &search->query.picks) ||
	    !(search->selection = selection_new(&search->query, set, &warnings, IGNORE_ERROR))) {
		trigger_search_free(search);
		return NULL;
	}

	search->time = trigger->time;
	search->distance = FARTHEST + 1;
	search->choice = selection_options(search->selection).choice;
	search->marker_text = event_type_field(trace_set_find_type(set, "ftrace:print"), "buf");
	return search;
}

void trigger_search_free(struct trigger_search *search)
{
	if (!search)
		return;

	selection_free(search->selection);
	query_clear(&search->query);
	trigger_spec_clear(&search->spec);
	buffer_clear(&search->data);
	free(search);
}

static bool contains(struct line text, const char *part)
{
	return memmem(text.start, (size_t)text.length, part, strlen(part));
}

void trigger_search_offer(struct trigger_search *search, const struct trace_event *event)
{
	uint64_t distance =
		search ? MAX(event->time, search->time) - MIN(event->time, search->time) : 0;

	if (!search || distance >= search->distance ||
	    search->choice.judge(search->choice.context, event) != EVENT_KEPT)
		return;

	if (search->spec.kind == TRIGGER_MARKER) {
		struct line text = field_string(search->marker_text, event);

		if (!contains(text, search->spec.subject) || contains(text, TRIGGER_MARK))
			return;
	}

	buffer_truncate(&search->data, 0);
	buffer_add(&search->data, event->data, event->size);
	search->distance = distance;
	search->nearest = *event;
	search->nearest.data = (const uint8_t *)search->data.data;
}

const struct trace_event *trigger_search_result(const struct trigger_search *search)
{
	return search && search->data.size && !search->data.failed ? &search->nearest : NULL;
}
