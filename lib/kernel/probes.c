/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/probes.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

#define BLANKS " \t"
#define LONGEST_DEFINITION 4000

static bool is_name_character(char character)
{
	return isalnum((unsigned char)character) || character == '_';
}

/* "do_sys_open+8" becomes do_sys_open_8, and "/bin/ls:0x42" becomes ls_0x42. */
static void name_after_place(struct probe *probe, const char *place)
{
	size_t length = strcspn(place, BLANKS);
	const char *slash = memrchr(place, '/', length), *start = slash ? slash + 1 : place;

	text_format(probe->name, sizeof(probe->name), "%s%.*s%s",
		    isdigit((unsigned char)*start) ? "_" : "",
		    (int)MIN(length - (size_t)(start - place), 48), start,
		    probe->kind[0] == 'r' ? "__return" : "");
	for (char *at = probe->name; *at; at++)
		if (!is_name_character(*at))
			*at = '_';
}

static bool is_name(const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if (!is_name_character(text[i]))
			return false;

	return length && length < PROBE_NAME_SIZE && !isdigit((unsigned char)*text);
}

int probe_parse(struct probe *probe, const char *definition, bool in_user_space,
		struct error *error)
{
	const char *at = definition + strspn(definition, BLANKS);
	size_t kind = *at == 'r' ? 1 + strspn(at + 1, "0123456789") : *at == 'p';

	*probe = (struct probe){ .in_user_space = in_user_space, .kind = "p" };
	if (strlen(definition) > LONGEST_DEFINITION)
		return error_usage(error, "longer than %d bytes", LONGEST_DEFINITION);

	if (kind && kind < sizeof(probe->kind) && at[kind] && strchr(":" BLANKS, at[kind])) {
		size_t length = strcspn(at + kind, BLANKS);

		if (length && !is_name(at + kind + 1, length - 1))
			return error_usage(error,
					   "a probe's name is letters, digits and '_', and has "
					   "no group: the session gives it its own");

		text_format(probe->kind, sizeof(probe->kind), "%.*s", (int)kind, at);
		if (length)
			text_format(probe->name, sizeof(probe->name), "%.*s", (int)length - 1,
				    at + kind + 1);
		at += kind + length;
		at += strspn(at, BLANKS);
	}

	if (!*at || *at == '-' || (in_user_space && *at != '/'))
		return error_usage(error, "expected [p|r[:NAME]] %s [ARGUMENTS]",
				   in_user_space ? "/PATH:OFFSET" : "SYMBOL[+OFFSET]");
	if (!probe->name[0])
		name_after_place(probe, at);

	probe->place = strdup(at);
	return probe->place ? 0 : error_no_memory(error);
}

void probe_clear(struct probe *probe)
{
	free(probe->place);
	probe->place = NULL;
}

int probe_create(const struct probe *probe, const char *group, const struct tracing *tracing,
		 struct undo *undo, struct error *error)
{
	const char *file = probe->in_user_space ? "uprobe_events" : "kprobe_events";
	char line[LONGEST_DEFINITION + 256];

	text_format(line, sizeof(line), "-:%s/%s\n", group, probe->name);
	if (undo_note(undo, UNDO_PROBE, file, line, error) < 0)
		return -1;

	text_format(line, sizeof(line), "%s:%s/%s %s", probe->kind, group, probe->name,
		    probe->place);
	if (tracing_write(tracing, file, line, true) == 0)
		return 0;

	error_errno(error, "the kernel rejects the probe %s", probe->name);
	if (!tracing_has(tracing, file))
		error_set(error, "this kernel has no %s, and so no such probes", file);

	error->usage = true;
	return tracing_add_explanation(tracing, NULL, group, error);
}
