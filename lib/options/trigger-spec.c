/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "options/trigger-spec.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "kernel/cgroup.h"
#include "kernel/function-name.h"
#include "kernel/marker.h"
#include "kernel/tasks.h"

#define BLANKS " \t"
#define KERNEL_SYMBOL "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.:"

/* Several of these must fit into one of the kernel's filters. */
#define LONGEST_SPEC 1000

#define SHORTEST_WINDOW_MS 500
#define LONGEST_WINDOW_MS 10000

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

/* Reads "RESOURCE STALL/WINDOW". */
static int parse_stall(const char *text, struct pressure_limit *limit, struct error *error)
{
	size_t length = strcspn(text, BLANKS);
	char times[64], *slash = NULL;

	text_format(limit->resource, sizeof(limit->resource), "%.*s", (int)length, text);
	if (strcmp(limit->resource, "cpu") != 0 && strcmp(limit->resource, "memory") != 0 &&
	    strcmp(limit->resource, "io") != 0)
		return error_usage(error, "pressure is on cpu, memory or io, not on '%.*s'",
				   (int)MIN(length, 64), text);

	if (text_format(times, sizeof(times), "%s", text + length + strspn(text + length, BLANKS)))
		slash = strchr(times, '/');
	if (slash)
		*slash = '\0';
	if (!slash || !units_parse_duration(times, &limit->stall_ms) ||
	    !units_parse_duration(slash + 1, &limit->window_ms))
		return error_usage(error, "expected STALL/WINDOW, as in 'pressure:%s 200ms/2s'",
				   limit->resource);

	if (limit->window_ms < SHORTEST_WINDOW_MS || limit->window_ms > LONGEST_WINDOW_MS)
		return error_usage(error, "the kernel takes a window of 500ms to 10s");
	if (!limit->stall_ms || limit->stall_ms > limit->window_ms)
		return error_usage(error, "the stall must be from 1ms to the length of the window");
	return 0;
}

static int parse_pressure(struct trigger_spec *spec, const char *text, struct error *error)
{
	struct formatted limit;
	const char *cgroup = split_at(text, "in", &limit);
	char path[PATH_MAX];

	spec->kind = TRIGGER_PRESSURE;
	if (parse_stall(limit.text, &spec->pressure, error) < 0)
		return -1;
	if (!cgroup)
		return 0;
	if (!*cgroup)
		return error_usage(error, "expected a cgroup after 'in'");
	if (cgroup_parse_path(trimmed(cgroup, strlen(cgroup)).text, path, error) < 0)
		return -1;
	return set_subject(spec, TRIGGER_CGROUP_PRESSURE, path, error);
}

const char *const latency_kind_names[LATENCY_KINDS] = { "wakeup", "block", "syscall", "irq",
							"function" };

/* A return probe anywhere but at a function's start would corrupt the program's stack. */
static bool is_within_function(const char *place)
{
	const char *plus = strrchr(path_name(place), '+');

	return strstr(place, "%return") ||
	       (plus && isdigit((unsigned char)plus[1]) && !strchr(plus, ':'));
}

/* Reads "[/PATH:]SYMBOL", and moves *@at past it. */
static int parse_function(struct trigger_spec *spec, const char **at, struct error *error)
{
	const char *start = *at + strspn(*at, BLANKS);
	struct formatted place = trimmed(start, function_name_length(start));
	bool is_of_program = place.text[0] == '/';

	*at = start + strlen(place.text);
	if (!**at || isdigit((unsigned char)place.text[0]))
		return error_usage(
			error,
			"expected a function and a time, as in 'latency:function vfs_fsync 20ms'");
	if (is_within_function(place.text))
		return error_usage(
			error,
			"a call is timed as a whole, so give the function without an offset or %%return");
	if (is_of_program ? !strchr(place.text, ':') :
			    place.text[strspn(place.text, KERNEL_SYMBOL)] != '\0')
		return error_usage(
			error,
			"expected a function of the kernel, or /PATH:SYMBOL with an absolute path, not '%.100s'",
			place.text);
	return set_subject(spec, TRIGGER_LATENCY, place.text, error);
}

/* Reads "KIND [FUNCTION] TIME [if FILTER]". */
static int parse_latency(struct trigger_spec *spec, const char *text, struct error *error)
{
	struct latency_limit *limit = &spec->latency;
	struct formatted head, name;
	const char *time;

	spec->kind = TRIGGER_LATENCY;
	spec->filter = split_at(text, "if", &head);
	if (spec->filter && !*spec->filter)
		return error_usage(error, "expected a filter after 'if'");

	name = trimmed(head.text, strcspn(head.text, BLANKS));
	while (limit->kind < LATENCY_KINDS &&
	       strcasecmp(latency_kind_names[limit->kind], name.text) != 0)
		limit->kind++;
	if (limit->kind == LATENCY_KINDS)
		return error_usage(
			error,
			"latency is of wakeup, block, syscall, irq or function, not of '%.64s'",
			name.text);

	time = head.text + strlen(name.text);
	if (limit->kind == LATENCY_FUNCTION && parse_function(spec, &time, error) < 0)
		return -1;
	if (!*time)
		return error_usage(error, "expected a time, as in 'latency:%s 2ms'", name.text);
	return value_microseconds(time + strspn(time, BLANKS), &limit->threshold_us, error);
}

/* Cuts the name down to what the kernel keeps of a program's name. */
static int parse_exit(struct trigger_spec *spec, const char *text, struct error *error)
{
	struct formatted typed = trimmed(text, strlen(text));
	char name[TASK_NAME_SIZE];

	text_format(name, sizeof(name), "%s",
		    typed.text[0] == '/' ? path_name(typed.text) : typed.text);
	if (!name[0])
		return error_usage(error, "expected the name of a process, as in exit:nginx");
	if (strchr(name, '"') && strchr(name, '\''))
		return error_usage(error,
				   "the kernel cannot match a name that has both kinds of quote");
	if (!text_is_utf8(name))
		return error_usage(error, "the kernel would cut that name within a character");
	return set_subject(spec, TRIGGER_EXIT, name, error);
}

static int parse_app(struct trigger_spec *spec, const char *text, struct error *error)
{
	if (!*text)
		return error_usage(
			error,
			"expected a glob for the text, as in 'app:slow *'; app alone takes any");
	return set_subject(spec, TRIGGER_APP, text, error);
}

static int parse_event(struct trigger_spec *spec, const char *text, struct error *error)
{
	struct formatted event;

	spec->filter = split_at(text, "if", &event);
	if (!event.text[0] || strpbrk(event.text, BLANKS) || (spec->filter && !*spec->filter))
		return error_usage(
			error,
			"expected SYSTEM:EVENT [if FILTER], marker:TEXT, traceoff, exit:NAME, app[:GLOB], "
			"latency:KIND TIME [if FILTER] or pressure:RESOURCE STALL/WINDOW [in CGROUP]");
	return set_subject(spec, TRIGGER_EVENT, event.text, error);
}

static const struct prefix {
	const char *text;
	int (*parse)(struct trigger_spec *spec, const char *rest, struct error *error);
} prefixes[] = {
	{ "marker:", parse_marker }, { "pressure:", parse_pressure }, { "latency:", parse_latency },
	{ "exit:", parse_exit },     { "app:", parse_app },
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
	if (strcmp(spec->text, "app") == 0)
		return parse_app(spec, "*", error);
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
