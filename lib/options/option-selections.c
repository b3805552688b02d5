/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The options whose meaning depends on those before them. */
#include <string.h>

#include "base/text.h"
#include "options/option-values.h"
#include "options/options.h"

/* The kernel takes less than a page in one write. */
#define FILTER_MAX 4000
#define TRIGGERS_MAX 16

static struct selection *add_selection(const struct settings *settings,
				       struct buffer_settings *buffer, struct error *error)
{
	struct selection *selections;

	if (buffer->selection_count >= OPTION_COUNT_MAX) {
		error_usage(error, "more than %d patterns", OPTION_COUNT_MAX);
		return NULL;
	}

	selections =
		array_make_room(buffer->selections, buffer->selection_count, sizeof(*selections));
	if (!selections) {
		error_no_memory(error);
		return NULL;
	}

	buffer->selections = selections;
	selections[buffer->selection_count] = (struct selection){ .excluded = settings->excluding };
	return &selections[buffer->selection_count++];
}

int read_event(struct settings *settings, void *field, const char *value, struct error *error)
{
	struct buffer_settings *buffer = field;
	CLEANUP(strlist_clear) struct strlist patterns = { 0 };
	int result = 0;

	settings->first_open_selection = buffer->selection_count;
	if (strlist_add_split(&patterns, value, ", \t") < 0)
		result = error_no_memory(error);
	else if (!patterns.count)
		result = error_usage(error, "names no event");

	for (size_t i = 0; i < patterns.count && result == 0; i++) {
		struct selection *selection = add_selection(settings, buffer, error);

		if (!selection) {
			result = -1;
			break;
		}

		selection->pattern = strdup(patterns.items[i]);
		if (!selection->pattern) {
			buffer->selection_count--;
			result = error_no_memory(error);
		}
	}

	return result;
}

/* The kernel would join two probes of one name into one event. */
static bool has_probe(const struct settings *settings, const char *name)
{
	for (size_t i = 0; i < settings->buffer_count; i++)
		for (size_t j = 0; j < settings->buffers[i].selection_count; j++)
			if (strcmp(settings->buffers[i].selections[j].probe.name, name) == 0)
				return true;

	return false;
}

static int read_probe(struct settings *settings, struct buffer_settings *buffer, const char *value,
		      bool in_user_space, struct error *error)
{
	struct selection *selection = NULL;
	struct probe probe;

	if (probe_parse(&probe, value, in_user_space, error) < 0)
		return -1;

	settings->first_open_selection = buffer->selection_count;
	if (has_probe(settings, probe.name))
		error_usage(error, "two probes are called %s; name one, as in p:NAME", probe.name);
	else
		selection = add_selection(settings, buffer, error);

	if (!selection) {
		probe_clear(&probe);
		return -1;
	}

	selection->probe = probe;
	return 0;
}

int read_kprobe(struct settings *settings, void *field, const char *value, struct error *error)
{
	return read_probe(settings, field, value, false, error);
}

int read_uprobe(struct settings *settings, void *field, const char *value, struct error *error)
{
	return read_probe(settings, field, value, true, error);
}

static int add_filter(struct selection *selection, const char *filter, struct error *error)
{
	struct buffer both = { 0 };

	if (selection->filter) {
		buffer_add_text(&both, "(");
		buffer_add_text(&both, selection->filter);
		buffer_add_text(&both, ") && (");
	}
	buffer_add_text(&both, filter);
	buffer_add_text(&both, selection->filter ? ")" : "");

	if (both.failed || both.size > FILTER_MAX) {
		int result = both.failed ? error_no_memory(error) :
					   error_usage(error, "longer than %d bytes", FILTER_MAX);

		buffer_clear(&both);
		return result;
	}

	free(selection->filter);
	selection->filter = both.data;
	return 0;
}

static int add_trigger(struct selection *selection, const char *trigger, struct error *error)
{
	if (trigger[strspn(trigger, " \t")] == '!')
		return error_usage(error, "a trigger can only be added");
	if (strlen(trigger) > FILTER_MAX || selection->triggers.count >= TRIGGERS_MAX)
		return error_usage(error, "an event takes %d triggers of %d bytes at most",
				   TRIGGERS_MAX, FILTER_MAX);
	return strlist_add(&selection->triggers, trigger) < 0 ? error_no_memory(error) : 0;
}

static int add_to_open_selections(const struct settings *settings, struct buffer_settings *buffer,
				  int (*add)(struct selection *, const char *, struct error *),
				  const char *value, struct error *error)
{
	if (settings->first_open_selection >= buffer->selection_count)
		return error_usage(error, "must follow the event that it is for");

	for (size_t i = settings->first_open_selection; i < buffer->selection_count; i++)
		if (add(&buffer->selections[i], value, error) < 0)
			return -1;

	return 0;
}

int read_filter(struct settings *settings, void *field, const char *value, struct error *error)
{
	return add_to_open_selections(settings, field, add_filter, value, error);
}

int read_trigger(struct settings *settings, void *field, const char *value, struct error *error)
{
	return add_to_open_selections(settings, field, add_trigger, value, error);
}

/* A buffer that is named again goes on where it left off. */
int read_buffer(struct settings *settings, UNUSED void *field, const char *value,
		struct error *error)
{
	size_t index = 1;

	if (settings_check_name("buffer", value, error) < 0)
		return -1;

	while (index < settings->buffer_count && strcmp(settings->buffers[index].name, value) != 0)
		index++;
	if (index == SETTINGS_MAX_BUFFERS)
		return error_usage(error, "a session has %d buffers at most", SETTINGS_MAX_BUFFERS);

	text_format(settings->buffers[index].name, sizeof(settings->buffers[index].name), "%s",
		    value);
	settings->buffer_count = MAX(settings->buffer_count, index + 1);
	settings->current_buffer = index;
	settings->first_open_selection = settings->buffers[index].selection_count;
	settings->excluding = false;
	return 0;
}
