/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/text.h"
#include "cli.h"
#include "link.h"
#include "parameters.h"
#include "print.h"

int command_mark(struct invocation *invocation, struct error *error)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };
	json_auto_t *reply = NULL;
	json_t *parameters;

	for (int i = 0; i < invocation->word_count; i++) {
		buffer_add_text(&text, i ? " " : "");
		text_escape(invocation->words[i], &text);
	}
	if (text.failed) {
		error_no_memory(error);
		return STATUS_FAILED;
	}

	parameters =
		parameters_of_texts("text", buffer_text(&text), "name", invocation->session, error);

	/* A script's markers share its pid, so that a viewer can pair them. */
	if (parameters && json_object_set_new(parameters, "parent", json_true()) < 0) {
		json_decref(parameters);
		error_no_memory(error);
		return STATUS_FAILED;
	}

	reply = link_call(invocation->socket, false, "Mark", parameters, -1, error);
	if (!reply)
		return status_of_error(error);

	if (invocation->json)
		print_json(reply);
	return STATUS_DONE;
}
