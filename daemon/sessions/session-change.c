/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "sessions/session-change.h"

#include "base/text.h"
#include "base/thread.h"
#include "core/log.h"
#include "options/change.h"
#include "options/options.h"
#include "sessions/messages.h"
#include "sessions/session-private.h"

enum change_step { CHANGE_CHECKING, CHANGE_CHECKED, CHANGE_ASKED, CHANGE_MAKING, CHANGE_UNDOING };

/* Holds the new settings until they are applied, then the old ones for a rollback. */
struct change {
	enum change_step step;
	struct session_spec spec;
	struct settings settings;
	char text[MARKER_MAX / 4];
	uint64_t checked_at;  /* when its settings passed */
	uint64_t resumptions; /* the session's count before it */
	bool owes_save;	      /* see session_save() */
	struct error error;
};

void session_change_free(struct session *session)
{
	if (!session->change)
		return;

	session_spec_clear(&session->change->spec);
	settings_clear(&session->change->settings);
	free(session->change);
	session->change = NULL;
}

void session_save(struct session *session)
{
	struct error error;

	if (requests_save(session_requests(session), NULL, &error))
		return;

	if (session->change)
		session->change->owes_save = true;
	else
		log_error(session->name, &error);
}

static void conclude_change(struct session *session)
{
	const struct change *change = session->change;
	bool owes_save = change->owes_save;

	session->change_result = change->error;
	messages_publish_change(&session->sessions->runtime->bus,
				(struct bus_message){ .name = session->name, .session = session },
				change->text, &change->error);
	session_change_free(session);
	if (owes_save && session_is_active(session))
		session_save(session);
}

static void swap_with_change(struct session *session, enum change_step next)
{
	struct change *change = session->change;
	struct session_spec spec = session->spec;
	struct settings settings = session->settings;

	session->spec = change->spec;
	session->settings = change->settings;
	change->spec = spec;
	change->settings = settings;
	change->step = next;
}

static struct recorder *recover_instead(struct session *session, struct session_file *file,
					const struct error *cause, struct error *error)
{
	struct recorder_setup setup = session_recorder_setup(session);

	error_set(error, "the session could not go on: %s", cause->message);
	progress_fail(session->progress, error);
	progress_lose_count(session->progress);
	progress_set_state(session->progress, STATE_RECOVERING, false);
	session->stage = STAGE_FINISHING;
	setup.settings = &session->sessions->no_settings;
	return recorder_launch(&setup, RECORDER_ADOPTING, file, error);
}

static struct recorder *resume(struct session *session, struct session_file *file,
			       struct error *error)
{
	struct recorder_setup setup = session_recorder_setup(session);
	const struct change *change = session->change;

	if (change && change->step >= CHANGE_MAKING)
		setup.before = &change->settings;
	if (change && change->step == CHANGE_MAKING)
		setup.change = change->text;
	return recorder_launch(&setup, RECORDER_RESUMING, file, error);
}

/* If the kernel refuses the new settings, a third recorder resumes with the old ones. */
static void replace_recorder(struct session *session)
{
	struct change *change = session->change;
	struct session_file file;
	struct error cause, error;
	bool failed = recorder_free_detached(session->recorder, &file, &cause) < 0;

	if (change && change->step == CHANGE_ASKED && !failed) {
		swap_with_change(session, CHANGE_MAKING);
	} else if (change && change->step == CHANGE_MAKING && failed) {
		change->error = cause;
		swap_with_change(session, CHANGE_UNDOING);
		failed = false;
	}

	progress_cancel_detach(session->progress);
	session->recorder = failed ? recover_instead(session, &file, &cause, &error) :
				     resume(session, &file, &error);
	session_file_close(&file, false);
	if (!session->recorder)
		session_refuse(session, &error);
}

/* A recorder that cannot store its state would end the session, so have it retry that first. */
static void ask_for_change(struct session *session, const struct status *status)
{
	struct change *change = session->change;

	if (status->checked_at <= change->checked_at) {
		requests_ask_for_check(session_requests(session));
	} else if (status->can_resume) {
		change->step = CHANGE_ASKED;
		change->resumptions = status->resumptions;
		progress_end(session->progress, END_CHANGE, NULL);
	} else {
		error_set(&change->error, "%s", status->storing_fault);
		conclude_change(session);
	}
}

static void advance_change(struct session *session, const struct status *status)
{
	struct change *change = session->change;

	if (change->step >= CHANGE_MAKING && status->resumptions > change->resumptions) {
		conclude_change(session);
	} else if (!session_is_running(session)) {
		if (!error_is_set(&change->error))
			error_set(&change->error, "session %s has ended", session->name);
		conclude_change(session);
	} else if (change->step == CHANGE_CHECKED && session_is_recording(session) &&
		   (!session->resumed || status->resumptions)) {
		ask_for_change(session, status);
	}
}

void session_change_advance(struct session *session, const struct status *status)
{
	if (session_is_running(session) && status->released && status->reason != END_HANDOVER)
		replace_recorder(session);
	else if (session->change && session->change->step != CHANGE_CHECKING)
		advance_change(session, status);
}

static void check_change(void *context)
{
	const struct session *session = context;
	const char *tracefs = session->sessions->runtime->tracefs;
	struct change *change = session->change;

	if (setup_check_change(&change->settings, &session->settings, tracefs, &change->error) == 0)
		dry_run(&change->spec.options, DRY_RUN_CHANGE, tracefs, &change->error);
}

static void after_checking(void *context)
{
	struct session *session = context;
	struct status status;

	session->change->step = CHANGE_CHECKED;
	session->change->checked_at = monotonic_ms();
	status = progress_get(session->progress);
	if (error_is_set(&session->change->error))
		conclude_change(session);
	else
		advance_change(session, &status);
	session_release(session);
}

static int plan_change(struct session *session, const struct change_request *request,
		       struct error *error)
{
	struct change *change = session->change;

	change->spec = session->spec;
	change->spec.options = change->spec.configured = (struct strlist){ 0 };
	settings_init(&change->settings);
	text_format(change->text, sizeof(change->text), "flyrec: %s", request->text);
	text_make_printable(change->text);

	if (strlist_add_all(&change->spec.options, request->options) < 0 ||
	    strlist_add_all(&change->spec.configured,
			    request->is_configured ? request->options : &session->spec.configured) <
		    0)
		return error_no_memory(error);
	if (session_make_settings(session, &change->spec, &change->settings, error) < 0)
		return -1;
	return change_check(&session->spec.options, &session->settings, request->options,
			    &change->settings, error);
}

int session_change(struct session *session, const struct change_request *request,
		   struct error *error)
{
	struct sessions *sessions = session->sessions;

	if (session->change)
		return error_set(error, "session %s is being changed already", session->name);
	if (sessions->state != SERVING)
		return error_set(error, "the daemon is shutting down");
	if (!runtime_is_service(sessions->runtime))
		return error_set(error, "only the service can change a session");

	session->change = alloc_zeroed(sizeof(*session->change), error);
	if (!session->change || plan_change(session, request, error) < 0 ||
	    loop_start_job(sessions->runtime->loop, check_change, after_checking, session, error) <
		    0) {
		session_change_free(session);
		return -1;
	}

	session_hold(session);
	return 0;
}

bool session_can_change(const struct session *session, const struct strlist *options)
{
	CLEANUP(settings_clear) struct settings settings;
	struct status status;

	settings_init(&settings);
	if (options_apply(&settings, options, IGNORE_ERROR) < 0)
		return false;

	settings_detach(&settings);
	status = progress_get(session->progress);
	return !session->change && (status.can_resume || (session->resumed && !session->began)) &&
	       change_check(&session->spec.options, &session->settings, options, &settings,
			    IGNORE_ERROR) == 0;
}

const struct error *session_change_result(const struct session *session)
{
	return session->change ? NULL : &session->change_result;
}
