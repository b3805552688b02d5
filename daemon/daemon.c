/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "daemon.h"

#include <fcntl.h>
#include <grp.h>
#include <sys/resource.h>
#include <syslog.h>
#include <unistd.h>

#include "base/io.h"
#include "core/log.h"
#include "core/systemd.h"
#include "notify/hooks.h"
#include "notify/metrics.h"
#include "protocol/protocol.h"
#include "sessions/abandoned.h"
#include "sessions/configured.h"
#include "sessions/sessions.h"
#include "signals.h"
#include "varlink/server.h"

/* How long a shutdown waits for hooks. What is not done by then is done at the next start. */
#define HOOK_PATIENCE_MS 5000

#define EXPECTED_DESCRIPTORS 4096

static const struct timeval shutdown_tick = { .tv_usec = 250000 };

void daemon_notice_change(struct daemon *daemon)
{
	control_refresh(daemon->control);

	/* The loop's next round sends the last replies. */
	if (daemon->shutting_down && !daemon->job_count && sessions_are_idle(daemon->sessions))
		event_base_loopexit(daemon->base, &(struct timeval){ .tv_usec = 1 });
}

/* Threads that wait for a stuck disk cannot be joined, so nothing is torn down. */
static void abandon_stuck_work(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
	struct daemon *daemon = context;
	struct session *session = NULL;
	bool patient = monotonic_ms() < daemon->shutdown_began + daemon->config.stop_timeout_ms;
	struct error error;

	if (monotonic_ms() >=
	    daemon->shutdown_began + MIN(HOOK_PATIENCE_MS, daemon->config.stop_timeout_ms / 2))
		hooks_cancel(daemon->hooks);

	if (patient || sessions_make_progress(daemon->sessions, daemon->shutdown_began)) {
		systemd_ask_for_time(daemon->config.stop_timeout_ms);
		return;
	}

	while ((session = sessions_next(daemon->sessions, session)))
		if (session_is_running(session) &&
		    session_is_stuck(session, daemon->shutdown_began, &error))
			log_error(session->name, &error);

	log_line(LOG_ERR, "giving up; the next start completes what is left");
	log_stop();
	_exit(STATUS_FAILED);
}

void daemon_shut_down(struct daemon *daemon)
{
	struct session *session = NULL;

	if (daemon->shutting_down)
		return;

	daemon->shutting_down = true;
	daemon->shutdown_began = monotonic_ms();
	systemd_tell("STOPPING=1");
	while ((session = sessions_next(daemon->sessions, session)))
		session_stop(session, END_SHUTDOWN);

	event_add(daemon->shutdown_timer, &shutdown_tick);
	daemon_notice_change(daemon);
}

/*
 * A session takes four descriptors for each CPU, and two for each pipe that its queue grows by.
 * Once there are threads, enlarging the table waits for a grace period, in which a ring can wrap.
 */
static void make_room_for_descriptors(void)
{
	struct rlimit limit;
	int highest;

	if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
		return;

	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	highest = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC,
			(int)MIN(limit.rlim_cur, EXPECTED_DESCRIPTORS) - 1);
	io_close(&highest);
}

static int set_up(struct daemon *daemon, struct error *error)
{
	const struct group *group = getgrnam(ACCESS_GROUP);

	daemon->group = group ? group->gr_gid : (gid_t)-1;
	daemon->cpu_count = (uint32_t)sysconf(_SC_NPROCESSORS_ONLN);
	daemon->budget = BUDGET_UNLIMITED;
	budget_set_limit(&daemon->budget, daemon->config.max_buffer_memory);
	daemon->base = event_base_new();
	if (daemon->base)
		daemon->shutdown_timer =
			event_new(daemon->base, -1, EV_PERSIST, abandon_stuck_work, daemon);
	if (!daemon->shutdown_timer)
		return error_set(error, "cannot make the event loop");

	if (sessions_open(daemon, error) < 0 || signals_open(daemon, error) < 0 ||
	    hooks_open(daemon, error) < 0 || metrics_open(daemon, error) < 0 ||
	    control_open(daemon, error) < 0 || systemd_open(daemon, error) < 0)
		return -1;
	return leftovers_recover(daemon, error);
}

static void tear_down(struct daemon *daemon)
{
	systemd_close(daemon->service);
	control_close(daemon->control);
	signals_close(daemon->signals);
	hooks_close(daemon->hooks);
	metrics_close(daemon->metrics);
	sessions_close(daemon->sessions);
	kallsyms_cache_clear(&daemon->kallsyms);
	if (daemon->shutdown_timer)
		event_free(daemon->shutdown_timer);
	if (daemon->base)
		event_base_free(daemon->base);
}

int daemon_run(struct daemon *daemon)
{
	struct error error = { 0 };

	make_room_for_descriptors();
	if (log_start(&error) < 0) {
		log_error(NULL, &error);
		return STATUS_FAILED;
	}

	kallsyms_cache_init(&daemon->kallsyms);
	if (set_up(daemon, &error) < 0) {
		log_error(NULL, &error);
		daemon->exit_status = error.usage ? STATUS_USAGE : STATUS_FAILED;
	} else {
		configured_autostart(daemon);
		hooks_resume(daemon->hooks);
		metrics_update(daemon->metrics);
		systemd_tell("READY=1");
		if (!daemon_is_private(daemon))
			log_line(LOG_INFO, "version " PACKAGE_VERSION " is ready");
		event_base_dispatch(daemon->base);
	}

	tear_down(daemon);
	log_stop();
	return daemon->exit_status;
}
