/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* `extract` is a recording that adopts the buffer, turns nothing on, and ends at once. */
#include <stdio.h>
#include <string.h>

#include "cli.h"
#include "link.h"
#include "options/options.h"
#include "print.h"

static json_t *ask_service(const char *socket, const char *method)
{
	return link_call(socket, false, method, json_object(), -1, IGNORE_ERROR);
}

static void name_running_sessions(const char *socket)
{
	json_auto_t *reply = ask_service(socket, "Status");
	const json_t *sessions = json_object_get(reply, "sessions");

	for (size_t i = 0; i < json_array_size(sessions); i++) {
		const json_t *session = json_array_get(sessions, i);
		const char *state = field_text(session, "state"),
			   *name = field_text(session, "name");
		bool flight = strcmp(field_text(session, "mode"), "flight") == 0;

		if (strcmp(state, "recording") == 0 || strcmp(state, "paused") == 0)
			print_line(stderr, "  `flyrec %s %s` saves those of a running session",
				   flight ? "dump" : "stop", name);
	}
}

static void name_latest_file(const char *socket)
{
	json_auto_t *reply = ask_service(socket, "ListFiles");
	const json_t *files = json_object_get(reply, "files"), *latest = NULL;

	for (size_t i = 0; i < json_array_size(files); i++) {
		const json_t *file = json_array_get(files, i);

		if (field_number(file, "events") &&
		    field_number(file, "time") >= field_number(latest, "time"))
			latest = file;
	}

	if (latest)
		print_line(stderr, "  session %s has saved its events in %s",
			   field_text(latest, "name"), field_text(latest, "file"));
}

/* With trace-cmd, `start` and `stop` leave the events in the kernel for `extract`. */
static void explain_empty_file(const struct invocation *invocation, const json_t *session)
{
	if (field_number(session, "events") || field_flag(session, "latency"))
		return;

	print_line(stderr, "flyrec: warning: the buffer was empty; a session has buffers of its "
			   "own, and `flyrec stop` saves their events");
	name_running_sessions(invocation->socket);
	name_latest_file(invocation->socket);
}

int command_extract(struct invocation *invocation, struct error *error)
{
	const char *instance = invocation->instance ? invocation->instance : ADOPT_TOP;

	if (options_add(&invocation->options, "adopt", instance, error) < 0 ||
	    options_add(&invocation->options, "extract", "yes", error) < 0)
		return status_of_error(error);

	invocation->ends_by_itself = true;
	invocation->after_result = explain_empty_file;
	return command_record(invocation, error);
}
