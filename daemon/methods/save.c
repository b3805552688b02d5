/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Dump and Rotate: a file is completed, and its session goes on. */
#include "base/io.h"
#include "methods/methods.h"
#include "protocol/protocol.h"
#include "sessions/messages.h"
#include "sessions/sessions.h"

static bool fits(const struct call *call, const struct session *session)
{
	return session_is_active(session) &&
	       settings_is_flight(&session->settings) == (call->request.method == METHOD_DUMP);
}

static struct session *find_the_only_one(struct call *call, const char *verb, struct error *error)
{
	struct session *session = NULL, *found = NULL;
	size_t count = 0;

	error_usage(error, "name the session to %s:", verb);
	while ((session = sessions_next(call->daemon->sessions, session))) {
		if (fits(call, session) && call_may_steer(call, session)) {
			error_append(error, "%s %s", count++ ? "," : "", session->name);
			found = session;
		}
	}

	if (count > 1)
		call_fail(call, error);
	else if (!count)
		call_refuse(call, REFUSAL_NO_SESSION, "you have no %s session to %s",
			    call->request.method == METHOD_DUMP ? "flight" : "streaming", verb);
	return count == 1 ? found : NULL;
}

/* Refuses the call if there is none. */
static struct session *choose(struct call *call, const char *verb)
{
	const char *name = request_text(&call->request, "name");
	struct session *session = name ? sessions_find(call->daemon->sessions, name) : NULL;
	struct error error = { 0 };

	if (!name)
		return find_the_only_one(call, verb, &error);

	if (!session || !session_is_active(session))
		call_refuse(call, REFUSAL_NO_SESSION, "no session '%.64s' is recording", name);
	else if (!call_may_steer(call, session))
		call_refuse(call, REFUSAL_DENIED, "session %s is another user's", name);
	else if (!fits(call, session))
		call_refuse(
			call, REFUSAL_BAD_REQUEST, "session %s is %s", name,
			settings_is_flight(&session->settings) ?
				"in flight mode; use `flyrec dump`" :
				"streaming; use `flyrec rotate`, or start it with --mode flight");
	else
		return session;
	return NULL;
}

static void hear(struct call *call, const struct happening *happening)
{
	if (happening->session == call->sessions[0] && happening->notice &&
	    happening->notice->ticket >= call->ticket)
		call_reply(call, json_pack("{s:o}", "session",
					   session_describe_file(happening->session,
								 happening->notice->file)));
}

/* A session that ends first answers with its last file. */
static void resume(struct call *call)
{
	struct session *session = call->sessions[0];
	struct error error;

	if (!session_is_running(session))
		call_reply(call, json_pack("{s:o}", "session", session_describe(session)));
	else if (session_is_stuck(session, call->waiting_since, &error))
		call_refuse(call, REFUSAL_TIMED_OUT, "%s", error.message);
}

static uint64_t ask(struct call *call, struct session *session, struct error *error)
{
	const char *output = request_text(&call->request, "output");
	struct dump_request request = { output, -1, call->peer };

	if (!session->recorder) {
		error_set(error, "session %s has not started yet", session->name);
		return 0;
	}
	if (call->request.method == METHOD_ROTATE)
		return recorder_rotate(session->recorder, error);
	if (!output)
		return recorder_dump(session->recorder, NULL, error);

	if (output[0] != '/')
		request.output_dir_fd = *call->received_fd;
	if (settings_check_output(output, error) < 0 ||
	    sessions_check_output(output, *call->received_fd >= 0, error) < 0)
		return 0;
	return recorder_dump(session->recorder, &request, error);
}

static void save(struct call *call, const char *verb)
{
	struct session *session = choose(call, verb);
	struct error error = { 0 };

	if (!session)
		return;

	call->ticket = call_hold(call, session, &error) == 0 ? ask(call, session, &error) : 0;
	io_close(call->received_fd);
	if (!call->ticket) {
		call_fail(call, &error);
		return;
	}

	call->hear = hear;
	call->resume = resume;
	call->waiting_since = monotonic_ms();
	call_start_ticking(call);
}

void method_dump(struct call *call)
{
	save(call, "dump");
}

void method_rotate(struct call *call)
{
	save(call, "rotate");
}
