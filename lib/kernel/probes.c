/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/probes.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "kernel/uprobes.h"

#define BLANKS " \t"
#define LONGEST_DEFINITION 4000

static const struct probe_syntax {
	const char *noun;
	const char *letters; /* the first is the default */
	const char *form;
	const char *file;
	const char *readme; /* what the README has only if the shared file takes this type */
	const char *needs;
} syntaxes[] = {
	[PROBE_KERNEL] = { "kprobe", "pr", "[p|r[:NAME]] SYMBOL[+OFFSET] [ARGUMENTS]",
			   "kprobe_events", NULL, "CONFIG_KPROBE_EVENTS" },
	[PROBE_USER] = { "uprobe", "pr", "[p|r[:NAME]] /PATH:SYMBOL|OFFSET [ARGUMENTS]",
			 "uprobe_events", NULL, "CONFIG_UPROBE_EVENTS" },
	[PROBE_FUNCTION] = { "fprobe", "ft", "[f|t[:NAME]] SYMBOL[%return] [ARGUMENTS]",
			     "dynamic_events", " f[:[<group>/]",
			     "Linux 6.5, with CONFIG_FPROBE_EVENTS" },
	[PROBE_EVENT] = { "eprobe", "e", "[e[:NAME]] SYSTEM.EVENT [ARGUMENTS]", "dynamic_events",
			  " e[:[<group>/]", "Linux 5.15, with CONFIG_PROBE_EVENTS" },
	[PROBE_SYNTHETIC] = { "synthetic event", "", "NAME TYPE FIELD[; TYPE FIELD]...",
			      "synthetic_events", NULL, "CONFIG_SYNTH_EVENTS" },
};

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

/* Reads "KIND[:NAME]", if *@at begins with that, and moves past it. */
static int parse_head(struct probe *probe, const char **at, struct error *error)
{
	const char *text = *at;
	size_t kind = 0, length;

	if (*text && strchr(syntaxes[probe->type].letters, *text))
		kind = 1 + (strchr("rf", *text) ? strspn(text + 1, "0123456789") : 0);
	if (!kind || kind >= sizeof(probe->kind) || !text[kind] || !strchr(":" BLANKS, text[kind]))
		return 0;

	length = strcspn(text + kind, BLANKS);
	if (length && !is_name(text + kind + 1, length - 1))
		return error_usage(error, "a probe's name is letters, digits and '_', and has "
					  "no group: the session gives it its own");

	text_format(probe->kind, sizeof(probe->kind), "%.*s", (int)kind, text);
	if (length)
		text_format(probe->name, sizeof(probe->name), "%.*s", (int)length - 1,
			    text + kind + 1);
	*at += kind + length;
	return 0;
}

/* Also takes the form that dynamic_events shows. */
static int parse_synthetic_name(struct probe *probe, const char **at, struct error *error)
{
	size_t length;

	if (text_starts_with(*at, "s:"))
		*at += strlen("s:");
	if (text_starts_with(*at, SYNTHETIC_SYSTEM "/"))
		*at += strlen(SYNTHETIC_SYSTEM "/");

	length = strcspn(*at, BLANKS);
	if (!is_name(*at, length))
		return error_usage(error, "a synthetic event's name is letters, digits and '_'");

	text_format(probe->name, sizeof(probe->name), "%.*s", (int)length, *at);
	*at += length;
	return 0;
}

int probe_parse(struct probe *probe, const char *definition, enum probe_type type,
		struct error *error)
{
	const char *at = definition + strspn(definition, BLANKS);

	*probe = (struct probe){ .type = type, .kind = { syntaxes[type].letters[0] } };
	if (strlen(definition) > LONGEST_DEFINITION)
		return error_usage(error, "longer than %d bytes", LONGEST_DEFINITION);
	if ((type == PROBE_SYNTHETIC ? parse_synthetic_name : parse_head)(probe, &at, error) < 0)
		return -1;
	if (text_starts_with(probe->name, PROBE_GROUP_PREFIX))
		return error_usage(error,
				   "names that begin with " PROBE_GROUP_PREFIX " are flyrec's own");

	at += strspn(at, BLANKS);
	if (!*at || *at == '-' || (type == PROBE_USER && *at != '/'))
		return error_usage(error, "expected %s", syntaxes[type].form);
	if (!probe->name[0])
		name_after_place(probe, at);

	probe->place = strdup(at);
	if (!probe->place)
		return error_no_memory(error);

	/* Everywhere else, an event is SYSTEM:EVENT. */
	if (type == PROBE_EVENT && at[strcspn(at, ":" BLANKS)] == ':')
		*strchr(probe->place, ':') = '.';
	return 0;
}

void probe_clear(struct probe *probe)
{
	free(probe->place);
	probe->place = NULL;
}

struct formatted probe_event(const struct probe *probe, const char *group)
{
	return text_printf("%s:%s", probe->type == PROBE_SYNTHETIC ? SYNTHETIC_SYSTEM : group,
			   probe->name);
}

static int check_support(const struct probe_syntax *syntax, const struct tracing *tracing,
			 struct error *error)
{
	CLEANUP(buffer_clear) struct buffer readme = { 0 };

	if (syntax->readme && tracing_read(tracing, "README", &readme, error) < 0)
		return -1;
	if (tracing_has(tracing, syntax->file) &&
	    (!syntax->readme || strstr(buffer_text(&readme), syntax->readme)))
		return 0;
	return error_usage(error, "this kernel has no %ss; they need %s", syntax->noun,
			   syntax->needs);
}

static int define(const struct probe *probe, const char *removal, const char *definition,
		  const char *subject, const struct tracing *tracing, struct undo *undo,
		  struct error *error)
{
	const struct probe_syntax *syntax = &syntaxes[probe->type];
	size_t steps = undo->count;

	if (!undo_has(undo, syntax->file, removal) &&
	    undo_note(undo, UNDO_PROBE, syntax->file, removal, error) < 0)
		return -1;
	if (tracing_write(tracing, syntax->file, definition, true) == 0)
		return 0;

	error_errno(error, "the kernel rejects the %s %s",
		    probe->type == PROBE_SYNTHETIC ? syntax->noun : "probe", probe->name);
	error->usage = true;
	if (undo->count > steps)
		undo_forget(undo, steps, IGNORE_ERROR);
	return tracing_add_explanation(tracing, NULL, subject, error);
}

/* Its undo step must never remove someone else's event of that name. */
static int create_synthetic(const struct probe *probe, const struct tracing *tracing,
			    struct undo *undo, struct error *error)
{
	if (tracing_has(tracing, text_printf("events/" SYNTHETIC_SYSTEM "/%s", probe->name).text))
		return error_usage(error,
				   "there is a synthetic event %s already; choose another name",
				   probe->name);
	return define(probe, text_printf("!%s\n", probe->name).text,
		      text_printf("%s %s", probe->name, probe->place).text, probe->name, tracing,
		      undo, error);
}

int probe_create(const struct probe *probe, const char *group, const struct tracing *tracing,
		 struct undo *undo, struct error *error)
{
	struct formatted place = text_printf("%s", probe->place);
	char line[LONGEST_DEFINITION + 256];

	if (check_support(&syntaxes[probe->type], tracing, error) < 0)
		return -1;
	if (probe->type == PROBE_SYNTHETIC)
		return create_synthetic(probe, tracing, undo, error);
	if (probe->type == PROBE_USER &&
	    uprobe_resolve(probe->place, probe->kind[0] == 'r', &place, error) < 0)
		return -1;

	text_format(line, sizeof(line), "%s:%s/%s %s", probe->kind, group, probe->name, place.text);
	return define(probe, text_printf("-:%s/%s\n", group, probe->name).text, line, group,
		      tracing, undo, error);
}
