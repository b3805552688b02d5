/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "methods/methods.h"

#include <string.h>

#include "base/thread.h"
#include "base/version.h"
#include "protocol/protocol.h"
#include "varlink/call.h"

static void resume_pending(void *state)
{
	struct pending *pending = state;

	pending->resume(pending);
}

static void release_pending(void *state)
{
	struct pending *pending = state;

	while (pending->session_count)
		session_release(pending->sessions[--pending->session_count]);
	bus_unsubscribe(&pending->services->runtime->bus, &pending->subscription);
	free(pending->sessions);
	free(pending);
}

struct pending *pending_new(struct call *call, void (*resume)(struct pending *pending))
{
	struct error error;
	struct pending *pending = alloc_zeroed(sizeof(*pending), &error);

	if (!pending) {
		call_fail(call, &error);
		return NULL;
	}

	*pending = (struct pending){ call, call_context(call), resume, .since = monotonic_ms() };
	call_suspend(call, resume_pending, release_pending, pending);
	return pending;
}

struct pending *pending_new_for(struct call *call, struct session *session,
				void (*resume)(struct pending *pending))
{
	struct pending *pending = session ? pending_new(call, resume) : NULL;
	struct error error;

	if (!pending || pending_hold(pending, session, &error) == 0)
		return pending;

	call_fail(call, &error);
	return NULL;
}

int pending_hold(struct pending *pending, struct session *session, struct error *error)
{
	if (!ARRAY_APPEND(pending->sessions, pending->session_count, session))
		return error_no_memory(error);

	session_hold(session);
	return 0;
}

bool pending_refuse_if_stuck(struct pending *pending, struct session *session)
{
	struct error error;
	bool stuck = session_is_stuck(session, pending->since, &error);

	if (stuck)
		call_refuse(pending->call, REFUSAL_TIMED_OUT, "%s", error.message);
	return stuck;
}

bool caller_may_steer(const struct call *call, const struct session *session)
{
	const struct credentials *peer = call_peer(call);

	return !credentials_are_restricted(peer) || peer->uid == session_owner(session) ||
	       (call_request(call)->method->handle == method_dump &&
		credentials_have_group(peer, session_settings(session)->group));
}

struct session *caller_choose(struct call *call, const char *verb, const char *kind,
			      bool (*fits)(const struct session *session, const void *context),
			      const void *context)
{
	const struct services *services = call_context(call);
	const char *name = call_text(call, "name");
	struct session *session = NULL,
		       *found = name ? sessions_find(services->sessions, name) : NULL;
	struct error several;
	size_t count = 0;

	error_usage(&several, "name the session to %s:", verb);
	while (!name && (session = sessions_next(services->sessions, session))) {
		if (fits(session, context) && caller_may_steer(call, session)) {
			error_append(&several, "%s %s", count++ ? "," : "", session_name(session));
			found = session;
		}
	}

	if (count > 1)
		call_fail(call, &several);
	else if (!name && !found)
		call_refuse(call, REFUSAL_NO_SESSION, "you have no %ssession to %s", kind, verb);
	else if (!found || !session_is_active(found))
		call_refuse(call, REFUSAL_NO_SESSION, "no session '%.64s' is recording", name);
	else if (!caller_may_steer(call, found))
		call_refuse(call, REFUSAL_DENIED, "session %s is another user's", name);
	else
		return found;
	return NULL;
}

bool pending_awaits_storing(const struct pending *pending, const struct session *session)
{
	return wanted_is_storing(pending->services->wanted, session_name(session)) &&
	       monotonic_ms() < pending->since + pending->services->runtime->config.stop_timeout_ms;
}

json_t *session_reply(json_t *description)
{
	return json_pack("{s:o}", "session", description);
}

static const struct {
	const char *name;
	const char *description;
} interfaces[] = {
	{
		INTERFACE,
#include "protocol/io.flyrec.varlink.inc"
	},
	{
		"org.varlink.service",
#include "protocol/org.varlink.service.varlink.inc"
	},
};

static void method_get_info(struct call *call)
{
	call_reply(call,
		   json_pack("{s:s, s:s, s:s, s:s, s:[s, s]}", "vendor", PACKAGE_NAME, "product",
			     "flyrecd", "version", build_version, "url", "man:flyrecd(8)",
			     "interfaces", interfaces[0].name, interfaces[1].name));
}

static void method_get_description(struct call *call)
{
	const char *name = call_text(call, "interface");

	for (size_t i = 0; i < ARRAY_SIZE(interfaces); i++) {
		if (strcmp(interfaces[i].name, name) == 0) {
			call_reply(call,
				   json_pack("{s:s}", "description", interfaces[i].description));
			return;
		}
	}

	call_end_with(call, refusal_standard("InterfaceNotFound", "interface", name));
}

#define NAME { "name", TYPE_TEXT, false }
#define OPTIONS { "options", TYPE_OPTIONS, false }
#define NEEDED_NAME { "name", TYPE_TEXT, true }
#define PROGRESS { "progress", TYPE_FLAG, false }
#define GLOB { "glob", TYPE_TEXT, false }

const struct method daemon_methods[] = {
	{ INTERFACE ".Start", method_start, .parameters = { NAME, OPTIONS } },
	{ INTERFACE ".Record", method_record, .parameters = { NEEDED_NAME, OPTIONS, PROGRESS },
	  .needs_more = true },
	{ INTERFACE ".Attach", method_attach, .parameters = { NEEDED_NAME, PROGRESS },
	  .needs_more = true },
	{ INTERFACE ".Set", method_set, .parameters = { NAME, OPTIONS } },
	{ INTERFACE ".Stop", method_stop,
	  .parameters = { NAME, { "all", TYPE_FLAG, false }, { "discard", TYPE_FLAG, false } } },
	{ INTERFACE ".Pause", method_pause, .parameters = { NAME } },
	{ INTERFACE ".Resume", method_resume, .parameters = { NAME } },
	{ INTERFACE ".Reload", method_reload, .parameters = { { 0 } } },
	{ INTERFACE ".Status", method_status, .parameters = { NAME } },
	{ INTERFACE ".Mark", method_mark,
	  .parameters = { { "text", TYPE_TEXT, true }, NAME, { "parent", TYPE_FLAG, false } } },
	{ INTERFACE ".AddProcessMap", method_add_process_map,
	  .parameters = { NEEDED_NAME, { "map", TYPE_TEXT, true } } },
	{ INTERFACE ".List", method_list, .parameters = { { "kind", TYPE_TEXT, true }, GLOB } },
	{ INTERFACE ".Dump", method_dump,
	  .parameters = { NAME,
			  { "output", TYPE_TEXT, false },
			  { "last", TYPE_TEXT, false },
			  { "temporary", TYPE_FLAG, false } } },
	{ INTERFACE ".Rotate", method_rotate, .parameters = { NAME } },
	{ INTERFACE ".Watch", method_watch, .parameters = { NAME }, .needs_more = true },
	{ INTERFACE ".ListFiles", method_list_files, .parameters = { GLOB } },
	{ INTERFACE ".ListPresets", method_list_presets, .parameters = { GLOB } },
	{ VARLINK_SERVICE ".GetInfo", method_get_info, .parameters = { { 0 } } },
	{ VARLINK_SERVICE ".GetInterfaceDescription", method_get_description,
	  .parameters = { { "interface", TYPE_TEXT, true } } },
	{ 0 },
};
