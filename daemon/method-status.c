/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "base/jsonx.h"
#include "methods.h"
#include "protocol.h"
#include "sessions.h"

static json_t *list_configured(const struct config *config)
{
	json_t *names = json_array();

	for (size_t i = 0; i < config->session_count; i++)
		names = jsonx_append(names, json_string(config->sessions[i].name));
	return names;
}

void method_status(struct call *call)
{
	const char *name = request_text(&call->request, "name");
	struct session *session = NULL;
	json_t *found;

	if (name && !sessions_find(call->daemon->sessions, name)) {
		call_refuse(call, REFUSAL_NO_SESSION, "there is no session '%.64s'", name);
		return;
	}

	found = json_array();
	while ((session = sessions_next(call->daemon->sessions, session)))
		if (!name || strcmp(name, session->name) == 0)
			found = jsonx_append(found, session_describe(session));

	call_reply(call, json_pack("{s:o, s:o}", "sessions", found, "configured",
				   list_configured(&call->daemon->config)));
}
