/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <inttypes.h>
#include <string.h>

#include "cli.h"
#include "link.h"
#include "parameters.h"
#include "print.h"

static void print_file(const json_t *file)
{
	const char *trigger = field_text(file, "trigger");

	print_line(stdout, "%s %10s %10" PRIu64 " events  %s  (%s%s%s%s)",
		   print_time(field_number(file, "time")).text,
		   units_size(field_number(file, "bytes")).text, field_number(file, "events"),
		   field_text(file, "file"), field_text(file, "reason"), *trigger ? ": " : "",
		   trigger, field_flag(file, "awaits_hook") ? "; awaits its hook" : "");
}

int command_list(struct invocation *invocation, struct error *error)
{
	bool of_files = strcmp(invocation->words[0], "files") == 0;
	json_t *parameters = parameters_of_texts("kind", of_files ? NULL : invocation->words[0],
						 "glob", invocation->words[1], error);
	const char *method = of_files ? "ListFiles" : "List";
	json_auto_t *reply = link_call(invocation->socket, true, method, parameters, -1, error);
	const json_t *items = json_object_get(reply, of_files ? "files" : "items");

	if (!reply)
		return status_of_error(error);

	if (invocation->json)
		print_json(reply);
	for (size_t i = 0; i < json_array_size(items) && !invocation->json; i++) {
		if (of_files)
			print_file(json_array_get(items, i));
		else
			print_line(stdout, "%s", json_string_value(json_array_get(items, i)));
	}

	return STATUS_DONE;
}
