/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/app-firing.h"

#include <inttypes.h>
#include <string.h>

#define VOUCHED ") took "
#define UNVOUCHED ") reported "

struct formatted app_firing_describe(const struct app_firing *firing, const char *text)
{
	uint64_t us = firing->took_ns / 1000;
	char length[48] = ")";

	if (us)
		text_format(length, sizeof(length), "%s%" PRIu64 ".%03" PRIu64 " ms",
			    firing->is_vouched ? VOUCHED : UNVOUCHED, us / 1000, us % 1000);
	return text_printf("app: pid %" PRIu32 " (uid %" PRIu32 "%s: %s", firing->pid, firing->uid,
			   length, text);
}

/* Moves *@at past @label and the number after it, if they come next. */
static bool take_number(const char **at, const char *label, uint64_t *number)
{
	char *end;

	if (!text_starts_with(*at, label))
		return false;

	*number = strtoull(*at + strlen(label), &end, 10);
	*at = end;
	return true;
}

bool app_firing_parse(const char *trigger, struct app_firing *firing)
{
	uint64_t pid, uid, ms = 0, us = 0;
	bool is_vouched;

	if (!take_number(&trigger, "app: pid ", &pid) || !take_number(&trigger, " (uid ", &uid))
		return false;

	is_vouched = take_number(&trigger, VOUCHED, &ms);
	if (is_vouched || take_number(&trigger, UNVOUCHED, &ms))
		take_number(&trigger, ".", &us);
	*firing = (struct app_firing){ (uint32_t)pid, (uint32_t)uid, (ms * 1000 + us) * 1000,
				       is_vouched };
	return true;
}

bool app_firing_is_by(const char *trigger, uint32_t uid)
{
	struct app_firing firing;

	return app_firing_parse(trigger, &firing) && firing.uid == uid;
}
