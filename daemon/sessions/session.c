/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "sessions/session.h"

#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/io.h"
#include "base/text.h"
#include "base/thread.h"
#include "base/units.h"
#include "options/options.h"
#include "sessions/messages.h"
#include "sessions/session-private.h"

/* Called from the session's threads too. */
static void wake_loop(void *sessions)
{
	eventfd_write(((const struct sessions *)sessions)->changed_fd, 1);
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
	session->stage = origin == ORIGIN_RECOVERY ? STAGE_FINISHING : STAGE_STARTING;
	settings_init(&session->settings);

	session->progress =
		progress_new(origin == ORIGIN_RECOVERY ? STATE_RECOVERING : STATE_STARTING,
			     wake_loop, sessions, error);
	if (session->progress)
		session->app_inbox = app_inbox_new(error);
	if (!session->app_inbox || credentials_copy(&session->owner, owner, error) < 0) {
		session_free(session);
		return NULL;
	}

	return session;
}

void session_free(struct session *session)
{
	session_spec_clear(&session->spec);
	json_decref(session->first_dump);
	progress_free(session->progress);
	app_inbox_free(session->app_inbox);
	settings_clear(&session->settings);
	credentials_clear(&session->owner);
	io_close(&session->output_dir_fd);
	free(session);
}

int session_make_settings(const struct session *session, const struct session_spec *spec,
			  struct settings *settings, struct error *error)
{
	if (options_apply(settings, &spec->options, error) < 0)
		return -1;

	settings->unattended = spec->unattended;
	if (!spec->has_client)
		settings_detach(settings);
	settings->after_fault = spec->after_fault;
	settings->has_hook = spec->has_hook;
	settings->client_pid = spec->client_pid;
	if (settings->persist && spec->has_client)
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

struct recorder_setup session_recorder_setup(const struct session *session)
{
	const struct runtime *runtime = session->sessions->runtime;
	bool resumable = runtime_is_service(runtime) && !session->settings.extract;

	return (struct recorder_setup){
		.tracefs = runtime->tracefs,
		.state_dir = runtime->state_dir,
		.name = session->name,
		.settings = &session->settings,
		.owner = &session->owner,
		.output_dir_fd = session->output_dir_fd,
		.progress = session->progress,
		.app_inbox = session->app_inbox,
		.kallsyms = &session->sessions->kallsyms,
		.budget = &session->sessions->budget,
		.spec = resumable ? &session->spec : NULL,
	};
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

const struct session_spec *session_spec(const struct session *session)
{
	return &session->spec;
}

struct progress *session_progress(const struct session *session)
{
	return session->progress;
}

struct app_inbox *session_app_inbox(const struct session *session)
{
	return session->app_inbox;
}

uint64_t session_memory(const struct session *session)
{
	return settings_memory(&session->settings, session->sessions->cpu_count);
}

struct requests *session_requests(const struct session *session)
{
	return session->recorder ? recorder_requests(session->recorder) : NULL;
}

bool session_is_running(const struct session *session)
{
	return session->stage < STAGE_ENDED;
}

bool session_is_active(const struct session *session)
{
	return session->stage <= STAGE_RECORDING && session->stop != STOP_ASKED;
}

bool session_is_recording(const struct session *session)
{
	return session->stage == STAGE_RECORDING;
}

bool session_has_begun(const struct session *session)
{
	return session->began;
}

bool session_was_stopped(const struct session *session)
{
	return session->stop == STOP_ASKED;
}

bool session_is_resumed(const struct session *session)
{
	return session->resumed;
}

bool session_is_handed_over(const struct session *session)
{
	struct status status = progress_get(session->progress);

	return status.released && status.reason == END_HANDOVER;
}

bool session_is_busy(const struct session *session)
{
	return (session->recorder || session_is_running(session)) &&
	       !session_is_handed_over(session);
}

struct session *session_find_predecessor(const struct session *session)
{
	for (struct session *other = list_first(&session->sessions->all); other;
	     other = list_next(&other->link)) {
		bool same_file = other->origin == ORIGIN_RECOVERY &&
				 strcmp(other->output_path, session->output_path) == 0;

		if (other != session && other->recorder &&
		    (strcmp(other->name, session->name) == 0 || same_file))
			return other;
	}

	return NULL;
}

/* A session that waits for its turn is as busy as its predecessor. */
uint64_t session_active_at(struct session *session)
{
	const struct session *worker =
		session->recorder ? session : session_find_predecessor(session);
	uint64_t activity = worker ? recorder_activity(worker->recorder) : 0;

	if (activity != session->activity)
		session->active_at = monotonic_ms();
	session->activity = activity;
	return session->active_at;
}

bool session_is_stuck(struct session *session, uint64_t since, struct error *error)
{
	uint64_t timeout = session->sessions->runtime->config.stop_timeout_ms;
	uint64_t active_at = session_active_at(session);
	struct status status;

	if (monotonic_ms() < MAX(since, active_at) + timeout)
		return false;

	status = progress_get(session->progress);
	if (session->stage <= STAGE_STARTING)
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

void session_set_wanted(struct session *session, bool wanted, uint64_t retry_at)
{
	session->wanted = wanted;
	session->retry_at = retry_at;
}

void session_set_earlier(struct session *session, const struct totals *earlier)
{
	session->earlier = *earlier;
}

bool session_is_wanted(const struct session *session)
{
	return session->wanted;
}

void session_refuse(struct session *session, const struct error *error)
{
	progress_fail(session->progress, error);
	progress_set_state(session->progress, STATE_FAILED, true);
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
	if (session->stop != STOP_ASKED)
		wake_loop(session->sessions);
	session->stop = STOP_ASKED;
}

void session_stop_once_begun(struct session *session)
{
	if (session->stop == STOP_NONE)
		session->stop = STOP_ONCE_BEGUN;
}

void session_hold(struct session *session)
{
	session->holders++;
}

void session_release(struct session *session)
{
	session->holders--;
	wake_loop(session->sessions);
}

void session_collect(struct session *session)
{
	session->stage = STAGE_COLLECTED;
}

json_t *session_describe_file(struct session *session, struct progress *file)
{
	const struct sessions *sessions = session->sessions;
	const struct session_facts facts = {
		.name = session->name,
		.owner = session->owner.uid,
		.strict = session->settings.strict,
		.hooks = sessions->count_hooks(sessions->context, session->name),
		.wanted = session->wanted,
		.retry_at = session->retry_at,
		.earlier = session->earlier,
	};

	return describe_session(&facts, file);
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

static void keep_first_dump(struct session *session, const struct notice *notice)
{
	struct status file = progress_get(notice->file);

	if (file.flight && file.files == 1 && file.state == STATE_COMPLETE && !notice->last)
		session->first_dump = session_describe_file(session, notice->file);
}

static const enum stage stages[] = {
	[STATE_STARTING] = STAGE_STARTING,   [STATE_WAITING] = STAGE_RECORDING,
	[STATE_RECORDING] = STAGE_RECORDING, [STATE_PAUSED] = STAGE_RECORDING,
	[STATE_FINISHING] = STAGE_FINISHING, [STATE_RECOVERING] = STAGE_FINISHING,
	[STATE_COMPLETE] = STAGE_ENDED,	     [STATE_FAILED] = STAGE_ENDED,
};

/* All notices are posted before the last state, so @status must be read before they are. */
void session_publish(struct session *session, const struct status *status)
{
	const struct bus_message about = { .name = session->name, .session = session };
	struct bus *bus = &session->sessions->runtime->bus;
	struct notice notice;

	if (status->started_at && !session->began) {
		session->began = true;
		session->stage = STAGE_RECORDING;
		messages_publish_start(bus, about, status);
	}

	session->warnings_published = MAX(session->warnings_published, status->inherited_warnings);
	while (session->warnings_published < status->warning_count)
		messages_publish_warning(bus, about,
					 status->warnings[session->warnings_published++]);

	while (progress_take_notice(session->progress, &notice)) {
		messages_publish_notice(bus, about, &notice);
		if (notice.kind == NOTICE_FILE && notice.file && session->origin == ORIGIN_RECORD)
			keep_first_dump(session, &notice);
		progress_free(notice.file);
	}

	if (!session_is_running(session) ||
	    (session->stage == STAGE_CHECKING_OWNER && status->state == STATE_STARTING))
		return;

	session->stage = stages[status->state];
	if (!session_is_running(session))
		messages_publish_end(bus, about, status);
}
