/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "sessions/admission.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "base/text.h"
#include "base/thread.h"
#include "base/units.h"
#include "core/systemd.h"
#include "sessions/session-private.h"

/* How long a resumed `record` waits for its client. */
static const struct timeval client_timeout = { .tv_sec = 30 };

static int check_room(struct sessions *sessions, const struct session *added, struct error *error)
{
	const struct config *config = &sessions->runtime->config;
	uint64_t needed = settings_memory(&added->settings, sessions->cpu_count), used = 0;
	struct session *session = NULL;
	size_t running = 0;
	bool leaving = false;

	if (sessions->state != SERVING)
		return error_set(error, "the daemon is shutting down");

	while ((session = sessions_next(sessions, session))) {
		if (session_is_active(session) && strcmp(session->name, added->name) == 0)
			return error_set(
				error,
				"session %s is running already; stop it, or choose another "
				"name",
				added->name);
		if (!session_is_running(session))
			continue;

		/* What a reload stops makes room for what it starts, which waits or is retried. */
		if (session->stop == STOP_ASKED && (added->origin == ORIGIN_CONFIGURATION ||
						    strcmp(session->name, added->name) == 0)) {
			leaving = true;
		} else {
			running++;
			used += session_memory(session);
		}
	}

	/* While dumps wait for the disk, sessions use more memory than they were admitted with. */
	if (!leaving)
		used = MAX(used, budget_charged(&sessions->budget));
	if (running >= config->max_sessions)
		return error_with_code(error, EUSERS,
				       "the daemon runs its limit of %zu sessions (max-sessions)",
				       config->max_sessions);
	if (used + needed <= config->max_buffer_memory)
		return 0;

	return error_with_code(
		error, EUSERS,
		"the session needs %s for its buffers, and %s are left of the daemon's "
		"limit (max-buffer-memory); choose a smaller %s",
		units_size(needed).text,
		units_size(subtract_or_zero(config->max_buffer_memory, used)).text,
		added->settings.history_ms ? "--history-size or --buffer-size" : "--buffer-size");
}

int sessions_check_output(const char *output, bool has_directory, struct error *error)
{
	if (output[0] != '/' && (!has_directory || strchr(output, '/')))
		return error_usage(error, "output: give an absolute path, or a bare name with a "
					  "descriptor of its directory");
	return 0;
}

static int apply_request(struct session *session, const struct session_request *request,
			 struct error *error)
{
	const struct session_config *configured =
		config_find(&session->sessions->runtime->config, session->name);
	CLEANUP(location_close) struct location location = { .dir_fd = -1 };
	struct session_spec *spec = &session->spec;
	const char *output;

	if (request->refusal) {
		*error = *request->refusal;
		return -1;
	}

	*spec = (struct session_spec){ .unattended = request->origin == ORIGIN_CONFIGURATION,
				       .has_client = request->origin == ORIGIN_RECORD,
				       .has_hook = configured && configured->hook.count,
				       .after_fault = request->after_fault,
				       .client_pid = request->client_pid };
	if ((configured && strlist_add_all(&spec->configured, &configured->options) < 0) ||
	    (!request->options_are_whole &&
	     strlist_add_all(&spec->options, &spec->configured) < 0) ||
	    (request->options && strlist_add_all(&spec->options, request->options) < 0))
		return error_no_memory(error);
	if (session_make_settings(session, spec, &session->settings, error) < 0)
		return -1;

	session->settings.starts_paused = request->paused;
	output = session->settings.output;
	if (output && sessions_check_output(output, request->output_dir_fd, error) < 0)
		return -1;

	PROGRESS_SET(session->progress, flight, settings_is_flight(&session->settings));
	if (output && output[0] != '/' &&
	    location_open(&location, *request->output_dir_fd, output, false, IGNORE_ERROR) == 0)
		output = location.path;
	text_format(session->output_path, sizeof(session->output_path), "%s", output ? output : "");
	return 0;
}

struct session *sessions_start(struct sessions *sessions, const struct session_request *request,
			       struct error *error)
{
	struct session *session;

	if (settings_check_name("session", request->name, error) < 0)
		return NULL;

	session = session_new(sessions, request->name, request->origin, request->owner, error);
	if (!session)
		return NULL;
	if (apply_request(session, request, error) < 0 ||
	    check_room(sessions, session, error) < 0) {
		if (!request->lists_failure) {
			session_free(session);
			return NULL;
		}
		session_refuse(session, error);
	}

	if (request->output_dir_fd &&
	    (session->settings.stream ||
	     (session->settings.output && session->settings.output[0] != '/'))) {
		session->output_dir_fd = *request->output_dir_fd;
		*request->output_dir_fd = -1;
	}

	list_append(&sessions->all, &session->link, session);
	sessions_wake(sessions);
	return session;
}

int sessions_recover(struct sessions *sessions, struct session_file *session_file,
		     struct error *error)
{
	const struct session_record *record = &session_file->record;
	struct session *session =
		session_new(sessions, record->name, ORIGIN_RECOVERY, &record->owner, error);
	struct recorder_setup setup;

	if (!session)
		return -1;

	text_format(session->output_path, sizeof(session->output_path), "%s", record->base_path);
	progress_set_file(session->progress, record->current.path, 0);
	PROGRESS_SET(session->progress, flight, record->flight);
	if (record->has_totals)
		session_set_earlier(session, &record->totals);
	setup = session_recorder_setup(session);
	session->recorder = recorder_launch(&setup, RECORDER_ADOPTING, session_file, error);
	if (!session->recorder) {
		session_free(session);
		return -1;
	}

	/* A recovery is older than any session that waits for it. */
	list_prepend(&sessions->all, &session->link, session);
	return 0;
}

static void stop_unattached(UNUSED evutil_socket_t fd, UNUSED short what, void *sessions)
{
	struct session *session = NULL;

	while ((session = sessions_next(sessions, session)))
		if (session->awaits_client && !session_is_handed_over(session))
			session_stop(session, END_STOPPED);
}

static void await_client(struct session *session)
{
	struct sessions *sessions = session->sessions;
	pid_t client = (pid_t)session->spec.client_pid;

	session->awaits_client = true;
	if ((client > 0 && kill(client, 0) < 0 && errno == ESRCH) ||
	    event_base_once(loop_base(sessions->runtime->loop), -1, EV_TIMEOUT, stop_unattached,
			    sessions, &client_timeout) < 0)
		session_stop(session, END_STOPPED);
}

bool session_attach(struct session *session, uid_t user, pid_t client)
{
	if (!session->awaits_client || user != session->owner.uid ||
	    client != session->spec.client_pid)
		return false;

	session->awaits_client = false;
	return true;
}

static enum session_origin origin_of(const struct session_spec *spec)
{
	if (spec->unattended)
		return ORIGIN_CONFIGURATION;
	return spec->has_client ? ORIGIN_RECORD : ORIGIN_START;
}

int sessions_resume(struct sessions *sessions, struct session_file *session_file,
		    struct session_spec *spec, struct error *error)
{
	const struct session_record *record = &session_file->record;
	struct session *session =
		session_new(sessions, record->name, origin_of(spec), &record->owner, error);
	struct recorder_setup setup;

	if (!session)
		return -1;

	session->spec = *spec;
	*spec = (struct session_spec){ 0 };
	session->resumed = true;
	session->output_dir_fd = systemd_fetch(record->name);
	session->active_at = monotonic_ms();
	PROGRESS_SET(session->progress, flight, record->flight);
	if (session_make_settings(session, &session->spec, &session->settings, error) == 0) {
		setup = session_recorder_setup(session);
		session->recorder = recorder_launch(&setup, RECORDER_RESUMING, session_file, error);
	}
	if (!session->recorder) {
		session_free(session);
		return -1;
	}

	list_append(&sessions->all, &session->link, session);
	if (session->spec.has_client)
		await_client(session);
	if (sessions->state == SHUTTING_DOWN)
		session_stop(session, END_SHUTDOWN);
	return 0;
}
