/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "base/jsonx.h"
#include "methods/methods.h"
#include "protocol/protocol.h"
#include "sessions/sessions.h"

static json_t *list_configured(const struct config *config)
{
	json_t *names = json_array();

	for (size_t i = 0; i < config->session_count; i++)
		names = jsonx_append(names, json_string(config->sessions[i].name));
	return names;
}

/* A session's thread may be waiting for one of the kernel's locks, and status always answers. */
#define CHECK_PATIENCE_MS 2000

static bool is_wanted(const struct call *call, const struct session *session)
{
	const char *name = request_text(&call->request, "name");

	return !name || strcmp(name, session->name) == 0;
}

static bool awaits_check(const struct call *call, const struct session *session)
{
	bool checked = progress_hold(session->progress)->checked_at > call->waiting_since;

	progress_release(session->progress);
	return !checked && is_wanted(call, session) && session->state == STATE_RECORDING;
}

static json_t *describe_memory(struct daemon *daemon)
{
	return json_pack("{s:I, s:I}", "bytes", (json_int_t)budget_charged(&daemon->budget),
			 "limit", (json_int_t)MIN(daemon->config.max_buffer_memory, INT64_MAX));
}

static void reply(struct call *call)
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
		if (is_wanted(call, session))
			found = jsonx_append(found, session_describe(session));
	call_reply(call, json_pack("{s:o, s:o, s:o}", "sessions", found, "configured",
				   list_configured(&call->daemon->config), "memory",
				   describe_memory(call->daemon)));
}

/* A session that has begun since the call has not been asked yet. */
static void resume(struct call *call)
{
	bool patient = monotonic_ms() < call->waiting_since + CHECK_PATIENCE_MS, waits = false;
	struct session *session = NULL;

	while (patient && (session = sessions_next(call->daemon->sessions, session))) {
		if (awaits_check(call, session)) {
			recorder_ask_for_check(session->recorder);
			waits = true;
		}
	}

	if (waits)
		call_start_ticking(call);
	else
		reply(call);
}

void method_status(struct call *call)
{
	call->waiting_since = monotonic_ms();
	call->resume = resume;
	resume(call);
}
