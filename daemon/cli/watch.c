/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <inttypes.h>

#include "cli.h"
#include "link.h"
#include "parameters.h"
#include "print.h"

static void print_happening(const json_t *happening)
{
	if (field_number(happening, "missed"))
		print_line(stderr, "flyrec: warning: %" PRIu64 " happenings were missed",
			   field_number(happening, "missed"));
	print_line(stdout, "%s %s: %s", print_time(field_number(happening, "time_ms") / 1000).text,
		   field_text(happening, "name"), field_text(happening, "text"));
}

static void follow(struct link *link, const struct invocation *invocation, struct error *error)
{
	json_t *reply;

	while (!ferror(stdout) && (reply = link_receive(link, NULL, error))) {
		const json_t *happening = json_object_get(reply, "happening");

		if (!json_is_object(happening) && !invocation->quiet)
			print_line(stderr, "Watching; Ctrl-C stops");
		else if (json_is_object(happening))
			(invocation->json ? print_json : print_happening)(happening);

		fflush(stdout);
		json_decref(reply);
	}
}

int command_watch(struct invocation *invocation, struct error *error)
{
	json_t *parameters = parameters_of_name(invocation->words[0], error);
	struct link link = { .fd = -1 };

	if (parameters && link_open(&link, invocation->socket, false, error) < 0)
		json_decref(parameters);
	else if (parameters && link_send(&link, "Watch", parameters, true, -1, error) == 0)
		follow(&link, invocation, error);

	link_close(&link, false);
	return status_of_error(error);
}
