/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* set, pause, resume and reload: one call each, with nothing to show but its result. */
#include "cli.h"
#include "link.h"
#include "parameters.h"
#include "print.h"

static int steer(const struct invocation *invocation, const char *method, struct error *error)
{
	json_t *parameters =
		parameters_for_change(invocation->words[0], &invocation->options, error);
	json_auto_t *reply = link_call(invocation->socket, false, method, parameters, -1, error);
	const json_t *session = json_object_get(reply, "session");

	if (!reply)
		return status_of_error(error);

	if (invocation->json)
		print_json(session ? session : reply);
	else if (session && !invocation->quiet)
		print_line(stdout, "Session %s is %s", field_text(session, "name"),
			   field_text(session, "state"));
	return STATUS_DONE;
}

int command_set(struct invocation *invocation, struct error *error)
{
	return steer(invocation, "Set", error);
}

int command_pause(struct invocation *invocation, struct error *error)
{
	return steer(invocation, "Pause", error);
}

int command_resume(struct invocation *invocation, struct error *error)
{
	return steer(invocation, "Resume", error);
}

int command_reload(struct invocation *invocation, struct error *error)
{
	return steer(invocation, "Reload", error);
}
