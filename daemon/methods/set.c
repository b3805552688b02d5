/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Set: changes a session's options while it records, and replies once all or none have changed. */
#include "methods/methods.h"
#include "options/change.h"
#include "sessions/session-change.h"
#include "varlink/call.h"

static bool is_active(const struct session *session, UNUSED const void *context)
{
	return session_is_active(session);
}

static void resume(struct pending *pending)
{
	struct session *session = pending->sessions[0];
	const struct error *result = session_change_result(session);

	if (!result)
		pending_refuse_if_stuck(pending, session);
	else if (error_is_set(result))
		call_fail(pending->call, result);
	else if (!pending_awaits_storing(pending, session))
		call_reply(pending->call, session_reply(session_describe(session)));
}

static int ask(struct session *session, const struct strlist *change, struct error *error)
{
	CLEANUP(strlist_clear) struct strlist options = { 0 };
	CLEANUP(buffer_clear) struct buffer text = { 0 };

	buffer_add_text(&text, "set");
	for (size_t i = 0; i < change->count; i++)
		buffer_printf(&text, "%c%s", i % 2 ? '=' : ' ', change->items[i]);

	if (change_merge(&session_spec(session)->options, session_settings(session), change,
			 &options, error) < 0)
		return -1;
	return session_change(
		session, &(struct change_request){ &options, buffer_text(&text), false }, error);
}

void method_set(struct call *call)
{
	struct session *session = caller_choose(call, "change", "", is_active, NULL);
	struct pending *pending = pending_new_for(call, session, resume);
	struct error error;

	if (!pending)
		return;

	if (ask(session, &call_request(call)->options, &error) < 0)
		call_fail(call, &error);
	else
		call_set_ticking(call, true);
}
