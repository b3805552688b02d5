/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "methods/methods.h"
#include "protocol/protocol.h"
#include "sessions/sessions.h"
#include "varlink/connection.h"
#include "varlink/peer.h"

static json_t *session_reply(struct session *session)
{
	return json_pack("{s:o}", "session", session_describe(session));
}

/* Returns true when the session has begun to record, and the call is still pending. */
static bool await_beginning(struct call *call)
{
	struct session *session = call->sessions[0];
	struct error error;

	if (session->began)
		return true;

	if (!session_is_running(session)) {
		error = progress_hold(session->progress)->error;
		progress_release(session->progress);
		session->collected = true;
		call_fail(call, &error);
	} else if (session_is_stuck(session, call->waiting_since, &error)) {
		session_stop(session, END_STOPPED);
		call_refuse(call, REFUSAL_TIMED_OUT, "%s", error.message);
	}

	return false;
}

static void resume_start(struct call *call)
{
	if (await_beginning(call))
		call_reply(call, session_reply(call->sessions[0]));
}

/* A `record` asked for one file, and in flight mode that is its first dump. */
static json_t *describe_result(struct session *session)
{
	static const char *const of_file[] = { "file",	     "bytes",	"events", "lost",
					       "lost_exact", "trigger", "cpus" };
	json_t *result = session_describe(session);

	for (size_t i = 0; i < ARRAY_SIZE(of_file) && session->first_dump; i++)
		json_object_set(result, of_file[i],
				json_object_get(session->first_dump, of_file[i]));
	return result;
}

static void await_end(struct call *call)
{
	struct session *session = call->sessions[0];
	bool wants_progress = request_flag(&call->request, "progress");
	struct error error;

	if (!session_is_running(session)) {
		session->collected = true;
		call_reply(call, json_pack("{s:o}", "session", describe_result(session)));
	} else if (!session_is_active(session)) {
		if (!call->waiting_since)
			call->waiting_since = monotonic_ms();
		call_start_ticking(call);
		if (session_is_stuck(session, call->waiting_since, &error))
			call_refuse(call, REFUSAL_TIMED_OUT, "%s", error.message);
	} else if (!wants_progress) {
		event_del(call->tick);
	} else if (!client_is_behind(call->client)) {
		call_reply_and_go_on(call, session_reply(session));
	}
}

static void resume_record(struct call *call)
{
	if (call->hung_up)
		session_stop(call->sessions[0], END_STOPPED);

	if (!call->told_start) {
		if (!await_beginning(call))
			return;

		call->told_start = true;
		call->waiting_since = 0;
		call_reply_and_go_on(call, session_reply(call->sessions[0]));
	}

	await_end(call);
}

static void start(struct call *call, enum session_origin origin, void (*resume)(struct call *call))
{
	const char *name = request_text(&call->request, "name");
	struct session_request request = {
		.name = name ? name : DEFAULT_SESSION,
		.origin = origin,
		.options = &call->request.options,
		.owner = call->peer,
		.client_pid = origin == ORIGIN_RECORD ? peer_pid(call->client->fd) : 0,
		.output_dir_fd = *call->received_fd < 0 ? NULL : call->received_fd,
	};
	struct error error = { 0 };
	struct session *session = sessions_start(call->daemon->sessions, &request, &error);

	if (!session || call_hold(call, session, &error) < 0) {
		if (session)
			session_stop(session, END_STOPPED);
		call_fail(call, &error);
		return;
	}

	call->resume = resume;
	call->waiting_since = monotonic_ms();
	call_start_ticking(call);
}

void method_start(struct call *call)
{
	start(call, ORIGIN_START, resume_start);
}

void method_record(struct call *call)
{
	if (call->request.more)
		start(call, ORIGIN_RECORD, resume_record);
	else
		call_refuse(call, REFUSAL_BAD_REQUEST, "Record must be called with \"more\"");
}
