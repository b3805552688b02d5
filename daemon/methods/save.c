/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Dump and Rotate: a file is completed, and its session goes on. */
#include "base/io.h"
#include "methods/methods.h"
#include "protocol/protocol.h"
#include "varlink/call.h"

static bool fits(const struct session *session, bool flight)
{
	return session_is_active(session) &&
	       settings_is_flight(session_settings(session)) == flight;
}

static struct session *find_the_only_one(struct call *call, struct sessions *sessions, bool flight)
{
	const char *verb = flight ? "dump" : "rotate";
	struct session *session = NULL, *found = NULL;
	struct error error;
	size_t count = 0;

	error_usage(&error, "name the session to %s:", verb);
	while ((session = sessions_next(sessions, session))) {
		if (fits(session, flight) && caller_may_steer(call, session)) {
			error_append(&error, "%s %s", count++ ? "," : "", session_name(session));
			found = session;
		}
	}

	if (count > 1)
		call_fail(call, &error);
	else if (!count)
		call_refuse(call, REFUSAL_NO_SESSION, "you have no %s session to %s",
			    flight ? "flight" : "streaming", verb);
	return count == 1 ? found : NULL;
}

/* Returns the session to dump or rotate, or refuses the call and returns NULL. */
static struct session *choose(struct call *call, bool flight)
{
	const struct services *services = call_context(call);
	const char *name = call_text(call, "name");
	struct session *session = name ? sessions_find(services->sessions, name) : NULL;

	if (!name)
		return find_the_only_one(call, services->sessions, flight);

	if (!session || !session_is_active(session))
		call_refuse(call, REFUSAL_NO_SESSION, "no session '%.64s' is recording", name);
	else if (!caller_may_steer(call, session))
		call_refuse(call, REFUSAL_DENIED, "session %s is another user's", name);
	else if (!fits(session, flight))
		call_refuse(
			call, REFUSAL_BAD_REQUEST, "session %s is %s", name,
			flight ? "streaming; use `flyrec rotate`, or start it with --mode flight" :
				 "in flight mode; use `flyrec dump`");
	else
		return session;
	return NULL;
}

static void receive(void *context, const struct bus_message *message)
{
	const struct pending *pending = context;

	if (message->session == pending->sessions[0] && message->notice &&
	    message->notice->ticket >= pending->ticket)
		call_reply(pending->call, json_pack("{s:o}", "session",
						    session_describe_file(message->session,
									  message->notice->file)));
}

/* If the session ends before the file is made, its last file is the reply. */
static void resume(struct pending *pending)
{
	struct session *session = pending->sessions[0];

	if (session_is_running(session))
		pending_refuse_if_stuck(pending, session);
	else
		call_reply(pending->call, json_pack("{s:o}", "session", session_describe(session)));
}

static uint64_t ask(struct call *call, struct session *session, struct error *error)
{
	const char *output = call_text(call, "output");
	struct dump_request request = { output, -1, call_peer(call) };

	if (!session_requests(session)) {
		error_set(error, "session %s has not started yet", session_name(session));
		return 0;
	}

	if (output && output[0] != '/')
		request.output_dir_fd = *call_directory(call);
	if (output && (settings_check_output(output, error) < 0 ||
		       sessions_check_output(output, *call_directory(call) >= 0, error) < 0))
		return 0;
	return requests_save(session_requests(session), output ? &request : NULL, error);
}

static void save(struct call *call, bool flight)
{
	struct session *session = choose(call, flight);
	struct pending *pending = session ? pending_new(call, resume) : NULL;
	struct error error;

	if (!pending)
		return;

	if (pending_hold(pending, session, &error) == 0)
		pending->ticket = ask(call, session, &error);
	io_close(call_directory(call));
	if (!pending->ticket) {
		call_fail(call, &error);
		return;
	}

	bus_subscribe(pending->services->bus, &pending->subscription, receive, pending);
	call_set_ticking(call, true);
}

void method_dump(struct call *call)
{
	save(call, true);
}

void method_rotate(struct call *call)
{
	save(call, false);
}
