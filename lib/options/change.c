/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "options/change.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "options/options.h"

static bool is_changeable(const char *key)
{
	const struct option_spec *spec = option_find(key);

	return spec && (spec->traits & OPTION_CHANGEABLE);
}

/* Returns the index of the first such option from @from on, or the list's size. */
static size_t next_fixed(const struct strlist *options, size_t from)
{
	while (from < options->count &&
	       (is_changeable(options->items[from]) || strcmp(options->items[from], "mode") == 0))
		from += 2;
	return from;
}

static bool have_same_fixed_options(const struct strlist *one, const struct strlist *other)
{
	size_t i = next_fixed(one, 0), j = next_fixed(other, 0);

	while (i < one->count && j < other->count && strcmp(one->items[i], other->items[j]) == 0 &&
	       strcmp(one->items[i + 1], other->items[j + 1]) == 0) {
		i = next_fixed(one, i + 2);
		j = next_fixed(other, j + 2);
	}
	return i == one->count && j == other->count;
}

/* Such a tracer may have had to borrow the top level. */
static bool has_other_tracer(const struct settings *settings)
{
	for (size_t i = 0; i < settings->buffer_count; i++)
		if (settings->buffers[i].tracer &&
		    strcmp(settings->buffers[i].tracer, "function") != 0)
			return true;
	return false;
}

int change_check(const struct strlist *before, const struct settings *running,
		 const struct strlist *after, const struct settings *changed, struct error *error)
{
	if (running->top || running->adopt || has_other_tracer(running) ||
	    options_last(before, "event-trigger"))
		return error_usage(
			error,
			"a session with --top, --adopt, -R or a tracer other than function cannot be changed; stop it and start another");
	if (!have_same_fixed_options(before, after) ||
	    settings_is_flight(running) != settings_is_flight(changed) ||
	    !running->history_ms != !changed->history_ms ||
	    (settings_action(running) == ACTION_START) !=
		    (settings_action(changed) == ACTION_START))
		return error_usage(error, "that change needs a new session");
	return 0;
}

static bool is_about_events(const char *key)
{
	return strcmp(key, "event") == 0 || strcmp(key, "filter") == 0 ||
	       strcmp(key, "exclude") == 0;
}

static int check_keys(const struct strlist *change, struct error *error)
{
	bool has_event = false;

	if (!change->count)
		return error_usage(error, "give the options to change");

	for (size_t i = 0; i < change->count; i += 2) {
		const char *key = change->items[i];

		has_event |= strcmp(key, "event") == 0;
		if (!is_changeable(key))
			return error_usage(
				error,
				"%.64s: cannot be changed while recording; stop the session and start another",
				key);
		if (strcmp(key, "filter") == 0 && !has_event)
			return error_usage(error, "filter: must follow the event that it is for");
	}
	return 0;
}

static bool is_emptied(const struct strlist *change, const char *key, size_t count_before)
{
	for (size_t i = 0; i < change->count; i += 2)
		if (strcmp(change->items[i], key) == 0 &&
		    strcmp(change->items[i + 1], CHANGE_TO_NONE) != 0)
			return false;
	return !count_before || options_last(change, key);
}

static bool drops_app_triggers(const struct strlist *change)
{
	for (size_t i = 0; i < change->count; i += 2) {
		CLEANUP(trigger_spec_clear) struct trigger_spec spec = { 0 };

		if (strcmp(change->items[i], "trigger") == 0 &&
		    trigger_spec_parse(&spec, change->items[i + 1], IGNORE_ERROR) == 0 &&
		    spec.kind == TRIGGER_APP)
			return false;
	}
	return options_last(change, "trigger");
}

/* Some options go with a list, and would be refused without it. */
static bool is_orphaned(const char *key, const struct settings *running,
			const struct strlist *change)
{
	const struct buffer_settings *buffer = &running->buffers[0];

	if (strcmp(key, "trigger-group") == 0)
		return drops_app_triggers(change);
	if (strcmp(key, "trigger-action") == 0 || strcmp(key, "trigger-delay") == 0)
		return is_emptied(change, "trigger", running->trigger_count);
	return strcmp(key, "children") == 0 && !running->only_command &&
	       is_emptied(change, "pid", buffer->pids.count) &&
	       is_emptied(change, "cgroup", buffer->cgroups.count) &&
	       is_emptied(change, "unit", buffer->units.count);
}

/* Adds @options from @from up to @to, except those that @change replaces or leaves no use for. */
static int add_kept(const struct strlist *options, size_t from, size_t to,
		    const struct settings *running, const struct strlist *change,
		    struct strlist *out, struct error *error)
{
	for (size_t i = from; i < to; i += 2) {
		const char *key = options->items[i];
		bool of_other_buffer = strcmp(options->items[from], "buffer") == 0 &&
				       (option_find(key)->traits & OPTION_IN_BUFFER);

		if ((is_about_events(key) || of_other_buffer ||
		     !(options_last(change, key) || is_orphaned(key, running, change))) &&
		    options_add(out, key, options->items[i + 1], error) < 0)
			return -1;
	}
	return 0;
}

/* A preset takes the place of the default events, as it does at the start. */
static bool adds_preset(const struct strlist *change)
{
	const char *preset = options_last(change, "preset");

	return preset && strcasecmp(preset, PRESET_NONE) != 0;
}

static int add_change(const struct strlist *change, const struct settings *running,
		      struct strlist *out, struct error *error)
{
	if (options_last(change, "event") &&
	    (options_add(out, "exclude", "no", error) < 0 ||
	     (settings_use_default_events(running) && !adds_preset(change) &&
	      options_add(out, "event", "sched:*,irq:*", error) < 0)))
		return -1;

	for (size_t i = 0; i < change->count; i += 2) {
		const char *key = change->items[i], *value = change->items[i + 1];
		bool is_list = strcmp(key, "pid") == 0 || strcmp(key, "trigger") == 0 ||
			       strcmp(key, "cgroup") == 0 || strcmp(key, "unit") == 0;

		if (!(is_list && strcmp(value, CHANGE_TO_NONE) == 0) &&
		    options_add(out, key, value, error) < 0)
			return -1;
	}
	return 0;
}

/* The mode and the history would follow the triggers and the preset, unless they are named. */
static int add_implied(const struct strlist *before, const struct settings *running,
		       struct strlist *out, struct error *error)
{
	if (running->history_ms && !options_last(before, "history"))
		return options_add(out, "history",
				   text_printf("%" PRIu64 "ms", running->history_ms).text, error);
	if (running->history_ms || options_last(before, "mode") || options_last(before, "window"))
		return 0;
	return options_add(out, "mode", settings_is_flight(running) ? "flight" : "stream", error);
}

int change_merge(const struct strlist *before, const struct settings *running,
		 const struct strlist *change, struct strlist *after, struct error *error)
{
	size_t other_buffers = 0;

	while (other_buffers < before->count && strcmp(before->items[other_buffers], "buffer") != 0)
		other_buffers += 2;

	if (check_keys(change, error) < 0 ||
	    add_kept(before, 0, other_buffers, running, change, after, error) < 0 ||
	    add_implied(before, running, after, error) < 0 ||
	    add_change(change, running, after, error) < 0)
		return -1;
	return add_kept(before, other_buffers, before->count, running, change, after, error);
}
