/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Mark. Markers are written in a job, since that may have to wait for one of a session's CPUs. */
#include <inttypes.h>

#include "base/io.h"
#include "base/jsonx.h"
#include "base/text.h"
#include "base/thread.h"
#include "kernel/tasks.h"
#include "methods/methods.h"
#include "protocol/protocol.h"
#include "sessions/session-change.h"
#include "varlink/call.h"

/* A session whose change hangs on its disk holds up the others' marker only this long. */
#define LONGEST_DELAY_MS 2000

struct marked_session {
	char name[SESSION_NAME_MAX + 1];
	struct marker_file file;
};

struct marking {
	struct call *call;
	uint64_t since;
	struct marked_session *sessions;
	size_t count;
	struct error error;
};

static void drop_sessions(struct marking *marking)
{
	while (marking->count)
		io_close(&marking->sessions[--marking->count].file.fd);
}

static void free_marking(void *state)
{
	struct marking *marking = state;

	drop_sessions(marking);
	free(marking->sessions);
	free(marking);
}

static uint64_t status_number(uint64_t pid, const char *label)
{
	uint64_t number = 0;

	io_read_number(text_printf("/proc/%" PRIu64 "/status", pid).text, label, &number);
	return number;
}

/* Returns 0 if the kernel's pid is unknown. A member cannot speak for another user's process. */
static uint32_t find_caller(const struct call *call)
{
	uint32_t peer = (uint32_t)call_peer_pid(call), parent;
	uid_t user = call_peer(call)->uid;

	if (!tasks_pids_are_the_kernels())
		return 0;
	if (!call_flag(call, "parent"))
		return peer;

	parent = (uint32_t)status_number(peer, "PPid:\t");
	return parent > 1 && (user == 0 || status_number(parent, "Uid:\t") == user) ? parent : peer;
}

/* A session that fails does not keep the marker from the others. */
static json_t *write_markers(const struct call *call, void *state, struct error *error)
{
	struct marking *marking = state;
	uint32_t caller = find_caller(call);
	json_t *marked = json_array();

	for (size_t i = 0; i < marking->count; i++) {
		struct marked_session *to = &marking->sessions[i];
		struct error cause;

		to->file.caller = caller;
		if (marker_write(&to->file, to->name, call_text(call, "text"), &cause) == 0)
			marked = jsonx_append(marked, json_string(to->name));
		else
			marking->error = cause;
		io_close(&to->file.fd);
	}

	*error = marking->error;
	return marked;
}

static int add_session(struct marking *marking, const struct session *session)
{
	struct marked_session added;

	text_format(added.name, sizeof(added.name), "%s", session_name(session));
	if (requests_open_marker(session_requests(session), &added.file, &marking->error) < 0)
		return -1;
	if (ARRAY_APPEND(marking->sessions, marking->count, added))
		return 0;

	io_close(&added.file.fd);
	return error_no_memory(&marking->error);
}

/* A marker that fires a trigger causes a dump, a hook and deletions, so it needs those rights. */
static bool may_mark(const struct call *call, const struct session *session)
{
	return caller_may_steer(call, session) ||
	       !settings_has_trigger(session_settings(session), TRIGGER_MARKER);
}

static bool may_wait_for(const struct marking *marking, struct session *changing)
{
	return marking->count ? monotonic_ms() < marking->since + LONGEST_DELAY_MS :
				!session_is_stuck(changing, marking->since, IGNORE_ERROR);
}

/* A change gives a session another recorder, and for a moment neither takes markers. */
static void mark_once_changed(void *state)
{
	struct marking *marking = state;
	struct call *call = marking->call;
	const struct services *services = call_context(call);
	const char *name = call_text(call, "name");
	struct session *session = NULL, *denied = NULL, *changing = NULL;

	marking->error = (struct error){ 0 };
	while ((session = sessions_next_named(services->sessions, session, name))) {
		if (!session_is_recording(session) ||
		    progress_get(session_progress(session)).state == STATE_PAUSED)
			continue;
		if (!may_mark(call, session))
			denied = session;
		else if (add_session(marking, session) < 0 && !session_change_result(session))
			changing = session;
	}

	if (changing && may_wait_for(marking, changing))
		drop_sessions(marking);
	else if (marking->count || error_is_set(&marking->error))
		call_reply_from_job(call, "sessions", write_markers, free_marking, marking);
	else if (denied)
		call_refuse(call, REFUSAL_DENIED,
			    "session %s is another user's, and has a marker trigger",
			    session_name(denied));
	else if (name)
		call_refuse(call, REFUSAL_NO_SESSION, "no session '%.64s' is recording", name);
	else
		call_refuse(call, REFUSAL_NO_SESSION, "no session is recording");
}

void method_mark(struct call *call)
{
	struct error error;
	struct marking *marking = alloc_zeroed(sizeof(*marking), &error);

	if (!marking) {
		call_fail(call, &error);
		return;
	}

	*marking = (struct marking){ call, .since = monotonic_ms() };
	call_suspend(call, mark_once_changed, free_marking, marking);
	call_set_ticking(call, true);
	mark_once_changed(marking);
}
