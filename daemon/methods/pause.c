/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Pause and Resume: turn a session's tracing off and on, and reply once it is so. */
#include "methods/methods.h"
#include "protocol/protocol.h"
#include "sessions/session-change.h"
#include "varlink/call.h"

static void reply_once_stored(struct pending *pending)
{
	struct session *session = pending->sessions[0];

	if (!pending_awaits_storing(pending, session))
		call_reply(pending->call, session_reply(session_describe(session)));
}

static void conclude(struct pending *pending)
{
	wanted_note_pause(pending->services->wanted, pending->sessions[0], pending->pauses);
	pending->resume = reply_once_stored;
	call_set_ticking(pending->call, true);
	reply_once_stored(pending);
}

static bool is_recording(const struct session *session, UNUSED const void *context)
{
	return session_is_active(session) && session_is_recording(session);
}

/* Repeats the request each time, since a change gives the session another recorder. */
static void resume(struct pending *pending)
{
	struct session *session = pending->sessions[0];
	struct status status = progress_get(session_progress(session));
	struct error error;

	if (!session_is_active(session))
		call_refuse(pending->call, REFUSAL_NO_SESSION, "session %s has ended",
			    session_name(session));
	else if (!session_is_recording(session))
		call_refuse(pending->call, REFUSAL_FAILED, "session %s has not started yet",
			    session_name(session));
	else if (status.state == (pending->pauses ? STATE_PAUSED : STATE_RECORDING))
		conclude(pending);
	else if (session_change_result(session) &&
		 requests_pause(session_requests(session), pending->pauses, &error) < 0)
		call_fail(pending->call, &error);
}

static void set_paused(struct call *call, bool paused)
{
	struct session *session =
		caller_choose(call, paused ? "pause" : "resume", "", is_recording, NULL);
	struct pending *pending = pending_new_for(call, session, resume);

	if (!pending)
		return;

	pending->pauses = paused;
	resume(pending);
}

void method_pause(struct call *call)
{
	set_paused(call, true);
}

void method_resume(struct call *call)
{
	set_paused(call, false);
}
