/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "sessions/sessions.h"

#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "base/thread.h"
#include "base/units.h"
#include "options/options.h"
#include "sessions/messages.h"
#include "sessions/sessions-private.h"

#define KEPT_RESULTS 32

/* Called from the sessions' threads too. */
void sessions_wake(void *sessions)
{
	eventfd_write(((const struct sessions *)sessions)->changed_fd, 1);
}

bool session_is_running(const struct session *session)
{
	return session->state != STATE_COMPLETE && session->state != STATE_FAILED;
}

bool session_is_recording(const struct session *session)
{
	return session->state == STATE_WAITING || session->state == STATE_RECORDING ||
	       session->state == STATE_PAUSED;
}

bool session_is_active(const struct session *session)
{
	return !session->stop_asked &&
	       (session->state == STATE_STARTING || session_is_recording(session));
}

bool session_has_begun(const struct session *session)
{
	return session->began;
}

const char *session_name(const struct session *session)
{
	return session->name;
}

uid_t session_owner(const struct session *session)
{
	return session->owner.uid;
}

enum session_origin session_origin(const struct session *session)
{
	return session->origin;
}

const struct settings *session_settings(const struct session *session)
{
	return &session->settings;
}

const struct session_plan *session_plan(const struct session *session)
{
	return &session->plan;
}

void session_get_status(const struct session *session, struct status *status)
{
	progress_get(session->progress, status);
}

struct requests *session_requests(const struct session *session)
{
	return session->recorder ? recorder_requests(session->recorder) : NULL;
}

void session_collect(struct session *session)
{
	session->collected = true;
}

void session_set_wanted(struct session *session, bool wanted, uint64_t retry_at)
{
	session->wanted = wanted;
	progress_set_wanted(session->progress, wanted, retry_at);
}

void session_set_gap(struct session *session, const struct gap *gap)
{
	progress_set_gap(session->progress, gap);
}

void session_set_earlier(struct session *session, const struct totals *earlier)
{
	progress_set_earlier(session->progress, earlier);
}

void session_warn(struct session *session, const char *warning)
{
	progress_warn(session->progress, "%s", warning);
}

void session_refuse(struct session *session, const struct error *error)
{
	progress_fail(session->progress, error);
	progress_set_state(session->progress, STATE_FAILED, true);
}

bool session_is_wanted(const struct session *session)
{
	return session->wanted;
}

uint64_t session_memory(const struct session *session)
{
	return settings_memory(&session->settings, session->sessions->cpu_count);
}

bool sessions_are_shutting_down(const struct sessions *sessions)
{
	return sessions->shutting_down;
}

void session_stop_once_begun(struct session *session)
{
	session->stops_once_begun = true;
}

struct session *sessions_next_named(struct sessions *sessions, struct session *previous,
				    const char *name)
{
	struct session *session =
		previous ? list_next(&previous->link) : list_first(&sessions->all);

	while (session && (session->collected || (name && strcmp(session->name, name) != 0)))
		session = list_next(&session->link);
	return session;
}

struct session *sessions_next(struct sessions *sessions, struct session *previous)
{
	return sessions_next_named(sessions, previous, NULL);
}

struct session *sessions_find(struct sessions *sessions, const char *name)
{
	struct session *session = NULL, *found = NULL;

	while ((session = sessions_next_named(sessions, session, name)))
		found = session;
	return found;
}

bool sessions_are_starting(struct sessions *sessions)
{
	struct session *session = NULL;

	while ((session = sessions_next(sessions, session)))
		if (session->wanted && session->state == STATE_STARTING)
			return true;
	return sessions_are_resuming(sessions);
}

static bool is_busy(const struct session *session)
{
	return (session->recorder || session_is_running(session)) &&
	       !session_is_handed_over(session);
}

bool sessions_are_idle(struct sessions *sessions)
{
	for (struct session *session = list_first(&sessions->all); session;
	     session = list_next(&session->link))
		if (is_busy(session))
			return false;
	return true;
}

bool sessions_make_progress(struct sessions *sessions, uint64_t since)
{
	bool progress = false;

	for (struct session *session = list_first(&sessions->all); session;
	     session = list_next(&session->link))
		if (is_busy(session))
			progress |= !session_is_stuck(session, since, IGNORE_ERROR);
	return progress;
}

void session_free(struct session *session)
{
	recorder_free(session->recorder);
	succession_forget_change(session);
	session_plan_clear(&session->plan);
	json_decref(session->first_dump);
	progress_free(session->progress);
	settings_clear(&session->settings);
	credentials_clear(&session->owner);
	io_close(&session->output_dir_fd);
	free(session);
}

struct session *session_new(struct sessions *sessions, const char *name, enum session_origin origin,
			    const struct credentials *owner, struct error *error)
{
	struct session *session = alloc_zeroed(sizeof(*session), error);

	if (!session)
		return NULL;

	text_format(session->name, sizeof(session->name), "%s", name);
	session->sessions = sessions;
	session->origin = origin;
	session->output_dir_fd = -1;
	session->state = origin == ORIGIN_RECOVERY ? STATE_RECOVERING : STATE_STARTING;
	settings_init(&session->settings);

	session->progress = progress_new(session->state, sessions_wake, sessions, error);
	if (!session->progress || credentials_copy(&session->owner, owner, error) < 0) {
		session_free(session);
		return NULL;
	}

	return session;
}

struct recorder_setup session_recorder_setup(const struct session *session)
{
	bool can_go_on = session->sessions->setup.hands_over && !session->settings.extract;
	return (struct recorder_setup){
		.tracefs = session->sessions->setup.tracefs,
		.state_dir = session->sessions->setup.state_dir,
		.name = session->name,
		.settings = &session->settings,
		.owner = &session->owner,
		.output_dir_fd = session->output_dir_fd,
		.progress = session->progress,
		.kallsyms = &session->sessions->kallsyms,
		.budget = &session->sessions->budget,
		.plan = can_go_on ? &session->plan : NULL,
	};
}

/* A session that is finishing, or being recovered, may hold the same instance or file. */
static struct session *find_predecessor(struct sessions *sessions, const struct session *session)
{
	for (struct session *other = list_first(&sessions->all); other;
	     other = list_next(&other->link)) {
		bool same_file = other->origin == ORIGIN_RECOVERY &&
				 strcmp(other->output_path, session->output_path) == 0;

		if (other != session && other->recorder &&
		    (strcmp(other->name, session->name) == 0 || same_file))
			return other;
	}

	return NULL;
}

static void launch_if_due(struct sessions *sessions, struct session *session)
{
	struct recorder_setup setup = session_recorder_setup(session);
	struct error error;

	if (session->recorder || session->state != STATE_STARTING)
		return;

	if (session->stop_asked && !session->settings.extract)
		error_set(&error, STOPPED_BEFORE_START);
	else if (!sessions->admitting || session->checks_owner ||
		 find_predecessor(sessions, session))
		return;
	else
		session->recorder = recorder_start(&setup, &error);

	if (!session->recorder)
		session_refuse(session, &error);
}

static void keep_first_dump(struct session *session, const struct notice *notice)
{
	struct status file;

	progress_get(notice->file, &file);
	if (file.flight && file.files == 1 && file.state == STATE_COMPLETE && !notice->last)
		session->first_dump = session_describe_file(session, notice->file);
}

/* All notices are posted before the last state, so @status must be read before they are. */
static void publish_changes(struct session *session, const struct status *status)
{
	const struct bus_message about = { .name = session->name, .session = session };
	struct bus *bus = session->sessions->setup.bus;
	bool was_running = session_is_running(session);
	struct notice notice;

	if (status->started_at && !session->began) {
		session->began = true;
		session->state = STATE_RECORDING;
		messages_publish_start(bus, about, status);
	}

	while (session->warnings_published < status->warning_count)
		messages_publish_warning(bus, about,
					 status->warnings[session->warnings_published++]);

	while (progress_take_notice(session->progress, &notice)) {
		messages_publish_notice(bus, about, &notice);
		if (notice.kind == NOTICE_FILE && notice.file && session->origin == ORIGIN_RECORD)
			keep_first_dump(session, &notice);
		progress_free(notice.file);
	}

	session->state = status->state;
	if (was_running && !session_is_running(session))
		messages_publish_end(bus, about, status);
}

static void catch_up(struct session *session)
{
	bool was_running = session_is_running(session), ended_as_asked;
	struct status status;

	progress_get(session->progress, &status);
	publish_changes(session, &status);
	if (session->began && session->stops_once_begun)
		session_stop(session, END_STOPPED);
	succession_follow(session, &status);
	if (session_is_running(session))
		return;

	ended_as_asked = session->stop_asked && !error_is_set(&status.error);
	if (status.released) {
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
		bool superseded = sessions_find(sessions, session->name) != session;

		if (!session_is_running(session) &&
		    ((results-- > KEPT_RESULTS && !session->wanted) || superseded))
			session->collected = true;
	}

	for (session = list_first(&sessions->all); session; session = next) {
		next = list_next(&session->link);
		if (session->collected && !session->holders && !session->recorder) {
			list_remove(&sessions->all, &session->link);
			session_free(session);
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

	sessions->setup.changed(sessions->setup.context);
	forget_old_results(sessions);
}

static int check_room(struct sessions *sessions, const struct session *wanted, struct error *error)
{
	const struct config *config = sessions->setup.config;
	uint64_t needed = settings_memory(&wanted->settings, sessions->cpu_count), used = 0;
	struct session *session = NULL;
	size_t running = 0;
	bool leaving = false;

	if (sessions->shutting_down)
		return error_set(error, "the daemon is shutting down");

	while ((session = sessions_next(sessions, session))) {
		if (session_is_active(session) && strcmp(session->name, wanted->name) == 0)
			return error_set(
				error,
				"session %s is running already; stop it, or choose another "
				"name",
				wanted->name);
		if (!session_is_running(session))
			continue;

		/* What a reload stops makes room for what it starts, which waits or is retried. */
		if (session->stop_asked && (wanted->origin == ORIGIN_CONFIGURATION ||
					    strcmp(session->name, wanted->name) == 0)) {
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
		"limit (max-buffer-memory); choose a smaller --buffer-size",
		units_size(needed).text,
		units_size(subtract_or_zero(config->max_buffer_memory, used)).text);
}

int sessions_check_output(const char *output, bool has_directory, struct error *error)
{
	if (output[0] != '/' && (!has_directory || strchr(output, '/')))
		return error_usage(error, "output: give an absolute path, or a bare name with a "
					  "descriptor of its directory");
	return 0;
}

int session_make_settings(const struct session *session, const struct session_plan *plan,
			  struct settings *settings, struct error *error)
{
	if (options_apply(settings, &plan->options, error) < 0)
		return -1;

	settings->unattended = plan->unattended;
	settings->detached = !plan->has_client;
	settings->after_fault = plan->after_fault;
	settings->has_hook = plan->has_hook;
	settings->client_pid = plan->client_pid;
	if (settings->persist && plan->has_client)
		return error_usage(
			error, "--persist is for `flyrec start`; a `record` ends with its client");
	if (settings->has_hook && credentials_are_restricted(&session->owner))
		return error_with_code(error, EPERM,
				       "only root may start %s, which has an on-complete program",
				       session->name);
	if (settings->privileged && credentials_are_restricted(&session->owner))
		return error_with_code(error, EPERM, "only root may use --%s",
				       settings->privileged);

	if (settings_check(settings, error) < 0)
		return -1;
	if (settings->only_command && !settings->command_pid)
		return error_usage(error, "-F needs the COMMAND of `flyrec record`");
	return 0;
}

static int apply_request(struct session *session, const struct session_request *request,
			 struct error *error)
{
	const struct session_config *configured =
		config_find(session->sessions->setup.config, session->name);
	CLEANUP(location_close) struct location location = { .dir_fd = -1 };
	struct session_plan *plan = &session->plan;
	const char *output;

	if (request->refusal) {
		*error = *request->refusal;
		return -1;
	}

	*plan = (struct session_plan){ .unattended = request->origin == ORIGIN_CONFIGURATION,
				       .has_client = request->origin == ORIGIN_RECORD,
				       .has_hook = configured && configured->hook.count,
				       .after_fault = request->after_fault,
				       .client_pid = request->client_pid };
	if ((configured && strlist_add_all(&plan->configured, &configured->options) < 0) ||
	    (!request->options_are_whole &&
	     strlist_add_all(&plan->options, &plan->configured) < 0) ||
	    (request->options && strlist_add_all(&plan->options, request->options) < 0))
		return error_no_memory(error);
	if (session_make_settings(session, plan, &session->settings, error) < 0)
		return -1;

	session->settings.starts_paused = request->paused;
	output = session->settings.output;
	if (output && sessions_check_output(output, request->output_dir_fd, error) < 0)
		return -1;

	progress_set_flight(session->progress, settings_is_flight(&session->settings));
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
	progress_set_flight(session->progress, record->flight);
	setup = session_recorder_setup(session);
	session->recorder = recorder_recover(&setup, session_file, error);
	if (!session->recorder) {
		session_free(session);
		return -1;
	}

	/* It is older than any session that waits for it. */
	list_prepend(&sessions->all, &session->link, session);
	return 0;
}

void sessions_admit(struct sessions *sessions)
{
	sessions->admitting = true;
	sessions_wake(sessions);
}

void sessions_shut_down(struct sessions *sessions)
{
	struct session *session = NULL;

	sessions->shutting_down = true;
	while ((session = sessions_next(sessions, session)))
		session_stop(session, END_SHUTDOWN);
}

void session_hold(struct session *session)
{
	session->holders++;
}

void session_release(struct session *session)
{
	session->holders--;
	sessions_wake(session->sessions);
}

void session_stop(struct session *session, enum end_reason reason)
{
	/* A shutdown is an error for a `record`, which runs until its client stops it. */
	bool cuts_short = reason == END_SHUTDOWN && session->origin == ORIGIN_RECORD &&
			  session->began && !session->settings.extract &&
			  !progress_end_is_asked(session->progress);
	struct error error;

	if (!session_is_running(session))
		return;

	error_set(&error, "the daemon shut down, so the recording was cut short");
	progress_end(session->progress, reason, cuts_short ? &error : NULL);

	/* Those who wait for the end ask again each time that they are woken. */
	if (!session->stop_asked)
		sessions_wake(session->sessions);
	session->stop_asked = true;
}

/* A session that waits for its turn is as busy as the one that it waits for. */
void session_notice_activity(struct session *session)
{
	const struct session *worker =
		session->recorder ? session : find_predecessor(session->sessions, session);
	uint64_t activity = worker ? recorder_activity(worker->recorder) : 0;

	if (activity != session->activity)
		session->active_at = monotonic_ms();
	session->activity = activity;
}

bool session_is_stuck(struct session *session, uint64_t since, struct error *error)
{
	uint64_t timeout = session->sessions->setup.config->stop_timeout_ms;
	struct status status;

	session_notice_activity(session);
	if (monotonic_ms() < MAX(since, session->active_at) + timeout)
		return false;

	progress_get(session->progress, &status);
	if (session->state == STATE_STARTING)
		error_set(
			error,
			"the start of session %s has stood still for %s; is its file system frozen?",
			session->name, units_duration(timeout).text);
	else if (settings_sends(&session->settings))
		error_set(error, "the receiver has not answered for %s; session %s goes on waiting",
			  units_duration(timeout).text, session->name);
	else if (status.flight)
		error_set(
			error,
			"the disk has not answered for %s; the window is in memory, and is saved if the disk returns",
			units_duration(timeout).text);
	else
		error_set(error,
			  "the disk has not answered for %s; the trace is in %s" SUFFIX_PART
			  ", and is completed if the disk returns",
			  units_duration(timeout).text, status.file);
	return true;
}

json_t *session_describe_file(struct session *session, struct progress *file)
{
	const struct sessions_setup *setup = &session->sessions->setup;

	return describe_session(session->name, session->owner.uid, session->settings.strict,
				setup->count_hooks(setup->context, session->name), file);
}

json_t *session_describe(struct session *session)
{
	if (session->recorder)
		requests_measure(recorder_requests(session->recorder));
	return session_describe_file(session, session->progress);
}

json_t *session_describe_result(struct session *session)
{
	static const char *const of_file[] = { "file",	     "bytes",	"events", "lost",
					       "lost_exact", "trigger", "cpus" };
	json_t *result = session_describe(session);

	for (size_t i = 0; i < ARRAY_SIZE(of_file) && session->first_dump; i++)
		json_object_set(result, of_file[i],
				json_object_get(session->first_dump, of_file[i]));
	return result;
}

uint64_t sessions_memory(struct sessions *sessions)
{
	return budget_charged(&sessions->budget);
}

void sessions_reconfigure(struct sessions *sessions)
{
	budget_set_limit(&sessions->budget, sessions->setup.config->max_buffer_memory);
}

struct sessions *sessions_open(const struct sessions_setup *setup, struct error *error)
{
	struct sessions *sessions = alloc_zeroed(sizeof(*sessions), error);

	if (!sessions)
		return NULL;

	sessions->setup = *setup;
	sessions->cpu_count = (uint32_t)sysconf(_SC_NPROCESSORS_ONLN);
	sessions->budget = BUDGET_UNLIMITED;
	settings_init(&sessions->no_settings);
	sessions_reconfigure(sessions);
	kallsyms_cache_init(&sessions->kallsyms);

	sessions->changed_fd = io_eventfd(error);
	sessions->changed = loop_watch(setup->loop, sessions->changed_fd, update, sessions);
	if (sessions->changed)
		return sessions;

	error_errno(error, "cannot wait for sessions");
	sessions_close(sessions);
	return NULL;
}

void sessions_close(struct sessions *sessions)
{
	struct session *session;

	if (!sessions)
		return;

	while ((session = list_pop(&sessions->all))) {
		session_stop(session, END_SHUTDOWN);
		session_free(session);
	}

	kallsyms_cache_clear(&sessions->kallsyms);
	loop_free_event(sessions->changed);
	io_close(&sessions->changed_fd);
	free(sessions);
}
