/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "link.h"
#include "parameters.h"
#include "print.h"

int command_list(struct invocation *invocation, struct error *error)
{
	json_t *parameters = parameters_of_texts("kind", invocation->words[0], "glob",
						 invocation->words[1], error);
	json_t *reply = parameters ?
				link_call(invocation->socket, true, "List", parameters, -1, error) :
				NULL;
	const json_t *items = json_object_get(reply, "items");

	if (!reply)
		return status_of_error(error);

	if (invocation->json)
		print_json(reply);
	for (size_t i = 0; i < json_array_size(items) && !invocation->json; i++)
		print_line(stdout, "%s", json_string_value(json_array_get(items, i)));

	json_decref(reply);
	return STATUS_DONE;
}
