/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli.h"
#include "link.h"
#include "options/options.h"
#include "parameters.h"
#include "print.h"
#include "sudo.h"

int command_stop(struct invocation *invocation, struct error *error)
{
	json_t *parameters = parameters_of_name(invocation->words[0], error);
	json_auto_t *reply = NULL;
	json_t *sessions;
	int status = STATUS_DONE;

	if ((invocation->all && json_object_set_new(parameters, "all", json_true()) < 0) ||
	    (invocation->discard && json_object_set_new(parameters, "discard", json_true()) < 0))
		json_decref(parameters);
	else
		reply = link_call(invocation->socket, false, "Stop", parameters, -1, error);
	if (!reply)
		return status_of_error(error);

	sessions = json_object_get(reply, "sessions");
	for (size_t i = 0; i < json_array_size(sessions); i++) {
		json_t *session = json_array_get(sessions, i);
		int own;

		if (options_last(&invocation->options, "strict"))
			json_object_set_new(session, "strict", json_true());
		sudo_give_file(field_text(session, "file"));
		print_warnings(session, 0);
		own = print_result(session, invocation->json || invocation->quiet ? NULL : stdout);
		if (!invocation->json && !invocation->quiet)
			print_how_to_explain(session);
		if (own != STATUS_DONE && status != STATUS_FAILED)
			status = own;
	}

	if (invocation->json)
		print_json(invocation->all ? reply : json_array_get(sessions, 0));
	return status;
}
