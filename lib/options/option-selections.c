/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The options whose meaning depends on those before them. */
#include <string.h>

#include "base/text.h"
#include "format/header.h"
#include "options/option-values.h"

/* The kernel takes less than a page in one write. */
#define FILTER_MAX 4000
#define TRIGGERS_MAX 16

/* Takes over what @selection owns, unless it fails. */
static int add_selection(const struct option_input *input, struct selection selection,
			 struct error *error)
{
	struct buffer_settings *buffer = input->field;
	struct selection *selections;

	if (buffer->selection_count >= OPTION_COUNT_MAX)
		return error_usage(error, "more than %d patterns", OPTION_COUNT_MAX);
	selections =
		array_make_room(buffer->selections, buffer->selection_count, sizeof(selection));
	if (!selections)
		return error_no_memory(error);

	selection.excluded = input->settings->excluding;
	buffer->selections = selections;
	selections[buffer->selection_count++] = selection;
	return 0;
}

int read_event(const struct option_input *input, struct error *error)
{
	struct buffer_settings *buffer = input->field;
	CLEANUP(strlist_clear) struct strlist patterns = { 0 };

	input->settings->first_open_selection = buffer->selection_count;
	if (strlist_add_split(&patterns, input->value, ", \t") < 0)
		return error_no_memory(error);
	if (!patterns.count)
		return error_usage(error, "names no event");

	for (size_t i = 0; i < patterns.count; i++) {
		char **pattern;

		if (add_selection(input, (struct selection){ 0 }, error) < 0)
			return -1;

		pattern = &buffer->selections[buffer->selection_count - 1].pattern;
		*pattern = strdup(patterns.items[i]);
		if (!*pattern) {
			buffer->selection_count--;
			return error_no_memory(error);
		}
	}

	return 0;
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

static int read_probe(const struct option_input *input, enum probe_type type, struct error *error)
{
	const struct buffer_settings *buffer = input->field;
	struct probe probe;

	if (probe_parse(&probe, input->value, type, error) < 0)
		return -1;

	input->settings->first_open_selection = buffer->selection_count;
	if (has_probe(input->settings, probe.name))
		error_usage(error, "two probes are called %s; name one, as in p:NAME", probe.name);
	else if (add_selection(input, (struct selection){ .probe = probe }, error) == 0)
		return 0;

	probe_clear(&probe);
	return -1;
}

int read_kprobe(const struct option_input *input, struct error *error)
{
	return read_probe(input, PROBE_KERNEL, error);
}

int read_uprobe(const struct option_input *input, struct error *error)
{
	return read_probe(input, PROBE_USER, error);
}

int read_fprobe(const struct option_input *input, struct error *error)
{
	return read_probe(input, PROBE_FUNCTION, error);
}

int read_eprobe(const struct option_input *input, struct error *error)
{
	return read_probe(input, PROBE_EVENT, error);
}

int read_synthetic(const struct option_input *input, struct error *error)
{
	return read_probe(input, PROBE_SYNTHETIC, error);
}

static int add_filter(struct selection *selection, const char *filter, struct error *error)
{
	CLEANUP(buffer_clear) struct buffer both = { 0 };

	if (selection->filter)
		buffer_printf(&both, "(%s) && (%s)", selection->filter, filter);
	else
		buffer_add_text(&both, filter);

	if (both.failed)
		return error_no_memory(error);
	if (both.size > FILTER_MAX)
		return error_usage(error, "longer than %d bytes", FILTER_MAX);

	free(selection->filter);
	selection->filter = both.data;
	both.data = NULL;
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

static int add_to_open_selections(const struct option_input *input,
				  int (*add)(struct selection *, const char *, struct error *),
				  struct error *error)
{
	struct buffer_settings *buffer = input->field;
	size_t first = input->settings->first_open_selection;

	if (first >= buffer->selection_count)
		return error_usage(error, "must follow the event that it is for");

	for (size_t i = first; i < buffer->selection_count; i++)
		if (add(&buffer->selections[i], input->value, error) < 0)
			return -1;
	return 0;
}

int read_filter(const struct option_input *input, struct error *error)
{
	return add_to_open_selections(input, add_filter, error);
}

int read_trigger(const struct option_input *input, struct error *error)
{
	return add_to_open_selections(input, add_trigger, error);
}

/* Naming a buffer again makes it the current buffer again. */
int read_buffer(const struct option_input *input, struct error *error)
{
	struct settings *settings = input->settings;
	const char *name = input->value;
	size_t index = 1;

	if (settings_check_name("buffer", name, error) < 0)
		return -1;
	if (strcmp(name, HEADER_USER_STACKS_BUFFER) == 0)
		return error_usage(error, "'%s' is the buffer of --user-stacks", name);

	while (index < settings->buffer_count && strcmp(settings->buffers[index].name, name) != 0)
		index++;
	if (index == SETTINGS_MAX_BUFFERS)
		return error_usage(error, "a session has %d buffers at most", SETTINGS_MAX_BUFFERS);

	text_format(settings->buffers[index].name, sizeof(settings->buffers[index].name), "%s",
		    name);
	settings->buffer_count = MAX(settings->buffer_count, index + 1);
	settings->current_buffer = index;
	settings->first_open_selection = settings->buffers[index].selection_count;
	settings->excluding = false;
	return 0;
}
