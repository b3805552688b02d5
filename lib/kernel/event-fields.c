/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/event-fields.h"

#include <string.h>

#include "base/text.h"
#include "kernel/catalog.h"

#define FIELD_LABEL "\tfield:"
#define DYNAMIC_LABEL "_loc "

/* From a declaration such as "char comm[16]" or "__data_loc char[] name". */
static int add_field(const char *event, char *declaration, struct strlist *out)
{
	char *dynamic = strstr(declaration, DYNAMIC_LABEL);
	char *type = dynamic ? dynamic + strlen(DYNAMIC_LABEL) : declaration;
	char *bounds = text_ends_with(type, "]") ? strchr(type, '[') : strchr(type, '\0');
	char *name = bounds ? memrchr(type, ' ', (size_t)(bounds - type)) : NULL;

	if (!name || (text_starts_with(name, " common_") && strcmp(name, " common_pid") != 0))
		return 0;
	return strlist_add(out, text_printf("%s%.*s %.*s%s", event, (int)(bounds - name), name,
					    (int)(name - type), type, bounds)
					.text);
}

static int add_event(const struct tracing *tracing, const char *event, struct strlist *out,
		     struct error *error)
{
	CLEANUP(buffer_clear) struct buffer format = { 0 };
	int system = (int)strcspn(event, ":");

	if (tracing_read(
		    tracing,
		    text_printf("events/%.*s/%s/format", system, event, event + system + 1).text,
		    &format, error) < 0)
		return -1;

	for (struct line line = { 0 }; text_next_line(buffer_text(&format), &line);) {
		struct formatted declaration =
			text_printf("%.*s", (int)strcspn(line.start, ";\n"), line.start);

		if (text_starts_with(declaration.text, FIELD_LABEL) &&
		    add_field(event, declaration.text + strlen(FIELD_LABEL), out) < 0)
			return error_no_memory(error);
	}
	return 0;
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
