/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "trigger/detection.h"

#include <string.h>

#include "base/text.h"

#define DETAILS_MAX 128

void detection_report(const struct detection_listener *listener, const struct trigger_spec *spec,
		      uint64_t time_ns, const char *details)
{
	struct detection detection = { .kind = spec->kind, .time_ns = time_ns, .count = 1 };
	size_t room = sizeof(detection.text) - strnlen(details, DETAILS_MAX) - sizeof("...: ");

	text_format(detection.text, sizeof(detection.text), "%.*s%s: %s", (int)room, spec->text,
		    strlen(spec->text) > room ? "..." : "", details);
	listener->detected(listener->context, &detection);
}
