/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "recorder/stand-in.h"

#include <ctype.h>
#include <string.h>

#include "format/selection.h"
#include "kernel/functions.h"

#define RING_SIZE (16 * KIB)

/* Kernel triggers fire even while tracing is off, and some act outside their instance. */
#define NEVER "common_pid < 0"

static void drop(char **text)
{
	free(*text);
	*text = NULL;
}

/* As in ".NAME(", ".trace(NAME,", "synthetic.NAME" and "synthetic:NAME", but not as a field. */
static bool names_event(const char *before, const char *after)
{
	return !isalnum((unsigned char)*after) && *after != '_' &&
	       (text_ends_with(before, ".trace(") || text_ends_with(before, SYNTHETIC_SYSTEM ".") ||
		text_ends_with(before, SYNTHETIC_SYSTEM ":") ||
		(text_ends_with(before, ").") && *after == '('));
}

static struct formatted rename_within(const char *text, const char *name, const char *new_name)
{
	struct formatted out = { "" };

	for (const char *at; (at = strstr(text, name)); text = at + strlen(name)) {
		out = text_printf("%s%.*s", out.text, (int)(at - text), text);
		out = text_printf("%s%s", out.text,
				  names_event(out.text, at + strlen(name)) ? new_name : name);
	}
	return text_printf("%s%s", out.text, text);
}

static int rename_in_pattern(char **pattern, const char *name, const char *new_name,
			     struct error *error)
{
	struct formatted event = text_printf(SYNTHETIC_SYSTEM ":%s", name);
	const struct strlist only = { .items = &(char *){ event.text }, .count = 1 };

	if (selection_check(&only, *pattern, IGNORE_ERROR) < 0)
		return 0;
	return alloc_replace(pattern, text_printf(SYNTHETIC_SYSTEM ":%s", new_name).text, error);
}

static int rename_in_selection(struct selection *selection, const char *name, const char *new_name,
			       struct error *error)
{
	CLEANUP(strlist_clear) struct strlist triggers = selection->triggers;
	struct probe *probe = &selection->probe;

	selection->triggers = (struct strlist){ 0 };
	for (size_t i = 0; i < triggers.count; i++)
		if (strlist_add(&selection->triggers,
				rename_within(triggers.items[i], name, new_name).text) < 0)
			return error_no_memory(error);

	if (!selection->pattern)
		return alloc_replace(&probe->place,
				     rename_within(probe->place, name, new_name).text, error);

	/* A wider pattern stays, since its filter may be for its other events. */
	if (!text_ends_with(selection->pattern, name) &&
	    !text_starts_with(selection->pattern, SYNTHETIC_SYSTEM))
		return 0;
	return rename_in_pattern(&selection->pattern, name, new_name, error);
}

static int rename_synthetic(struct settings *settings, struct probe *probe, struct error *error)
{
	struct formatted name = text_printf("%s", probe->name);

	text_format(probe->name, sizeof(probe->name), STAND_IN_PREFIX "%s", name.text);
	for (size_t i = 0; i < settings->buffer_count; i++)
		for (size_t j = 0; j < settings->buffers[i].selection_count; j++)
			if (rename_in_selection(&settings->buffers[i].selections[j], name.text,
						probe->name, error) < 0)
				return -1;

	for (size_t i = 0; i < settings->trigger_count; i++)
		if (settings->triggers[i].kind == TRIGGER_EVENT &&
		    rename_in_pattern(&settings->triggers[i].subject, name.text, probe->name,
				      error) < 0)
			return -1;
	return 0;
}

static struct formatted disarm(const char *trigger)
{
	const char *filter = strstr(trigger, " if ");

	if (!filter)
		return text_printf("%s if " NEVER, trigger);
	return text_printf("%.*s if " NEVER " && (%s)", (int)(filter - trigger), trigger,
			   filter + strlen(" if "));
}

static int disarm_triggers(struct selection *selection, struct error *error)
{
	CLEANUP(strlist_clear) struct strlist triggers = selection->triggers;

	selection->triggers = (struct strlist){ 0 };
	for (size_t i = 0; i < triggers.count; i++)
		if (strlist_add(&selection->triggers, disarm(triggers.items[i]).text) < 0)
			return error_no_memory(error);
	return 0;
}

static int make_buffer(struct settings *settings, struct buffer_settings *buffer,
		       struct error *error)
{
	buffer->size = RING_SIZE;
	drop(&buffer->tracer);
	strlist_clear(&buffer->options);

	for (size_t i = 0; i < buffer->functions.count; i++)
		if (function_pattern_is_command(buffer->functions.items[i]))
			*strchr(buffer->functions.items[i], ':') = '\0';

	for (size_t i = 0; i < buffer->selection_count; i++) {
		struct selection *selection = &buffer->selections[i];

		if (disarm_triggers(selection, error) < 0 ||
		    (!selection->pattern && selection->probe.type == PROBE_SYNTHETIC &&
		     rename_synthetic(settings, &selection->probe, error) < 0))
			return -1;
	}
	return 0;
}

int stand_in_make(struct settings *settings, struct error *error)
{
	struct buffer_settings *main_buffer = &settings->buffers[0];

	settings->top = settings->markers = settings->only_command = false;
	settings->ignore_missing = true;
	settings->graph_threshold_us = 0;
	drop(&settings->adopt);

	/* The kernel's list for -g is global, but takes the same functions as that for -l. */
	if (!main_buffer->functions.count && !main_buffer->module &&
	    strlist_add_all(&main_buffer->functions, &settings->graph_functions) < 0)
		return error_no_memory(error);

	for (size_t i = 0; i < settings->buffer_count; i++)
		if (make_buffer(settings, &settings->buffers[i], error) < 0)
			return -1;
	return 0;
}

int stand_in_drop_tasks(struct settings *settings, struct error *error)
{
	for (size_t i = 0; i < settings->buffer_count; i++) {
		strlist_clear(&settings->buffers[i].pids);
		strlist_clear(&settings->buffers[i].cgroups);
		strlist_clear(&settings->buffers[i].units);
	}

	for (size_t i = 0; i < settings->trigger_count; i++)
		if (settings->triggers[i].kind == TRIGGER_CGROUP_PRESSURE &&
		    alloc_replace(&settings->triggers[i].subject, "/", error) < 0)
			return -1;
	return 0;
}

void stand_in_drop_fixed(struct settings *settings)
{
	for (size_t i = 0; i < settings->buffer_count; i++) {
		struct buffer_settings *buffer = &settings->buffers[i];

		free(buffer->cpus);
		buffer->cpus = NULL;
		drop(&buffer->module);
		strlist_clear(&buffer->functions);
		strlist_clear(&buffer->not_functions);
	}
}

static void cut_all(char *text, const char *unwanted)
{
	while ((text = strstr(text, unwanted)))
		memmove(text, text + strlen(unwanted), strlen(text + strlen(unwanted)) + 1);
}

void stand_in_restore_text(char *message)
{
	cut_all(message, STAND_IN_PREFIX);
	cut_all(message, NEVER " && ");
	cut_all(message, " if " NEVER);
}
