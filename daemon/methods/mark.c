/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Markers are written in a job, since that may have to wait for one of a session's CPUs. */
#include <string.h>

#include "base/array.h"
#include "base/io.h"
#include "base/jsonx.h"
#include "methods/methods.h"
#include "protocol/protocol.h"
#include "sessions/sessions.h"

struct destination {
	char session[SESSION_NAME_MAX + 1];
	struct marker_file file;
};

struct marking {
	struct call *call;
	struct destination *destinations;
	size_t count;
	json_t *marked;
	struct error error;
};

static void free_marking(struct marking *marking)
{
	for (size_t i = 0; i < marking->count; i++)
		io_close(&marking->destinations[i].file.fd);
	free(marking->destinations);
	free(marking);
}

/* One that fails does not keep the marker from the others. */
static void write_markers(void *context)
{
	struct marking *marking = context;
	const char *text = request_text(&marking->call->request, "text");

	marking->marked = json_array();
	for (size_t i = 0; i < marking->count; i++) {
		struct destination *to = &marking->destinations[i];
		struct error error;

		if (marker_write(&to->file, to->session, text, &error) == 0)
			marking->marked = jsonx_append(marking->marked, json_string(to->session));
		else
			marking->error = error;
		io_close(&to->file.fd);
	}
}

static void reply(void *context)
{
	struct marking *marking = context;

	call_conclude_job(marking->call, "sessions", marking->marked, &marking->error);
	free_marking(marking);
}

static void add_destination(struct marking *marking, const struct session *session)
{
	struct destination *all =
		array_make_room(marking->destinations, marking->count, sizeof(*all));

	if (!all) {
		error_no_memory(&marking->error);
		return;
	}

	marking->destinations = all;
	memcpy(all[marking->count].session, session->name, sizeof(session->name));
	if (recorder_open_marker(session->recorder, &all[marking->count].file, &marking->error) ==
	    0)
		marking->count++;
}

/* A marker that can fire a trigger is as good as a dump, with its hook and its retention. */
static bool may_mark(const struct call *call, const struct session *session)
{
	return call_may_steer(call, session) ||
	       !settings_has_trigger(&session->settings, TRIGGER_MARKER);
}

/* Refuses the call if no session is to get the marker. */
static bool find_destinations(struct call *call, struct marking *marking)
{
	const char *name = request_text(&call->request, "name");
	struct session *session = NULL, *denied = NULL;
	bool any = false;

	while ((session = sessions_next(call->daemon->sessions, session))) {
		if (session->state != STATE_RECORDING || (name && strcmp(name, session->name) != 0))
			continue;
		if (may_mark(call, session)) {
			add_destination(marking, session);
			any = true;
		} else {
			denied = session;
		}
	}

	if (any)
		return true;
	if (denied)
		call_refuse(call, REFUSAL_DENIED,
			    "session %s is another user's, and has a marker trigger", denied->name);
	else if (name)
		call_refuse(call, REFUSAL_NO_SESSION, "no session '%.64s' is recording", name);
	else
		call_refuse(call, REFUSAL_NO_SESSION, "no session is recording");
	return false;
}

void method_mark(struct call *call)
{
	struct marking *marking = calloc(1, sizeof(*marking));

	if (!marking) {
		call_start_job(call, write_markers, reply, NULL);
		return;
	}

	marking->call = call;
	if (!find_destinations(call, marking) ||
	    call_start_job(call, write_markers, reply, marking) < 0)
		free_marking(marking);
}
