/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Status: has each session check the kernel, and then describes the sessions. */
#include "base/jsonx.h"
#include "base/thread.h"
#include "base/version.h"
#include "methods/methods.h"
#include "protocol/protocol.h"
#include "varlink/call.h"

/* A session's thread may be blocked on a kernel lock, and Status must still answer. */
#define CHECK_TIMEOUT_MS 2000

static json_t *list_configured(const struct config *config)
{
	json_t *names = json_array();

	for (size_t i = 0; i < config->session_count; i++)
		names = jsonx_append(names, json_string(config->sessions[i].name));
	return names;
}

static void reply(struct call *call, const struct services *services, const char *name)
{
	const struct config *config = &services->runtime->config;

	if (name && !sessions_find(services->sessions, name)) {
		call_refuse(call, REFUSAL_NO_SESSION, "there is no session '%.64s'", name);
		return;
	}

	call_reply(call, json_pack("{s:s, s:o, s:o, s:{s:I, s:I}}", "version", build_version,
				   "sessions", sessions_describe(services->sessions, name),
				   "configured", list_configured(config), "memory", "bytes",
				   (json_int_t)sessions_memory(services->sessions), "limit",
				   (json_int_t)MIN(config->max_buffer_memory, INT64_MAX)));
}

/* Asks again each time, for new sessions. A session between two recorders makes no check. */
static void resume(struct pending *pending)
{
	bool in_time = monotonic_ms() < pending->since + CHECK_TIMEOUT_MS, waits = false;
	const char *name = call_text(pending->call, "name");
	struct session *session = NULL;
	struct status status;

	while (in_time &&
	       (session = sessions_next_named(pending->services->sessions, session, name))) {
		status = progress_get(session_progress(session));
		if (session_is_recording(session) && status.checked_at <= pending->since &&
		    status.reason != END_HANDOVER && status.reason != END_CHANGE) {
			requests_ask_for_check(session_requests(session));
			waits = true;
		}
	}

	if (waits)
		call_set_ticking(pending->call, true);
	else
		reply(pending->call, pending->services, name);
}

void method_status(struct call *call)
{
	struct pending *pending = pending_new(call, resume);

	if (pending)
		resume(pending);
}
