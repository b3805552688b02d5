/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "sessions/sessions.h"

#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/io.h"
#include "base/jsonx.h"
#include "base/thread.h"
#include "sessions/session-change.h"
#include "sessions/session-private.h"

#define KEPT_RESULTS 32

/* Clients do not wait for a resuming session whose threads have not run for this long. */
#define STALL_MS 2000

struct runtime *sessions_runtime(const struct sessions *sessions)
{
	return sessions->runtime;
}

void sessions_wake(struct sessions *sessions)
{
	eventfd_write(sessions->changed_fd, 1);
}

struct session *sessions_next_named(struct sessions *sessions, struct session *previous,
				    const char *name)
{
	struct session *session =
		previous ? list_next(&previous->link) : list_first(&sessions->all);

	while (session &&
	       (session->stage == STAGE_COLLECTED || (name && strcmp(session->name, name) != 0)))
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

json_t *sessions_describe(struct sessions *sessions, const char *name)
{
	struct session *session = NULL;
	json_t *found = json_array();

	while ((session = sessions_next_named(sessions, session, name)))
		if (sessions_find(sessions, session->name) == session)
			found = jsonx_append(found, session_describe(session));
	return found;
}

bool sessions_are_resuming(struct sessions *sessions)
{
	struct session *session = NULL;

	while ((session = sessions_next(sessions, session)))
		if (session->resumed && session->stage == STAGE_STARTING &&
		    monotonic_ms() < session_active_at(session) + STALL_MS)
			return true;
	return !sessions->admitting;
}

bool sessions_are_starting(struct sessions *sessions)
{
	struct session *session = NULL;

	while ((session = sessions_next(sessions, session)))
		if (session->wanted && session->stage <= STAGE_STARTING)
			return true;
	return sessions_are_resuming(sessions);
}

bool sessions_are_idle(struct sessions *sessions)
{
	for (struct session *session = list_first(&sessions->all); session;
	     session = list_next(&session->link))
		if (session_is_busy(session))
			return false;
	return true;
}

bool sessions_make_progress(struct sessions *sessions, uint64_t since)
{
	bool progress = false;

	for (struct session *session = list_first(&sessions->all); session;
	     session = list_next(&session->link))
		if (session_is_busy(session))
			progress |= !session_is_stuck(session, since, IGNORE_ERROR);
	return progress;
}

static void launch_if_due(struct sessions *sessions, struct session *session)
{
	struct recorder_setup setup = session_recorder_setup(session);
	struct error error;

	if (session->recorder || session->stage > STAGE_STARTING)
		return;

	if (session->stop == STOP_ASKED && !session->settings.extract)
		error_set(&error, STOPPED_BEFORE_START);
	else if (!sessions->admitting || session->stage == STAGE_CHECKING_OWNER ||
		 session_find_predecessor(session))
		return;
	else
		session->recorder = recorder_start(&setup, &error);

	if (!session->recorder)
		session_refuse(session, &error);
}

static void catch_up(struct session *session)
{
	bool was_running = session_is_running(session);
	struct status status = progress_get(session->progress);

	session_publish(session, &status);
	if (session->began && session->stop == STOP_ONCE_BEGUN)
		session_stop(session, END_STOPPED);
	session_change_advance(session, &status);
	if (session_is_running(session))
		return;

	if (status.released) {
		recorder_free(session->recorder);
		session->recorder = NULL;
	}
	if (!was_running)
		return;

	/* The descriptor would keep the file system from being unmounted. */
	io_close(&session->output_dir_fd);
	if (session->stop == STOP_ASKED && !error_is_set(&status.error) && !session->holders &&
	    session->origin != ORIGIN_RECOVERY)
		session_collect(session);
}

/* The recorder goes first, since it may use the change's settings. */
static void free_session(struct session *session)
{
	recorder_free(session->recorder);
	session_change_free(session);
	session_free(session);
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
			session_collect(session);
	}

	for (session = list_first(&sessions->all); session; session = next) {
		next = list_next(&session->link);
		if (session->stage == STAGE_COLLECTED && !session->holders && !session->recorder) {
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

	loop_notify(sessions->runtime->loop);
	forget_old_results(sessions);
}

void sessions_admit(struct sessions *sessions)
{
	sessions->admitting = true;
	sessions_wake(sessions);
}

bool sessions_are_admitted(const struct sessions *sessions)
{
	return sessions->admitting;
}

void sessions_shut_down(struct sessions *sessions)
{
	struct session *session = NULL;

	sessions->state = SHUTTING_DOWN;
	while ((session = sessions_next(sessions, session)))
		session_stop(session, END_SHUTDOWN);
}

bool sessions_are_shutting_down(const struct sessions *sessions)
{
	return sessions->state != SERVING;
}

uint64_t sessions_memory(struct sessions *sessions)
{
	return budget_charged(&sessions->budget);
}

void sessions_reconfigure(struct sessions *sessions)
{
	budget_set_limit(&sessions->budget, sessions->runtime->config.max_buffer_memory);
}

struct sessions *sessions_open(struct runtime *runtime,
			       struct hook_counts (*count_hooks)(void *context, const char *name),
			       void *context, struct error *error)
{
	struct sessions *sessions = alloc_zeroed(sizeof(*sessions), error);

	if (!sessions)
		return NULL;

	*sessions = (struct sessions){ .runtime = runtime,
				       .count_hooks = count_hooks,
				       .context = context };
	sessions->cpu_count = (uint32_t)sysconf(_SC_NPROCESSORS_ONLN);
	sessions->budget = BUDGET_UNLIMITED;
	settings_init(&sessions->no_settings);
	sessions_reconfigure(sessions);
	sessions->kallsyms = KALLSYMS_CACHE_EMPTY;

	sessions->changed_fd = io_eventfd(error);
	sessions->changed = loop_watch(runtime->loop, sessions->changed_fd, update, sessions);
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
		free_session(session);
	}

	kallsyms_cache_clear(&sessions->kallsyms);
	loop_free_event(sessions->changed);
	io_close(&sessions->changed_fd);
	free(sessions);
}
