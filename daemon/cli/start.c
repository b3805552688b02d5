/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "base/io.h"
#include "cli.h"
#include "link.h"
#include "options/options.h"
#include "parameters.h"
#include "print.h"

int command_start(struct invocation *invocation, struct error *error)
{
	const char *name = invocation->word_count ? invocation->words[0] : invocation->session;
	const char *output = options_last(&invocation->options, "output");
	json_t *parameters = NULL, *session;
	json_auto_t *reply = NULL;
	int dir_fd = -1;

	if (invocation->word_count && invocation->session)
		error_usage(error, "the session is named twice");
	else if (output && strcmp(output, "-") == 0)
		error_usage(error, "only `flyrec record` can write to standard output");
	else if (options_last(&invocation->options, "proc-map"))
		error_usage(error, "only `flyrec record` can save mappings with --proc-map");
	else
		parameters = parameters_for_session(name ? name : DEFAULT_SESSION,
						    &invocation->options, &dir_fd, error);

	reply = link_call(invocation->socket, false, "Start", parameters, dir_fd, error);
	io_close(&dir_fd);
	if (!reply)
		return status_of_error(error);

	session = json_object_get(reply, "session");
	print_warnings(session, 0);
	if (invocation->json)
		print_json(session);
	else if (!invocation->quiet)
		print_start(session, stdout, "");

	return STATUS_DONE;
}
