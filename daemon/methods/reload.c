/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reload: replies once the sessions follow the new configuration, or with all of its mistakes. */
#include "methods/methods.h"
#include "protocol/protocol.h"
#include "varlink/call.h"

static bool is_unsettled(const struct session *session)
{
	return session_is_active(session) &&
	       (!session_has_begun(session) || !session_change_result(session));
}

/* The kernel can still refuse what no check could try, such as a probe's filter. */
static void await_sessions(struct pending *pending)
{
	struct error error = { 0 };

	for (size_t i = 0; i < pending->session_count; i++) {
		struct session *session = pending->sessions[i];
		const struct error *failure = session_change_result(session);
		struct status status;

		if (is_unsettled(session)) {
			pending_refuse_if_stuck(pending, session);
			return;
		}

		session_get_status(session, &status);
		if (!session_has_begun(session))
			failure = &status.error;
		if (failure && error_is_set(failure))
			error_add_line(&error, "the configuration is in force, but not for %s: %s",
				       session_name(session), failure->message);
	}

	if (error_is_set(&error))
		call_fail(pending->call, &error);
	else
		call_reply(pending->call, json_object());
}

static void resume(struct pending *pending)
{
	const struct error *result = reload_result(pending->services->reload, pending->ticket);
	struct session *session = NULL;

	if (!result)
		return;
	if (error_is_set(result)) {
		call_fail(pending->call, result);
		return;
	}

	while ((session = sessions_next(pending->services->sessions, session)))
		if (session_origin(session) == ORIGIN_CONFIGURATION && is_unsettled(session))
			pending_hold(pending, session, IGNORE_ERROR);

	pending->resume = await_sessions;
	call_set_ticking(pending->call, true);
	await_sessions(pending);
}

void method_reload(struct call *call)
{
	const struct services *services = call_context(call);
	struct pending *pending = NULL;

	if (credentials_are_restricted(call_peer(call)))
		call_refuse(call, REFUSAL_DENIED, "only root may reload the configuration");
	else if (!services->reload)
		call_refuse(call, REFUSAL_BAD_REQUEST, "a private daemon has no configuration");
	else
		pending = pending_new(call, resume);

	if (pending) {
		pending->ticket = reload_request(services->reload);
		resume(pending);
	}
}
