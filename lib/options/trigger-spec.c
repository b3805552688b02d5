/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "options/trigger-spec.h"

#include <string.h>

#include "base/text.h"
#include "kernel/marker.h"

#define BLANKS " \t"
#define MARKER_PREFIX "marker:"
#define PRESSURE_PREFIX "pressure:"

/* Several of these must fit into one of the kernel's filters. */
#define LONGEST_SPEC 1000

static int parse_marker(struct trigger_spec *spec, const char *text, struct error *error)
{
	if (!*text || strlen(text) > MARKER_TEXT_MAX)
		return error_usage(error, "a marker's text takes from 1 to %d bytes",
				   MARKER_TEXT_MAX);

	spec->kind = TRIGGER_MARKER;
	spec->subject = strdup(text);
	return spec->subject ? 0 : error_no_memory(error);
}

static int parse_event(struct trigger_spec *spec, const char *text, struct error *error)
{
	size_t length = strcspn(text, BLANKS);
	const char *rest = text + length + strspn(text + length, BLANKS);

	if (text_starts_with(rest, "if") && rest[2] && strchr(BLANKS "(", rest[2]))
		spec->filter = rest + 2 + strspn(rest + 2, BLANKS);
	if (!length || (*rest && (!spec->filter || !*spec->filter)))
		return error_usage(error,
				   "expected SYSTEM:EVENT [if FILTER], marker:TEXT, traceoff or "
				   "pressure:RESOURCE STALL/WINDOW");

	spec->kind = TRIGGER_EVENT;
	spec->subject = strndup(text, length);
	return spec->subject ? 0 : error_no_memory(error);
}

int trigger_spec_parse(struct trigger_spec *spec, const char *text, struct error *error)
{
	*spec = (struct trigger_spec){ 0 };
	if (strlen(text) > LONGEST_SPEC)
		return error_usage(error, "longer than %d bytes", LONGEST_SPEC);

	spec->text = strdup(text + strspn(text, BLANKS));
	if (!spec->text)
		return error_no_memory(error);

	if (text_starts_with(spec->text, MARKER_PREFIX))
		return parse_marker(spec, spec->text + strlen(MARKER_PREFIX), error);
	if (text_starts_with(spec->text, PRESSURE_PREFIX)) {
		spec->kind = TRIGGER_PRESSURE;
		return pressure_parse(spec->text + strlen(PRESSURE_PREFIX), &spec->pressure, error);
	}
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
