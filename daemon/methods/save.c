/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Dump and Rotate: a file is completed, and its session keeps recording. */
#include "base/io.h"
#include "base/units.h"
#include "methods/methods.h"
#include "protocol/protocol.h"
#include "sessions/session-change.h"
#include "varlink/call.h"

static bool fits(const struct session *session, const void *flight)
{
	return session_is_active(session) &&
	       settings_is_flight(session_settings(session)) == *(const bool *)flight;
}

/* Refuses the call if there is none. */
static struct session *choose(struct call *call, bool flight)
{
	struct session *session = caller_choose(call, flight ? "dump" : "rotate",
						flight ? "flight " : "streaming ", fits, &flight);

	if (!session || fits(session, &flight))
		return session;

	call_refuse(call, REFUSAL_BAD_REQUEST, "session %s is %s", session_name(session),
		    flight ? "streaming; use `flyrec rotate`, or start it with --mode flight" :
			     "in flight mode; use `flyrec dump`");
	return NULL;
}

static void receive(void *context, const struct bus_message *message)
{
	const struct pending *pending = context;

	if (message->session == pending->sessions[0] && message->notice &&
	    message->notice->ticket >= pending->ticket)
		call_reply(pending->call, session_reply(session_describe_file(
						  message->session, message->notice->file)));
}

/* If the session ends before the file is made, its last file is the reply. */
static void resume(struct pending *pending)
{
	struct session *session = pending->sessions[0];

	if (session_is_running(session))
		pending_refuse_if_stuck(pending, session);
	else
		call_reply(pending->call, session_reply(session_describe(session)));
}

static uint64_t ask(struct call *call, struct session *session, struct error *error)
{
	const char *output = call_text(call, "output");
	const char *last = call_text(call, "last");
	struct dump_request request = { 0, output, -1, call_peer(call),
					call_flag(call, "temporary") };
	struct error cause;

	if (last && value_duration(last, 1, &request.last_ms, &cause) < 0) {
		error_usage(error, "last: %s", cause.message);
		return 0;
	}

	if (request.temporary && !output) {
		error_usage(error, "a temporary dump needs an output");
		return 0;
	}

	if (!session_requests(session)) {
		error_set(error, "session %s has not started yet", session_name(session));
		return 0;
	}

	if (output && output[0] != '/')
		request.output_dir_fd = *call_directory(call);
	if (output && (settings_check_output(output, error) < 0 ||
		       sessions_check_output(output, *call_directory(call) >= 0, error) < 0))
		return 0;
	return requests_save(session_requests(session), &request, error);
}

/* A change gives the session another recorder, and for a moment neither takes requests. */
static void ask_until_changed(struct pending *pending)
{
	struct session *session = pending->sessions[0];
	struct call *call = pending->call;
	struct error error;

	pending->ticket = ask(call, session, &error);
	if (!pending->ticket && !session_change_result(session)) {
		pending_refuse_if_stuck(pending, session);
		return;
	}

	io_close(call_directory(call));
	if (!pending->ticket) {
		call_fail(call, &error);
		return;
	}

	pending->resume = resume;
	bus_subscribe(&pending->services->runtime->bus, &pending->subscription, receive, pending);
}

static void save(struct call *call, bool flight)
{
	struct pending *pending = pending_new_for(call, choose(call, flight), ask_until_changed);

	if (!pending)
		return;

	call_set_ticking(call, true);
	ask_until_changed(pending);
}

void method_dump(struct call *call)
{
	save(call, true);
}

void method_rotate(struct call *call)
{
	save(call, false);
}
