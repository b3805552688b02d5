/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Start, Record and Attach. */
#include "base/thread.h"
#include "methods/methods.h"
#include "protocol/protocol.h"
#include "sessions/handover.h"
#include "varlink/call.h"

/* Returns true when the session has begun to record. Otherwise the call may have ended. */
static bool await_beginning(struct pending *pending)
{
	struct session *session = pending->sessions[0];
	struct status status;

	if (session_has_begun(session))
		return true;

	if (!session_is_running(session)) {
		status = progress_get(session_progress(session));
		if (!session_is_wanted(session))
			session_collect(session);
		call_fail(pending->call, &status.error);
	} else if (pending_refuse_if_stuck(pending, session)) {
		session_stop(session, END_STOPPED);
	}
	return false;
}

static void resume_start(struct pending *pending)
{
	if (await_beginning(pending) && !pending_awaits_storing(pending, pending->sessions[0]))
		call_reply(pending->call, session_reply(session_describe(pending->sessions[0])));
}

static void await_end(struct pending *pending)
{
	struct session *session = pending->sessions[0];
	struct call *call = pending->call;

	if (!session_is_running(session)) {
		session_collect(session);
		call_reply(call, session_reply(session_describe_result(session)));
	} else if (handover_is_done(pending->services->sessions)) {
		call_refuse(call, REFUSAL_HANDED_OVER,
			    "flyrecd is being restarted; the next one completes the file");
	} else if (!session_is_active(session)) {
		if (!pending->since)
			pending->since = monotonic_ms();
		call_set_ticking(call, true);
		pending_refuse_if_stuck(pending, session);
	} else if (!call_flag(call, "progress")) {
		call_set_ticking(call, false);
	} else if (!call_unsent_bytes(call)) {
		call_reply_more(call, session_reply(session_describe(session)));
	}
}

static void resume_record(struct pending *pending)
{
	if (call_has_hung_up(pending->call))
		session_stop(pending->sessions[0], END_STOPPED);

	if (!pending->told_start) {
		if (!await_beginning(pending))
			return;
		pending->told_start = true;
		pending->since = 0;
		call_reply_more(pending->call,
				session_reply(session_describe(pending->sessions[0])));
	}
	await_end(pending);
}

static void start(struct call *call, enum session_origin origin,
		  void (*resume)(struct pending *pending))
{
	const char *name = call_text(call, "name");
	const struct session_request request = {
		.name = name ? name : DEFAULT_SESSION,
		.origin = origin,
		.options = &call_request(call)->options,
		.owner = call_peer(call),
		.client_pid = origin == ORIGIN_RECORD ? call_peer_pid(call) : 0,
		.output_dir_fd = *call_directory(call) < 0 ? NULL : call_directory(call),
	};
	struct pending *pending = pending_new(call, resume);
	struct session *session;
	struct error error;

	if (!pending)
		return;

	session = wanted_start(pending->services->wanted, &request, &error);
	if (session && pending_hold(pending, session, &error) == 0) {
		call_set_ticking(call, true);
		return;
	}

	if (session)
		session_stop(session, END_STOPPED);
	call_fail(call, &error);
}

void method_start(struct call *call)
{
	start(call, ORIGIN_START, resume_start);
}

void method_record(struct call *call)
{
	start(call, ORIGIN_RECORD, resume_record);
}

static void resume_attach(struct pending *pending)
{
	if (call_has_hung_up(pending->call))
		session_stop(pending->sessions[0], END_STOPPED);
	await_end(pending);
}

void method_attach(struct call *call)
{
	const struct services *services = call_context(call);
	struct session *session = sessions_find(services->sessions, call_text(call, "name"));
	struct pending *pending;

	if (!session || !session_attach(session, call_peer(call)->uid, call_peer_pid(call))) {
		call_refuse(call, REFUSAL_NO_SESSION, "no session '%.64s' waits for this client",
			    call_text(call, "name"));
		return;
	}

	pending = pending_new_for(call, session, resume_attach);
	if (!pending) {
		session_stop(session, END_STOPPED);
		return;
	}

	pending->since = 0;
	call_set_ticking(call, true);
	resume_attach(pending);
}
