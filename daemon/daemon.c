/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "daemon.h"

#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <syslog.h>
#include <unistd.h>

#include "apps/app-socket.h"
#include "base/io.h"
#include "base/thread.h"
#include "base/version.h"
#include "core/log.h"
#include "core/systemd.h"
#include "methods/methods.h"
#include "notify/hooks.h"
#include "notify/log-lines.h"
#include "protocol/protocol.h"
#include "sessions/abandoned.h"
#include "sessions/configured.h"
#include "sessions/handover.h"
#include "state/file-index.h"
#include "varlink/server.h"

/* How long a shutdown waits for hooks. Those that are left run at the next start. */
#define HOOK_TIMEOUT_MS 5000
#define EXPECTED_DESCRIPTORS 4096
#define FILES_PER_SWEEP 64

/*
 * A client's first call should find the resumed sessions, and a call that comes during a handover
 * is for the next daemon. Neither must wait for a stuck disk.
 */
#define LONGEST_START_MS 10000
#define LONGEST_HANDOVER_MS 1000

/* systemd gives up on a start after 90 s, and a session may be waiting for a stuck disk. */
static const struct timeval ready_at_the_latest = { .tv_sec = 60 };
static const struct timeval tick = { .tv_usec = 250000 };
static const struct timeval handover_tick = { .tv_usec = HANDOVER_TICK_MS * 1000L };

static sigset_t handled_signals(void)
{
	const int numbers[] = { SIGUSR1, SIGUSR2,  SIGHUP,	 SIGTERM,
				SIGINT,	 SIGRTMIN, SIGRTMIN + 1, SIGRTMIN + 2 };
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		sigaddset(&set, numbers[i]);
	return set;
}

void signals_hold(void)
{
	sigset_t set = handled_signals();

	sigprocmask(SIG_BLOCK, &set, NULL);

	/* The failing call returns EPIPE or EFBIG instead, which is handled there. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);

	/* If SIGCHLD were ignored, waitpid() could not return a hook's status. */
	signal(SIGCHLD, SIG_DFL);
}

struct daemon {
	struct runtime *runtime;
	struct subscription log;
	struct sessions *sessions;
	struct metrics *metrics;
	struct hooks *hooks;
	struct services services;
	struct server *server;
	struct app_socket *app_socket;
	int signal_fd;
	struct event *signals;
	struct event *watchdog;

	struct subscription files;
	uint64_t file_count;
	bool sweeping;

	struct wanted *wanted;
	struct reload *reload; /* NULL in a private daemon */
	struct event *accept_timer;
	uint64_t accept_at; /* at the latest; 0 while it accepts */
	bool ready;

	uint64_t shutdown_began;
	struct event *shutdown_timer;
	struct event *handover_timer;
};

static void pause_accepting(struct daemon *daemon, uint64_t longest_ms)
{
	server_set_accepting(daemon->server, false);
	daemon->accept_at = monotonic_ms() + longest_ms;
	event_add(daemon->accept_timer, &tick);
}

static void accept_if_due(struct daemon *daemon)
{
	bool leaving = handover_is_under_way(daemon->sessions);

	if (!daemon->accept_at || (monotonic_ms() < daemon->accept_at &&
				   (leaving || sessions_are_resuming(daemon->sessions))))
		return;

	if (leaving)
		handover_log_delay(daemon->sessions);
	server_set_accepting(daemon->server, true);
	daemon->accept_at = 0;
	event_del(daemon->accept_timer);
}

static void notify_ready(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
	struct daemon *daemon = context;

	if (!daemon->ready && !sessions_are_shutting_down(daemon->sessions))
		systemd_tell("READY=1");
	daemon->ready = true;
}

/* Resumes suspended calls after a session or a job has changed, and ends a finished shutdown. */
static void on_change(void *context)
{
	struct daemon *daemon = context;

	handover_advance(daemon->sessions);
	accept_if_due(daemon);
	app_socket_refresh(daemon->app_socket, !daemon->accept_at);
	server_refresh(daemon->server);
	if (!daemon->ready && !sessions_are_starting(daemon->sessions))
		notify_ready(-1, 0, daemon);

	if (sessions_are_shutting_down(daemon->sessions) &&
	    !handover_is_under_way(daemon->sessions) && !loop_has_jobs(daemon->runtime->loop) &&
	    sessions_are_idle(daemon->sessions)) {
		server_set_accepting(daemon->server, false);
		app_socket_refresh(daemon->app_socket, false);
		event_base_loopexit(loop_base(daemon->runtime->loop), NULL);
	}
}

static void on_tick(UNUSED evutil_socket_t fd, UNUSED short what, void *daemon)
{
	on_change(daemon);
}

/* Threads that wait for a stuck disk cannot be joined, so nothing is torn down. */
static void abandon_stuck_work(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
	struct daemon *daemon = context;
	uint64_t timeout = daemon->runtime->config.stop_timeout_ms, began = daemon->shutdown_began;
	struct session *session = NULL;
	struct error error;

	if (monotonic_ms() >= began + MIN(HOOK_TIMEOUT_MS, timeout / 2))
		hooks_cancel(daemon->hooks);

	if (sessions_make_progress(daemon->sessions, began) || monotonic_ms() < began + timeout ||
	    handover_has_waiting_sessions(daemon->sessions)) {
		systemd_ask_for_time(timeout);
		return;
	}

	while ((session = sessions_next(daemon->sessions, session)))
		if (session_is_running(session) && session_is_stuck(session, began, &error))
			log_error(session_name(session), &error);

	log_line(LOG_ERR, "giving up; the next start completes what is left");

	/* A stuck thread keeps the descriptors open, and clients would wait on the socket. */
	server_close(daemon->server);
	app_socket_close(daemon->app_socket, false);
	log_stop();
	_exit(STATUS_FAILED);
}

static void begin_to_exit(struct daemon *daemon)
{
	daemon->shutdown_began = monotonic_ms();
	systemd_tell("STOPPING=1");
	event_add(daemon->shutdown_timer, &tick);
	on_change(daemon);
}

/* Completes every file, then ends the loop. */
static void shut_down(void *context)
{
	struct daemon *daemon = context;

	if (sessions_are_shutting_down(daemon->sessions) &&
	    !handover_is_under_way(daemon->sessions))
		return;

	sessions_shut_down(daemon->sessions);
	begin_to_exit(daemon);
}

/* Waiting hooks are for the next daemon too. */
static void hand_over(struct daemon *daemon)
{
	log_line(LOG_INFO, "leaving the sessions to the next flyrecd");
	pause_accepting(daemon, LONGEST_HANDOVER_MS);
	hooks_cancel(daemon->hooks);
	handover_begin(daemon->sessions);
	event_add(daemon->handover_timer, &handover_tick);
	begin_to_exit(daemon);
}

static void after_reload(void *context)
{
	const struct daemon *daemon = context;

	hooks_resume(daemon->hooks);
	metrics_update(daemon->metrics);
}

static void handle_signals(evutil_socket_t fd, UNUSED short what, void *context)
{
	struct daemon *daemon = context;
	struct signalfd_siginfo info;
	sigset_t got;

	sigemptyset(&got);
	while (read(fd, &info, sizeof(info)) > 0)
		sigaddset(&got, (int)info.ssi_signo);

	if (sigismember(&got, SIGTERM) || sigismember(&got, SIGINT))
		shut_down(daemon);
	if (sessions_are_shutting_down(daemon->sessions))
		return;

	if (sigismember(&got, SIGRTMIN))
		configured_save_all(daemon->sessions, true);
	if (sigismember(&got, SIGRTMIN + 1))
		configured_save_all(daemon->sessions, false);
	if (!runtime_is_service(daemon->runtime))
		return;

	if (sigismember(&got, SIGRTMIN + 2)) {
		hand_over(daemon);
		return;
	}

	if (sigismember(&got, SIGHUP))
		reload_request(daemon->reload);
	if (sigismember(&got, SIGUSR1) || sigismember(&got, SIGUSR2))
		configured_signal(daemon->sessions, daemon->wanted, sigismember(&got, SIGUSR1),
				  sigismember(&got, SIGUSR2));
}

static void sweep_index(void *context)
{
	file_index_sweep(((const struct daemon *)context)->runtime->state_dir);
}

static void end_sweep(void *context)
{
	((struct daemon *)context)->sweeping = false;
}

static void count_file(void *context, const struct bus_message *message)
{
	struct daemon *daemon = context;

	if (message->notice && message->notice->file &&
	    daemon->file_count++ % FILES_PER_SWEEP == 0 && !daemon->sweeping)
		daemon->sweeping = loop_start_job(daemon->runtime->loop, sweep_index, end_sweep,
						  daemon, IGNORE_ERROR) == 0;
}

static struct hook_counts count_hooks(void *context, const char *name)
{
	return hooks_count(((const struct daemon *)context)->hooks, name);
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

static int open_sessions_and_subscribers(struct daemon *daemon, struct error *error)
{
	struct runtime *runtime = daemon->runtime;

	bus_subscribe(&runtime->bus, &daemon->log,
		      runtime_is_service(runtime) ? log_lines_of_service :
						    log_lines_of_private_daemon,
		      NULL);
	bus_subscribe(&runtime->bus, &daemon->files, count_file, daemon);

	daemon->sessions = sessions_open(runtime, count_hooks, daemon, error);
	if (daemon->sessions)
		daemon->wanted = wanted_open(daemon->sessions, error);
	if (daemon->wanted)
		daemon->metrics = metrics_open(daemon->sessions, error);
	if (daemon->metrics)
		daemon->hooks = hooks_open(runtime, daemon->metrics, error);
	return daemon->hooks ? 0 : -1;
}

static int set_up(struct daemon *daemon, struct error *error)
{
	struct runtime *runtime = daemon->runtime;
	const struct group *group = getgrnam(ACCESS_GROUP);
	sigset_t handled = handled_signals();

	runtime->group = group ? group->gr_gid : (gid_t)-1;
	runtime->loop = loop_new(on_change, daemon, error);
	if (!runtime->loop || open_sessions_and_subscribers(daemon, error) < 0)
		return -1;

	daemon->shutdown_timer =
		event_new(loop_base(runtime->loop), -1, EV_PERSIST, abandon_stuck_work, daemon);
	daemon->accept_timer = event_new(loop_base(runtime->loop), -1, EV_PERSIST, on_tick, daemon);
	daemon->handover_timer =
		event_new(loop_base(runtime->loop), -1, EV_PERSIST, on_tick, daemon);
	daemon->signal_fd = signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK);
	daemon->signals = loop_watch(runtime->loop, daemon->signal_fd, handle_signals, daemon);
	if (!daemon->shutdown_timer || !daemon->accept_timer || !daemon->handover_timer ||
	    !daemon->signals)
		return error_errno(error, "cannot wait for signals");

	if (runtime_is_service(runtime)) {
		daemon->reload =
			reload_new(daemon->sessions, daemon->wanted, after_reload, daemon, error);
		if (!daemon->reload)
			return -1;
	}

	daemon->services =
		(struct services){ runtime, daemon->sessions, daemon->wanted, daemon->reload };
	daemon->server = server_open(&(struct server_setup){ runtime->loop, runtime->socket_path,
							     runtime->group, daemon_methods,
							     &daemon->services, runtime->owner_fd,
							     shut_down, daemon },
				     error);
	if (daemon->server)
		daemon->app_socket = app_socket_open(daemon->sessions, error);
	if (!daemon->app_socket ||
	    systemd_feed_watchdog(runtime->loop, &daemon->watchdog, error) < 0)
		return -1;

	return abandoned_recover(daemon->sessions, daemon->wanted, error);
}

static void tear_down(struct daemon *daemon)
{
	server_close(daemon->server);
	app_socket_close(daemon->app_socket,
			 daemon->sessions && handover_is_done(daemon->sessions));
	hooks_close(daemon->hooks);
	metrics_close(daemon->metrics);
	reload_free(daemon->reload);
	wanted_close(daemon->wanted);
	sessions_close(daemon->sessions);
	loop_free_event(daemon->watchdog);
	loop_free_event(daemon->signals);
	loop_free_event(daemon->shutdown_timer);
	loop_free_event(daemon->accept_timer);
	loop_free_event(daemon->handover_timer);
	io_close(&daemon->signal_fd);
	loop_free(daemon->runtime->loop);
}

int daemon_run(struct runtime *runtime)
{
	struct daemon daemon = { .runtime = runtime, .signal_fd = -1 };
	int status = STATUS_DONE;
	struct error error;

	make_room_for_descriptors();
	if (log_start(&error) < 0) {
		log_error(NULL, &error);
		return STATUS_FAILED;
	}

	if (set_up(&daemon, &error) < 0) {
		log_error(NULL, &error);
		status = error.usage ? STATUS_USAGE : STATUS_FAILED;
	} else {
		pause_accepting(&daemon, LONGEST_START_MS);
		hooks_resume(daemon.hooks);
		metrics_update(daemon.metrics);
		event_base_once(loop_base(runtime->loop), -1, EV_TIMEOUT, notify_ready, &daemon,
				&ready_at_the_latest);
		if (runtime_is_service(runtime))
			log_line(LOG_INFO, "version %s is ready", build_version);
		event_base_dispatch(loop_base(runtime->loop));

		/* One more round sends the last replies. */
		event_base_loop(loop_base(runtime->loop), EVLOOP_NONBLOCK | EVLOOP_ONCE);
	}

	tear_down(&daemon);
	log_stop();
	return status;
}
