/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli.h"
#include "options/options.h"

/* It is a recording that adopts the buffer, turns nothing on, and ends at once. */
int command_extract(struct invocation *invocation, struct error *error)
{
	const char *instance = invocation->instance ? invocation->instance : ADOPT_TOP;

	if (options_add(&invocation->options, "adopt", instance, error) < 0 ||
	    options_add(&invocation->options, "extract", "yes", error) < 0)
		return status_of_error(error);

	invocation->ends_by_itself = true;
	return command_record(invocation, error);
}
