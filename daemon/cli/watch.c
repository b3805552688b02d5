/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <inttypes.h>

#include "base/thread.h"
#include "cli.h"
#include "link.h"
#include "parameters.h"
#include "print.h"

static void print_notice(const json_t *notice)
{
	uint64_t missed = field_number(notice, "missed");

	if (missed)
		print_line(stderr, "flyrec: warning: %" PRIu64 " notice%s missed", missed,
			   missed == 1 ? " was" : "s were");
	print_line(stdout, "%s %s: %s", print_time(field_number(notice, "time_ms") / 1000).text,
		   field_text(notice, "name"), field_text(notice, "text"));
}

static void follow(struct link *link, const struct invocation *invocation, struct error *error)
{
	json_t *reply;

	while (!ferror(stdout) && (reply = link_receive(link, NULL, error))) {
		const json_t *notice = json_object_get(reply, "happening");

		if (json_is_object(notice) && invocation->json)
			print_json(notice);
		else if (json_is_object(notice))
			print_notice(notice);
		else if (!invocation->quiet)
			print_line(stderr, "Watching; Ctrl-C stops");
		fflush(stdout);
		json_decref(reply);
	}
}

static void watch(struct link *link, const struct invocation *invocation, struct error *error)
{
	json_t *parameters = parameters_of_name(invocation->words[0], error);

	if (parameters && link_open(link, invocation->socket, false, error) < 0)
		json_decref(parameters);
	else if (parameters && link_send(link, "Watch", parameters, true, -1, error) == 0)
		follow(link, invocation, error);
	link_close(link, false);
}

int command_watch(struct invocation *invocation, struct error *error)
{
	struct link link = { .fd = -1 };
	uint64_t deadline = 0;

	watch(&link, invocation, error);
	while (link_should_retry(&link, error, &deadline)) {
		*error = (struct error){ 0 };
		sleep_ms(RECONNECT_INTERVAL_MS);
		watch(&link, invocation, error);
	}
	return status_of_error(error);
}
