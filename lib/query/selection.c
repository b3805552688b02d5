/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "query/selection.h"

#include <errno.h>

#include "format/selection.h"
#include "query/filter.h"
#include "query/task-choice.h"
#include "read/cursor.h"

enum choice { UNNAMED, INCLUDED, EXCLUDED };

struct condition {
	struct filter *filter;
	const char *text;
};

struct rule {
	enum choice choice;
	bool is_stack;
	struct condition *conditions;
	size_t condition_count;
	const struct event_field *other_task; /* that the event wakes or switches to */
};

struct selection {
	const struct query *query;
	const struct trace_set *set;
	bool has_includes;
	struct counts pids;
	struct rule rules[EVENT_IDS];
};

/* The picks so far. */
struct picker {
	struct strlist available;
	const char *latest; /* the pattern of the last -e, or NULL */
	bool excluding;
	struct strlist *warnings;
};

static bool is_picked(const struct event_type *type, const char *pattern)
{
	char *name = without_const(type->full_name);

	return !pattern || selection_finds(&(struct strlist){ &name, .count = 1 }, pattern);
}

static int pick_events(struct selection *selection, struct picker *picker, const char *pattern,
		       struct error *error)
{
	size_t count;
	const struct event_type *const *types = trace_set_types(selection->set, &count);

	if (!selection_finds(&picker->available, pattern)) {
		error_usage(error, "-e %.64s: the trace has no such event", pattern);
		selection_suggest(&picker->available, pattern, error);
		return -1;
	}

	picker->latest = pattern;
	selection->has_includes |= !picker->excluding;
	for (size_t i = 0; i < count; i++)
		if (is_picked(types[i], pattern))
			selection->rules[types[i]->id].choice =
				picker->excluding ? EXCLUDED : INCLUDED;
	return 0;
}

/* Returns 0 if the event lacks a field that the filter has, which @error then names. */
static int add_filter(struct selection *selection, const struct event_type *type, const char *text,
		      struct error *error)
{
	struct rule *rule = &selection->rules[type->id];
	struct filter *filter = filter_new(text, selection->set, type, error);
	struct condition *conditions;

	if (!filter)
		return error->code == ENOENT ? 0 : -1;

	conditions = array_make_room(rule->conditions, rule->condition_count, sizeof(*conditions));
	if (!conditions) {
		filter_free(filter);
		return error_no_memory(error);
	}

	conditions[rule->condition_count++] = (struct condition){ filter, text };
	rule->conditions = conditions;
	rule->choice = INCLUDED;
	return 1;
}

/* Without -e, the filter chooses the events: those that have its fields. */
static int pick_filter(struct selection *selection, struct picker *picker, const char *text,
		       struct error *error)
{
	struct error cause = { .message = "the trace has no events" };
	size_t count, tried = 0, filtered = 0;
	const struct event_type *const *types = trace_set_types(selection->set, &count);
	int added = 0;

	if (picker->excluding)
		return error_usage(error, "-f cannot follow -v: left-out events have no filter");

	for (size_t i = 0; i < count && added >= 0; i++) {
		if (!is_picked(types[i], picker->latest))
			continue;
		added = add_filter(selection, types[i], text, &cause);
		filtered += added > 0;
		tried++;
	}
	if (added < 0 || !filtered)
		return error_usage(error, "-f '%.200s': %s", text, cause.message);

	selection->has_includes = true;
	if (picker->latest && filtered < tried)
		strlist_add(
			picker->warnings,
			text_printf("%zu events lack the fields of '%.200s', and are not filtered",
				    tried - filtered, text)
				.text);
	return 0;
}

static int pick_all(struct selection *selection, struct strlist *warnings, struct error *error)
{
	const struct strlist *picks = &selection->query->picks;
	struct picker picker = { .warnings = warnings };
	size_t count;
	const struct event_type *const *types = trace_set_types(selection->set, &count);
	int result = 0;

	for (size_t i = 0; i < count && picks->count && result == 0; i++)
		if (strlist_add(&picker.available, types[i]->full_name) < 0)
			result = error_no_memory(error);

	for (size_t i = 0; i < picks->count && result == 0; i += 2) {
		if (strcmp(picks->items[i], "event") == 0)
			result = pick_events(selection, &picker, picks->items[i + 1], error);
		else if (strcmp(picks->items[i], "filter") == 0)
			result = pick_filter(selection, &picker, picks->items[i + 1], error);
		else
			picker.excluding = true;
	}

	strlist_clear(&picker.available);
	return result;
}

/* As in the kernel, a task's own events include the switch to it and its wakeups. */
static void note_special_events(struct selection *selection)
{
	static const struct {
		const char *name;
		const char *other_task; /* NULL for a stack */
	} special[] = {
		{ "sched:sched_switch", "next_pid" }, { "sched:sched_wakeup", "pid" },
		{ "sched:sched_wakeup_new", "pid" },  { "sched:sched_waking", "pid" },
		{ "ftrace:kernel_stack", NULL },      { "ftrace:user_stack", NULL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(special); i++) {
		const struct event_type *type =
			trace_set_find_type(selection->set, special[i].name);

		if (type && special[i].other_task)
			selection->rules[type->id].other_task =
				event_type_field(type, special[i].other_task);
		else if (type)
			selection->rules[type->id].is_stack = true;
	}
}

struct selection *selection_new(const struct query *query, const struct trace_set *set,
				struct strlist *warnings, struct error *error)
{
	struct selection *selection = alloc_zeroed(sizeof(*selection), error);

	if (!selection)
		return NULL;

	selection->query = query;
	selection->set = set;
	note_special_events(selection);
	if (pick_all(selection, warnings, error) == 0 &&
	    task_choice_find_pids(set, "-P", &query->tasks, &selection->pids, error) == 0)
		return selection;

	selection_free(selection);
	return NULL;
}

void selection_free(struct selection *selection)
{
	const struct event_type *const *types;
	size_t count;

	if (!selection)
		return;

	types = trace_set_types(selection->set, &count);
	for (size_t i = 0; i < count; i++) {
		struct rule *rule = &selection->rules[types[i]->id];

		while (rule->condition_count)
			filter_free(rule->conditions[--rule->condition_count].filter);
		free(rule->conditions);
		rule->conditions = NULL;
	}
	counts_clear(&selection->pids);
	free(selection);
}

static bool has_pid(const struct selection *selection, uint64_t pid)
{
	return pid < COUNTS_LIMIT && counts_get(&selection->pids, (uint32_t)pid);
}

static bool drops_all(const struct selection *selection, const struct rule *rule)
{
	return rule->choice == EXCLUDED ||
	       (rule->choice == UNNAMED && selection->has_includes && !rule->is_stack);
}

static enum verdict judge(const void *context, const struct trace_event *event)
{
	const struct selection *selection = context;
	const struct rule *rule = &selection->rules[event->id];

	if (drops_all(selection, rule))
		return EVENT_DROPPED;
	if (rule->choice == UNNAMED && rule->is_stack)
		return EVENT_AS_THE_ONE_BEFORE;

	if (selection->query->tasks.count && !has_pid(selection, (uint32_t)event->pid) &&
	    !(rule->other_task && has_pid(selection, field_integer(rule->other_task, event))))
		return EVENT_DROPPED;

	for (size_t i = 0; i < rule->condition_count; i++)
		if (!filter_matches(rule->conditions[i].filter, event))
			return EVENT_DROPPED;
	return EVENT_KEPT;
}

struct read_options selection_options(const struct selection *selection)
{
	const struct query *query = selection->query;
	struct read_options options = read_options_of(selection->set);

	options.choice = (struct event_choice){
		.cpus = query->has_cpus ? &query->cpus : NULL,
		.judge = query->picks.count || query->tasks.count ? judge : NULL,
		.context = selection,
		.keeps_first = !selection->has_includes && !query->tasks.count,
	};
	return options;
}

const struct counts *selection_pids(const struct selection *selection)
{
	return selection->query->tasks.count ? &selection->pids : NULL;
}

bool selection_limits_types(const struct selection *selection)
{
	return selection->query->picks.count;
}

bool selection_has_type(const struct selection *selection, const struct event_type *type,
			struct buffer *filter)
{
	const struct rule *rule = type ? &selection->rules[type->id] : &(struct rule){ 0 };

	for (size_t i = 0; i < rule->condition_count; i++) {
		CLEANUP(buffer_clear) struct buffer both = { 0 };

		if (filter->size) {
			buffer_add_text(&both, "(");
			buffer_add_text(&both, buffer_text(filter));
			buffer_add_text(&both, ") && (");
		}
		buffer_add_text(&both, rule->conditions[i].text);
		buffer_add_text(&both, filter->size ? ")" : "");
		buffer_move(filter, &both);
	}
	return !drops_all(selection, rule);
}

/* Returns 1 for any event, which need not be the earliest. *@loss becomes a loss that it has
 * passed. */
static int find_any_event(const struct trace_set *set, const struct read_options *options,
			  struct hole *loss, struct error *error)
{
	const struct header *header = trace_set_header(set);
	CLEANUP(unpacker_clear) struct unpacker unpacker = { 0 };
	int found = 0;

	for (uint32_t i = 0; i <= header->stream_count && !found; i++) {
		uint32_t stream = i < header->stream_count ? i : EVERY_STREAM;
		const struct item *item;
		struct track *track;

		if (stream != EVERY_STREAM &&
		    !choice_has_cpu(&options->choice, i % header->cpu_count))
			continue;

		track = track_new(set, stream, options, &unpacker, error);
		found = -1;
		while (track && (found = track_next(track, &item, error)) > 0 && item_is_hole(item))
			*loss = item->hole;
		track_free(track);
	}
	return found;
}

static void name_next_event(const struct trace_set *set, struct error *error)
{
	struct read_options later = read_options_of(set);
	struct cursor *cursor;
	const struct item *item;

	later.to = UINT64_MAX;
	cursor = cursor_new(set, later, NULL, IGNORE_ERROR);
	while (cursor && cursor_next(cursor, &item, IGNORE_ERROR) > 0) {
		if (item->kind == ITEM_EVENT) {
			error_append(
				error, "; the next is at %s",
				source_file_time(trace_set_files(set, NULL)[0], item->time).text);
			break;
		}
	}
	cursor_free(cursor);
}

int selection_check_not_empty(const struct selection *selection, const struct sources *sources,
			      struct error *error)
{
	const struct trace_set *set = selection->set;
	struct read_options chosen = selection_options(selection), all = read_options_of(set);
	struct hole hole = { .cause = HOLE_CAUSES };
	size_t count;
	const struct source_file *const *files = trace_set_files(set, &count);
	int found = find_any_event(set, &chosen, &hole, error);
	bool has_others;

	if (found)
		return found < 0 ? sources_explain(sources, error) : 0;

	has_others = find_any_event(set, &all, &(struct hole){ 0 }, IGNORE_ERROR) > 0;
	error_set(error, "%s from %s to %s",
		  has_others ? "-e, -f, -P and --cpus select none of the events" :
			       "there is no event",
		  source_file_time(files[0], trace_set_times(set)->first).text,
		  source_file_time(files[count - 1], trace_set_times(set)->last).text);
	if (!has_others)
		name_next_event(set, error);
	if (hole.cause != HOLE_CAUSES)
		error_add_line(error, "events are missing in that range: %s",
			       hole_cause_text(hole.cause));
	return sources_explain(sources, error);
}
