/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "base/jsonx.h"
#include "methods.h"
#include "protocol.h"
#include "sessions.h"

void method_mark(struct call *call)
{
	const char *name = request_text(&call->request, "name");
	const char *text = request_text(&call->request, "text");
	struct session *session = NULL;
	struct error error = { 0 };
	json_t *marked = json_array();
	bool any = false;

	/* One that fails does not keep the marker from the others. */
	while ((session = sessions_next(call->daemon->sessions, session)) && !error.usage) {
		if (session->state != STATE_RECORDING || (name && strcmp(name, session->name) != 0))
			continue;

		any = true;
		if (recorder_mark(session->recorder, text, &error) == 0)
			marked = jsonx_append(marked, json_string(session->name));
	}

	if (!any && name)
		call_refuse(call, REFUSAL_NO_SESSION, "no session '%.64s' is recording", name);
	else if (!any)
		call_refuse(call, REFUSAL_NO_SESSION, "no session is recording");
	else if (error_is_set(&error))
		call_fail(call, &error);
	else
		call_reply(call, json_pack("{s:O}", "sessions", marked));

	json_decref(marked);
}
