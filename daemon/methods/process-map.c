/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* AddProcessMap: a client gives its session the mappings of a process, for its files. */
#include "methods/methods.h"
#include "protocol/protocol.h"
#include "varlink/call.h"

/* A session can end at any moment, and a map that comes too late for it is no mistake. */
void method_add_process_map(struct call *call)
{
	const struct services *services = call_context(call);
	struct session *session = sessions_find(services->sessions, call_text(call, "name"));
	bool in_time = session && session_is_recording(session);
	struct error error;

	if (session && !caller_may_steer(call, session))
		call_refuse(call, REFUSAL_DENIED, "session %s is another user's",
			    session_name(session));
	else if (in_time && requests_add_process_map(session_requests(session),
						     call_text(call, "map"), &error) < 0)
		call_fail(call, &error);
	else
		call_reply(call, json_pack("{s:b}", "added", in_time));
}
