/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "sessions/sessions.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/io.h"
#include "base/text.h"
#include "base/units.h"
#include "options/options.h"
#include "protocol/describe.h"
#include "sessions/messages.h"

#define KEPT_RESULTS 32

struct sessions {
	struct daemon *daemon;
	struct list all;
	int changed_fd;
	struct event *changed;
	bool admitting;
};

/* Called from the sessions' threads too. */
static void wake_loop(void *context)
{
	const struct sessions *sessions = context;

	eventfd_write(sessions->changed_fd, 1);
}

bool session_is_running(const struct session *session)
{
	return session->state != STATE_COMPLETE && session->state != STATE_FAILED;
}

bool session_is_active(const struct session *session)
{
	return !session->stop_asked &&
	       (session->state == STATE_STARTING || session->state == STATE_RECORDING);
}

struct session *sessions_next(struct sessions *sessions, struct session *previous)
{
	struct session *session =
		previous ? list_next(&previous->link) : list_first(&sessions->all);

	while (session && session->collected)
		session = list_next(&session->link);
	return session;
}

struct session *sessions_find(struct sessions *sessions, const char *name)
{
	struct session *session = NULL, *found = NULL;

	while ((session = sessions_next(sessions, session)))
		if (strcmp(session->name, name) == 0)
			found = session;
	return found;
}

bool sessions_are_idle(struct sessions *sessions)
{
	for (struct session *session = list_first(&sessions->all); session;
	     session = list_next(&session->link))
		if (session->recorder || session_is_running(session))
			return false;
	return true;
}

bool sessions_make_progress(struct sessions *sessions, uint64_t since)
{
	struct error error;
	bool progress = false;

	for (struct session *session = list_first(&sessions->all); session;
	     session = list_next(&session->link))
		if (session->recorder || session_is_running(session))
			progress |= !session_is_stuck(session, since, &error);
	return progress;
}

static size_t count_running(struct sessions *sessions)
{
	struct session *session = NULL;
	size_t count = 0;

	while ((session = sessions_next(sessions, session)))
		count += session_is_running(session);
	return count;
}

static void free_session(struct session *session)
{
	struct notice *notice;

	recorder_free(session->recorder);
	while (session->progress && (notice = notice_take(session->progress)))
		notice_free(notice);
	json_decref(session->first_dump);
	progress_free(session->progress);
	settings_clear(&session->settings);
	credentials_clear(&session->owner);
	io_close(&session->output_dir_fd);
	free(session);
}

static struct session *new_session(struct sessions *sessions, const char *name,
				   enum session_origin origin, const struct credentials *owner,
				   struct error *error)
{
	struct session *session = alloc_zeroed(sizeof(*session), error);

	if (!session)
		return NULL;

	text_format(session->name, sizeof(session->name), "%s", name);
	session->daemon = sessions->daemon;
	session->origin = origin;
	session->output_dir_fd = -1;
	session->state = origin == ORIGIN_RECOVERY ? STATE_RECOVERING : STATE_STARTING;
	settings_init(&session->settings);

	session->progress = progress_new(session->state, wake_loop, sessions, error);
	if (!session->progress || credentials_copy(&session->owner, owner, error) < 0) {
		free_session(session);
		return NULL;
	}

	return session;
}

static struct recorder_setup recorder_setup(const struct session *session)
{
	return (struct recorder_setup){
		.tracefs = session->daemon->tracefs,
		.state_dir = session->daemon->state_dir,
		.name = session->name,
		.settings = &session->settings,
		.owner = &session->owner,
		.output_dir_fd = session->output_dir_fd,
		.progress = session->progress,
		.kallsyms = &session->daemon->kallsyms,
		.budget = &session->daemon->budget,
	};
}

/* One that is on its way out, or being recovered, may hold the same instance or file. */
static struct session *find_predecessor(struct sessions *sessions, const struct session *session)
{
	for (struct session *other = list_first(&sessions->all); other;
	     other = list_next(&other->link)) {
		bool same_file = other->origin == ORIGIN_RECOVERY &&
				 strcmp(other->output_name, session->output_name) == 0;

		if (other != session && other->recorder &&
		    (strcmp(other->name, session->name) == 0 || same_file))
			return other;
	}

	return NULL;
}

static void launch_if_due(struct sessions *sessions, struct session *session)
{
	struct recorder_setup setup = recorder_setup(session);
	struct error error;

	if (session->recorder || session->state != STATE_STARTING)
		return;

	if (session->stop_asked && !session->settings.extract)
		error_set(&error, STOPPED_BEFORE_START);
	else if (!sessions->admitting || find_predecessor(sessions, session))
		return;
	else
		session->recorder = recorder_start(&setup, &error);

	if (!session->recorder) {
		progress_fail(session->progress, &error);
		progress_set_state(session->progress, STATE_FAILED);
	}
}

static void catch_up(struct session *session)
{
	bool was_running = session_is_running(session), released, ended_as_asked;
	const struct report *report;

	happenings_catch_up(session);
	if (session->began && session->stops_once_begun)
		session_stop(session, END_STOPPED);
	if (session_is_running(session))
		return;

	report = progress_hold(session->progress);
	ended_as_asked = session->stop_asked && !error_is_set(&report->error);
	released = report->released;
	progress_release(session->progress);

	if (released) {
		recorder_free(session->recorder);
		session->recorder = NULL;
	}
	if (!was_running)
		return;

	/* The descriptor would keep the file system from being unmounted. */
	io_close(&session->output_dir_fd);
	session->collected =
		ended_as_asked && !session->holders && session->origin != ORIGIN_RECOVERY;
}

static void forget_old_results(struct sessions *sessions)
{
	struct session *session = NULL, *next;
	size_t results = 0;

	while ((session = sessions_next(sessions, session)))
		results += !session_is_running(session);

	while ((session = sessions_next(sessions, session))) {
		if (!session_is_running(session) &&
		    (results-- > KEPT_RESULTS ||
		     (sessions_find(sessions, session->name) != session &&
		      session->origin != ORIGIN_RECOVERY)))
			session->collected = true;
	}

	for (session = list_first(&sessions->all); session; session = next) {
		next = list_next(&session->link);
		if (session->collected && !session->holders && !session->recorder) {
			list_remove(&sessions->all, &session->link);
			free_session(session);
		}
	}
}

static void update(evutil_socket_t fd, UNUSED short what, void *context)
{
	struct sessions *sessions = context;
	struct session *session = NULL;
	eventfd_t count;

	eventfd_read(fd, &count);
	for (session = list_first(&sessions->all); session; session = list_next(&session->link))
		if (session->recorder || session_is_running(session))
			catch_up(session);
	while ((session = sessions_next(sessions, session)))
		launch_if_due(sessions, session);

	daemon_notice_change(sessions->daemon);
	forget_old_results(sessions);
}

static int check_room(struct sessions *sessions, const struct session *wanted, struct error *error)
{
	struct daemon *daemon = sessions->daemon;
	uint64_t needed = settings_memory(&wanted->settings, daemon->cpu_count), used = 0;
	struct session *session = NULL;

	if (daemon->shutting_down)
		return error_set(error, "the daemon is shutting down");

	while ((session = sessions_next(sessions, session))) {
		if (session_is_active(session) && strcmp(session->name, wanted->name) == 0)
			return error_set(
				error,
				"session %s is running already; stop it, or choose another "
				"name",
				wanted->name);
		if (session_is_running(session))
			used += settings_memory(&session->settings, daemon->cpu_count);
	}

	/* Those that run take more than they were admitted with while dumps wait for the disk. */
	used = MAX(used, budget_charged(&daemon->budget));
	if (count_running(sessions) >= daemon->config.max_sessions)
		error_set(error, "the daemon runs its limit of %zu sessions (max-sessions)",
			  daemon->config.max_sessions);
	else if (used + needed > daemon->config.max_buffer_memory)
		error_set(
			error,
			"the session needs %s for its buffers, and %s are left of the daemon's "
			"limit (max-buffer-memory); choose a smaller --buffer-size",
			units_size(needed).text,
			units_size(subtract_or_zero(daemon->config.max_buffer_memory, used)).text);
	else
		return 0;

	error->code = EUSERS;
	return -1;
}

int sessions_check_output(const char *output, bool has_directory, struct error *error)
{
	if (output[0] != '/' && (!has_directory || strchr(output, '/')))
		return error_usage(error, "output: give an absolute path, or a bare name with a "
					  "descriptor of its directory");
	return 0;
}

static void set_flight(struct session *session, bool flight)
{
	progress_hold(session->progress)->flight = flight;
	progress_release(session->progress);
}

static int apply_request(struct session *session, const struct session_request *request,
			 struct error *error)
{
	const struct session_config *configured =
		config_find(&session->daemon->config, session->name);
	const char *output;

	if (configured && options_apply(&session->settings, &configured->options, error) < 0)
		return -1;
	if (request->options && options_apply(&session->settings, request->options, error) < 0)
		return -1;

	session->settings.unattended = request->origin == ORIGIN_CONFIGURATION;
	session->settings.has_hook = configured && configured->hook.count;
	if (session->settings.has_hook && credentials_are_restricted(&session->owner)) {
		error_set(error, "only root may start %s, which has an on-complete program",
			  session->name);
		error->code = EPERM;
		return -1;
	}

	if (session->settings.privileged && credentials_are_restricted(&session->owner)) {
		error_set(error, "only root may use --%s", session->settings.privileged);
		error->code = EPERM;
		return -1;
	}

	if (settings_check(&session->settings, error) < 0)
		return -1;
	if (session->settings.only_command && !session->settings.command_pid)
		return error_usage(error, "-F needs the COMMAND of `flyrec record`");

	session->settings.client_pid = request->client_pid;
	output = session->settings.output;
	if (output && sessions_check_output(output, request->output_dir_fd, error) < 0)
		return -1;

	set_flight(session, settings_is_flight(&session->settings));

	text_format(session->output_name, sizeof(session->output_name), "%s",
		    output ? path_name(output) : "");
	return 0;
}

struct session *sessions_start(struct sessions *sessions, const struct session_request *request,
			       struct error *error)
{
	struct session *session;

	if (settings_check_name("session", request->name, error) < 0)
		return NULL;

	session = new_session(sessions, request->name, request->origin, request->owner, error);
	if (!session)
		return NULL;
	if (apply_request(session, request, error) < 0 ||
	    check_room(sessions, session, error) < 0) {
		free_session(session);
		return NULL;
	}

	if (request->output_dir_fd && session->settings.output &&
	    session->settings.output[0] != '/') {
		session->output_dir_fd = *request->output_dir_fd;
		*request->output_dir_fd = -1;
	}

	list_append(&sessions->all, &session->link, session);
	wake_loop(sessions);
	return session;
}

int sessions_recover(struct sessions *sessions, struct session_file *session_file,
		     struct error *error)
{
	const struct session_record *record = &session_file->record;
	struct session *session =
		new_session(sessions, record->name, ORIGIN_RECOVERY, &record->owner, error);
	struct recorder_setup setup;

	if (!session)
		return -1;

	text_format(session->output_name, sizeof(session->output_name), "%s",
		    path_name(record->base_path));
	progress_set_file(session->progress, record->current.path);
	set_flight(session, record->flight);
	setup = recorder_setup(session);
	session->recorder = recorder_recover(&setup, session_file, error);
	if (!session->recorder) {
		free_session(session);
		return -1;
	}

	/* It is older than any session that waits for it. */
	list_prepend(&sessions->all, &session->link, session);
	return 0;
}

void sessions_admit(struct sessions *sessions)
{
	sessions->admitting = true;
	wake_loop(sessions);
}

void session_hold(struct session *session)
{
	session->holders++;
}

void session_release(struct session *session)
{
	session->holders--;
	wake_loop(session->daemon->sessions);
}

void session_stop(struct session *session, enum end_reason reason)
{
	/* Its client asked for all that happens until the command ends, or until it says so itself.
	 */
	bool cuts_short = reason == END_SHUTDOWN && session->origin == ORIGIN_RECORD &&
			  session->began && !session->settings.extract &&
			  !progress_end_is_asked(session->progress);
	struct error error;

	if (!session_is_running(session))
		return;

	error_set(&error, "the daemon shut down, so the recording was cut short");
	session->stop_asked = true;
	progress_end(session->progress, reason, cuts_short ? &error : NULL);
	wake_loop(session->daemon->sessions);
}

/* A session that waits for its turn is as busy as the one that it waits for. */
static void notice_activity(struct session *session)
{
	const struct session *worker =
		session->recorder ? session : find_predecessor(session->daemon->sessions, session);
	uint64_t activity = worker ? recorder_activity(worker->recorder) : 0;

	if (activity != session->activity)
		session->active_at = monotonic_ms();
	session->activity = activity;
}

bool session_is_stuck(struct session *session, uint64_t since, struct error *error)
{
	uint64_t timeout = session->daemon->config.stop_timeout_ms;
	const struct report *report;
	bool stuck;

	notice_activity(session);
	stuck = monotonic_ms() >= MAX(since, session->active_at) + timeout;
	report = progress_hold(session->progress);

	if (stuck && session->state == STATE_STARTING)
		error_set(
			error,
			"the start of session %s has stood still for %s; is its file system frozen?",
			session->name, units_duration(timeout).text);
	else if (stuck && report->flight)
		error_set(
			error,
			"the disk has not answered for %s; the window is in memory, and is saved if the disk returns",
			units_duration(timeout).text);
	else if (stuck)
		error_set(error,
			  "the disk has not answered for %s; the trace is in %s" SUFFIX_PART
			  ", and is completed if the disk returns",
			  units_duration(timeout).text, report->file);

	progress_release(session->progress);
	return stuck;
}

json_t *session_describe_file(struct session *session, struct progress *file)
{
	return describe_session(session->name, session->owner.uid, session->settings.strict,
				hooks_count(session->daemon->hooks, session->name), file);
}

json_t *session_describe(struct session *session)
{
	if (session->recorder)
		recorder_measure(session->recorder);
	return session_describe_file(session, session->progress);
}

int sessions_open(struct daemon *daemon, struct error *error)
{
	struct sessions *sessions = calloc(1, sizeof(*sessions));

	if (!sessions)
		return error_no_memory(error);

	daemon->sessions = sessions;
	sessions->daemon = daemon;
	sessions->changed_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (sessions->changed_fd >= 0)
		sessions->changed = event_new(daemon->base, sessions->changed_fd,
					      EV_READ | EV_PERSIST, update, sessions);

	if (!sessions->changed || event_add(sessions->changed, NULL) < 0)
		return error_errno(error, "cannot wait for sessions");
	return 0;
}

void sessions_close(struct sessions *sessions)
{
	struct session *session, *next;

	if (!sessions)
		return;

	for (session = list_first(&sessions->all); session; session = next) {
		next = list_next(&session->link);
		session_stop(session, END_SHUTDOWN);
		free_session(session);
	}

	if (sessions->changed)
		event_free(sessions->changed);
	io_close(&sessions->changed_fd);
	free(sessions);
}
