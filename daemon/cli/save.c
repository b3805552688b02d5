/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* dump and rotate. */
#include <string.h>

#include "base/io.h"
#include "base/jsonx.h"
#include "base/text.h"
#include "cli.h"
#include "link.h"
#include "options/options.h"
#include "parameters.h"
#include "print.h"
#include "sudo.h"

static int save(const struct invocation *invocation, const char *method, struct error *error)
{
	const char *output = options_last(&invocation->options, "output");
	json_t *parameters = NULL, *file;
	json_auto_t *reply = NULL;
	int dir_fd = -1, status;

	if (output && strcmp(output, "-") == 0)
		error_usage(error, "only `flyrec record` can write to standard output");
	else if (!output || (dir_fd = parameters_open_directory(output, error)) >= 0)
		parameters = parameters_of_texts("name", invocation->words[0], "output",
						 output ? path_name(output) : NULL, error);
	if (parameters && invocation->last &&
	    json_object_set_new(parameters, "last", jsonx_text(invocation->last)) < 0) {
		json_decref(parameters);
		parameters = NULL;
		error_no_memory(error);
	}

	reply = link_call(invocation->socket, false, method, parameters, dir_fd, error);
	io_close(&dir_fd);
	if (!reply)
		return status_of_error(error);

	file = json_object_get(reply, "session");
	sudo_give_file(field_text(file, "file"));
	print_warnings(file, 0);
	status = print_file_result(file, invocation->json || invocation->quiet ? NULL : stdout);
	if (invocation->json)
		print_json(file);
	else if (!invocation->quiet && strcmp(method, "Dump") == 0)
		print_how_to_explain(file);

	return status;
}

int command_dump(struct invocation *invocation, struct error *error)
{
	return save(invocation, "Dump", error);
}

int command_rotate(struct invocation *invocation, struct error *error)
{
	return save(invocation, "Rotate", error);
}
