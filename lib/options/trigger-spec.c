/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "options/trigger-spec.h"

#include <string.h>

#include "base/text.h"
#include "kernel/cgroup.h"
#include "kernel/exits.h"
#include "kernel/marker.h"
#include "kernel/tasks.h"

#define BLANKS " \t"

/* Several of these must fit into one of the kernel's filters. */
#define LONGEST_SPEC 1000

static int set_subject(struct trigger_spec *spec, enum trigger_kind kind, const char *subject,
		       struct error *error)
{
	spec->kind = kind;
	spec->subject = strdup(subject);
	return spec->subject ? 0 : error_no_memory(error);
}

static struct formatted trimmed(const char *text, size_t length)
{
	size_t start = MIN(strspn(text, BLANKS), length);

	while (length > start && strchr(BLANKS, text[length - 1]))
		length--;
	return text_printf("%.*s", (int)(length - start), text + start);
}

/* Gives what precedes the word @keyword in @head. Returns what follows it, or NULL without it. */
static const char *split_at(const char *text, const char *keyword, struct formatted *head)
{
	size_t length = strlen(keyword);
	const char *at = strpbrk(text, BLANKS);

	while (at && !(text_starts_with(at + 1, keyword) && strchr(BLANKS "(", at[1 + length])))
		at = strpbrk(at + 1, BLANKS);

	*head = trimmed(text, at ? (size_t)(at - text) : strlen(text));
	return at ? at + 1 + length + strspn(at + 1 + length, BLANKS) : NULL;
}

static int parse_marker(struct trigger_spec *spec, const char *text, struct error *error)
{
	if (!*text || strlen(text) > MARKER_TEXT_MAX)
		return error_usage(error, "a marker's text takes from 1 to %d bytes",
				   MARKER_TEXT_MAX);
	return set_subject(spec, TRIGGER_MARKER, text, error);
}

static int parse_pressure(struct trigger_spec *spec, const char *text, struct error *error)
{
	struct formatted limit;
	const char *cgroup = split_at(text, "in", &limit);
	char path[PATH_MAX];

	spec->kind = TRIGGER_PRESSURE;
	if (pressure_parse(limit.text, &spec->pressure, error) < 0)
		return -1;
	if (!cgroup)
		return 0;
	if (!*cgroup)
		return error_usage(error, "expected a cgroup after 'in'");
	if (cgroup_parse_path(trimmed(cgroup, strlen(cgroup)).text, path, error) < 0)
		return -1;
	return set_subject(spec, TRIGGER_CGROUP_PRESSURE, path, error);
}

static int parse_latency(struct trigger_spec *spec, const char *text, struct error *error)
{
	struct formatted limit;

	spec->kind = TRIGGER_LATENCY;
	spec->filter = split_at(text, "if", &limit);
	if (spec->filter && !*spec->filter)
		return error_usage(error, "expected a filter after 'if'");
	return latency_parse(limit.text, &spec->latency, error);
}

static int parse_exit(struct trigger_spec *spec, const char *text, struct error *error)
{
	char name[TASK_NAME_SIZE];

	if (exits_parse_name(trimmed(text, strlen(text)).text, name, error) < 0)
		return -1;
	return set_subject(spec, TRIGGER_EXIT, name, error);
}

static int parse_event(struct trigger_spec *spec, const char *text, struct error *error)
{
	struct formatted event;

	spec->filter = split_at(text, "if", &event);
	if (!event.text[0] || strpbrk(event.text, BLANKS) || (spec->filter && !*spec->filter))
		return error_usage(
			error,
			"expected SYSTEM:EVENT [if FILTER], marker:TEXT, traceoff, exit:NAME, "
			"latency:KIND TIME [if FILTER] or pressure:RESOURCE STALL/WINDOW [in CGROUP]");
	return set_subject(spec, TRIGGER_EVENT, event.text, error);
}

static const struct prefix {
	const char *text;
	int (*parse)(struct trigger_spec *spec, const char *rest, struct error *error);
} prefixes[] = {
	{ "marker:", parse_marker },
	{ "pressure:", parse_pressure },
	{ "latency:", parse_latency },
	{ "exit:", parse_exit },
};

int trigger_spec_parse(struct trigger_spec *spec, const char *text, struct error *error)
{
	*spec = (struct trigger_spec){ 0 };
	if (strlen(text) > LONGEST_SPEC)
		return error_usage(error, "longer than %d bytes", LONGEST_SPEC);

	spec->text = strdup(text + strspn(text, BLANKS));
	if (!spec->text)
		return error_no_memory(error);

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_starts_with(spec->text, prefixes[i].text))
			return prefixes[i].parse(spec, spec->text + strlen(prefixes[i].text),
						 error);
	if (strcmp(spec->text, "traceoff") != 0)
		return parse_event(spec, spec->text, error);

	spec->kind = TRIGGER_TRACEOFF;
	return 0;
}

void trigger_spec_clear(struct trigger_spec *spec)
{
	free(spec->text);
	free(spec->subject);
}

uint64_t trigger_spec_key(const struct trigger_spec *spec)
{
	return checksum(spec->text, strlen(spec->text));
}
