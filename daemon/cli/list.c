/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "cli.h"
#include "render/summary-json.h"
#include "link.h"
#include "parameters.h"
#include "print.h"
#include "render/json-values.h"

/* Of a file that cannot be read, only its time of completion is known. */
static struct formatted describe_span(const json_t *file)
{
	const char *first = field_text(file, "first_date"), *last = field_text(file, "last_date");

	if (!*first)
		return text_printf("%s", print_time(field_number(file, "time")).text);
	return text_printf("%.23s to %.12s", json_date_local(first, false).text,
			   json_date_local(last, false).text + strlen("YYYY-MM-DD "));
}

static void print_file(const json_t *file)
{
	print_line(stdout, "%s", field_text(file, "file"));
	print_line(stdout, "  %s, %s, %" PRIu64 " events (%s%s)", describe_span(file).text,
		   units_size(field_number(file, "bytes")).text, field_number(file, "events"),
		   field_text(file, "reason"),
		   field_flag(file, "awaits_hook") ? "; awaits its hook" : "");
	if (*field_text(file, "trigger"))
		print_line(stdout, "  %s", field_text(file, "trigger"));
}

/* An item is "EVENT FIELD TYPE". */
static void print_fields(const json_t *items)
{
	struct formatted event = { "" };

	for (size_t i = 0; i < json_array_size(items); i++) {
		const char *item = json_string_value(json_array_get(items, i));
		const char *field = strchrnul(item, ' '), *type = strchrnul(field + !!*field, ' ');
		struct formatted own = text_printf("%.*s", (int)(field - item), item);

		if (strcmp(own.text, event.text) != 0)
			print_line(stdout, "%s", own.text);
		event = own;
		print_line(stdout, " %-24.*s%s", (int)(type - field), field, type);
	}
}

static void print_name(const json_t *item)
{
	print_line(stdout, "%s", json_string_value(item));
}

/* A file that cannot be read has none. */
static void add_times(json_t *item)
{
	static const struct source_file unreadable;
	const char *path = field_text(item, "file");
	struct source_file *file = source_file_open(path, path, IGNORE_ERROR);
	json_auto_t *times = source_file_describe_times(file ? file : &unreadable);

	json_object_update(item, times);
	source_file_close(file);
}

static void print_preset_event(const json_t *event)
{
	const char *filter = field_text(event, "filter"), *lacks = field_text(event, "lacks");
	const char *stack_filter = field_text(event, "stack_filter");

	if (!field_flag(event, "recorded"))
		lacks = "the event";
	print_line(stdout, "    %s%s%s%s%s%s%s", field_text(event, "event"), *filter ? " if " : "",
		   filter, *stack_filter ? ", with a kernel stack if " : "", stack_filter,
		   *lacks ? ": this kernel lacks " : "", lacks);
}

static void print_preset(const json_t *preset)
{
	const json_t *events = json_object_get(preset, "events");
	const char *reason = "";

	print_line(stdout, "%s: %s", field_text(preset, "name"), field_text(preset, "summary"));
	for (size_t i = 0; i < json_array_size(events); i++) {
		const json_t *event = json_array_get(events, i);

		if (strcmp(field_text(event, "reason"), reason) != 0)
			print_line(stdout, "  %s", field_text(event, "reason"));
		reason = field_text(event, "reason");
		print_preset_event(event);
	}
}

static int list_presets(const struct invocation *invocation, struct error *error)
{
	json_t *parameters = parameters_of_texts("glob", invocation->words[1], "", NULL, error);
	json_auto_t *reply =
		link_call(invocation->socket, true, "ListPresets", parameters, -1, error);
	const json_t *found = json_object_get(reply, "presets");

	if (!reply)
		return status_of_error(error);

	if (invocation->json)
		print_json(reply);
	else
		for (size_t i = 0; i < json_array_size(found); i++)
			print_preset(json_array_get(found, i));
	return STATUS_DONE;
}

static int list_items(const struct invocation *invocation, struct error *error)
{
	bool of_files = strcmp(invocation->words[0], "files") == 0;
	json_t *parameters = parameters_of_texts("kind", of_files ? NULL : invocation->words[0],
						 "glob", invocation->words[1], error);
	const char *method = of_files ? "ListFiles" : "List";
	json_auto_t *reply = link_call(invocation->socket, true, method, parameters, -1, error);
	const json_t *items = json_object_get(reply, of_files ? "files" : "items");

	if (!reply)
		return status_of_error(error);

	for (size_t i = 0; of_files && i < json_array_size(items); i++)
		add_times(json_array_get(items, i));

	if (invocation->json)
		print_json(reply);
	else if (strcmp(invocation->words[0], "fields") == 0)
		print_fields(items);
	else
		for (size_t i = 0; i < json_array_size(items); i++)
			(of_files ? print_file : print_name)(json_array_get(items, i));
	return STATUS_DONE;
}

int command_list(struct invocation *invocation, struct error *error)
{
	if (strcmp(invocation->words[0], "presets") == 0)
		return list_presets(invocation, error);
	return list_items(invocation, error);
}
