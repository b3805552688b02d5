/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/event-fields.h"

#include <string.h>

#include "format/event.h"
#include "kernel/catalog.h"
#include "kernel/events.h"

static int add_fields(const char *event, const struct event_type *type, struct strlist *out)
{
	for (size_t i = 0; i < type->field_count; i++) {
		const struct event_field *field = &type->fields[i];

		if ((i >= type->common_count || strcmp(field->name, "common_pid") == 0) &&
		    strlist_add(out,
				text_printf("%s %s %s", event, field->name, field->type).text) < 0)
			return -1;
	}
	return 0;
}

static int add_event(const struct tracing *tracing, const char *event, struct strlist *out,
		     struct error *error)
{
	struct formatted system = text_printf("%.*s", (int)strcspn(event, ":"), event);
	struct event_format format = { .system = system.text };
	struct event_type *type = NULL;
	int result =
		tracing_read(tracing, event_path("", event, "format").text, &format.text, error);

	if (result == 0) {
		type = event_type_new(&format,
				      &(struct page_layout){ .commit_size = sizeof(long) });
		if (!type || add_fields(event, type, out) < 0)
			result = error_errno(error, "cannot read the format of %s", event);
	}
	event_type_free(type);
	buffer_clear(&format.text);
	return result;
}

int event_fields_list(const struct tracing *tracing, const char *pattern, struct strlist *out,
		      struct error *error)
{
	CLEANUP(strlist_clear) struct strlist available = { 0 };
	CLEANUP(strlist_clear) struct strlist chosen = { 0 };

	if (!pattern)
		return error_usage(error, "name an event, as in `flyrec list fields sched_switch`");
	if (catalog_list(tracing, "events", &available, error) < 0)
		return -1;
	if (selection_add(&available, pattern, &chosen) < 0)
		return error_no_memory(error);

	if (!chosen.count) {
		error_usage(error, "no such event %.64s", pattern);
		selection_suggest(&available, pattern, error);
		return -1;
	}

	for (size_t i = 0; i < chosen.count; i++)
		if (add_event(tracing, chosen.items[i], out, error) < 0)
			return -1;
	return 0;
}
