/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/text.h"
#include "cli.h"
#include "link.h"
#include "parameters.h"
#include "print.h"

int command_mark(struct invocation *invocation, struct error *error)
{
	json_t *parameters = NULL, *reply = NULL;
	struct buffer text = { 0 };

	for (int i = 0; i < invocation->word_count; i++) {
		buffer_add_text(&text, i ? " " : "");
		text_escape(invocation->words[i], &text);
	}

	if (text.failed)
		error_no_memory(error);
	else
		parameters = parameters_of_texts("text", buffer_text(&text), "name",
						 invocation->session, error);
	buffer_clear(&text);

	if (parameters)
		reply = link_call(invocation->socket, false, "Mark", parameters, -1, error);
	if (!reply)
		return status_of_error(error);

	if (invocation->json)
		print_json(reply);
	json_decref(reply);
	return STATUS_DONE;
}
