/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/mistakes.h"

#include "base/text.h"

void mistakes_add(struct mistakes *mistakes, const char *format, ...)
{
	/* One byte longer than an error's message, so that truncation is noticed and marked. */
	char text[sizeof(mistakes->all.message) + 1];

	if (mistakes->fatal)
		return;

	TEXT_FROM_ARGUMENTS(text, format);
	error_add_line(&mistakes->all, "%s", text);
	mistakes->all.usage = true;
}

void mistakes_note(struct mistakes *mistakes, int result, const struct error *error)
{
	if (result < 0)
		mistakes_add_at(mistakes, "", error);
}

void mistakes_add_at(struct mistakes *mistakes, const char *place, const struct error *cause)
{
	if (mistakes->fatal)
		return;

	mistakes->fatal = !cause->usage;
	if (mistakes->fatal)
		mistakes->all = (struct error){ .code = cause->code };
	mistakes->all.usage = cause->usage;
	error_add_lines(&mistakes->all, place, cause->message);
}

int mistakes_report(const struct mistakes *mistakes, struct error *error)
{
	if (!error_is_set(&mistakes->all))
		return 0;

	*error = mistakes->all;
	return -1;
}
