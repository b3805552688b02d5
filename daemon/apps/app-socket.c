/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "apps/app-socket.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "apps/audience.h"
#include "apps/callers.h"
#include "apps/flood.h"
#include "base/io.h"
#include "base/text.h"
#include "base/thread.h"
#include "core/listener.h"
#include "core/systemd.h"

/* Root passes any access list, so the work is bounded as well: so many connections, then a rest. */
#define CONNECTIONS_BEFORE_REST 512
#define CONNECTIONS_AT_ONCE 32
#define TICK_MS 100

static const struct timeval tick = { .tv_usec = TICK_MS * 1000L };

struct app_socket {
	struct sessions *sessions;
	struct callers *callers;
	const char *path;
	int fd; /* or -1 */
	bool is_systemds;
	bool accepting;
	struct event *acceptable;
	struct event *timer;
	unsigned int accepted; /* since the last tick */
	struct flood flood;
	struct acl acl;
	bool acl_is_applied;
};

static void warn_audience(const struct app_socket *app_socket, const struct error *error)
{
	struct session *session = NULL;

	while ((session = audience_next(app_socket->sessions, session)))
		progress_warn(session_progress(session), "programs cannot fire its trigger: %s",
			      error->message);
}

static void start_timer(const struct app_socket *app_socket)
{
	if (!evtimer_pending(app_socket->timer, NULL))
		evtimer_add(app_socket->timer, &tick);
}

static void update_acl(struct app_socket *app_socket)
{
	struct acl acl = { 0 };
	struct error error;

	if (flood_list_bans(&app_socket->flood, monotonic_ms(), &acl))
		start_timer(app_socket);
	audience_list_callers(app_socket->sessions, &acl);

	if (!app_socket->acl_is_applied || !acl_equal(&acl, &app_socket->acl))
		app_socket->acl_is_applied = acl_apply(&acl, app_socket->path) == 0;
	if (!app_socket->acl_is_applied) {
		error_errno(&error, "cannot set the access to %s", app_socket->path);
		warn_audience(app_socket, &error);
	}
	acl_clear(&app_socket->acl);
	app_socket->acl = acl;
}

static void ban(struct app_socket *app_socket, int fd)
{
	CLEANUP(credentials_clear) struct credentials peer = { 0 };
	struct session *session = NULL;

	update_acl(app_socket);
	if (listener_identify(fd, &peer, NULL, IGNORE_ERROR) < 0)
		return;

	while ((session = audience_next(app_socket->sessions, session)))
		if (audience_may_ask(session, &peer))
			progress_warn(
				session_progress(session),
				"uid %u asks for a trigger over %d times a second, so some of its requests are refused",
				(unsigned int)peer.uid, FLOOD_LIMIT);
}

/* Takes over @fd. */
static void admit(struct app_socket *app_socket, int fd)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);
	enum flood_verdict verdict = FLOOD_GOES_ON;

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0)
		verdict = flood_count(&app_socket->flood, peer.uid, monotonic_ms());
	if (verdict == FLOOD_BEGINS)
		ban(app_socket, fd);

	if (verdict == FLOOD_NONE)
		callers_add(app_socket->callers, fd);
	else
		close(fd);
}

static void accept_callers(evutil_socket_t listener, UNUSED short what, void *context)
{
	struct app_socket *app_socket = context;
	int fd = 0;

	for (int i = 0; i < CONNECTIONS_AT_ONCE && fd >= 0; i++) {
		fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
		if (fd >= 0) {
			app_socket->accepted++;
			admit(app_socket, fd);
		}
	}

	/* Out of descriptors, the socket stays readable and the loop would spin. */
	if (fd < 0 && errno != EAGAIN)
		app_socket->accepted = CONNECTIONS_BEFORE_REST;
	if (app_socket->accepted >= CONNECTIONS_BEFORE_REST)
		event_del(app_socket->acceptable);
	start_timer(app_socket);
}

static void on_tick(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
	struct app_socket *app_socket = context;

	app_socket->accepted = 0;
	app_socket_refresh(app_socket, app_socket->accepting);
}

static int listen_at_path(struct app_socket *app_socket, struct error *error)
{
	struct formatted directory = path_directory(app_socket->path);
	bool makes_directory = access(directory.text, F_OK) < 0;

	if (app_socket->path[0] != '/')
		return error_set(error, APP_SOCKET_VARIABLE " must be an absolute path");

	app_socket->fd = listener_open(app_socket->path, NO_GROUP, APP_SOCKET_VARIABLE, error);
	if (app_socket->fd < 0)
		return -1;

	/* The umask must not keep callers out. */
	if (makes_directory)
		chmod(directory.text, 0755);
	return 0;
}

static int watch(struct app_socket *app_socket, struct error *error)
{
	if (app_socket->fd < 0 && listen_at_path(app_socket, error) < 0)
		return -1;

	if (!app_socket->acceptable)
		app_socket->acceptable = loop_watch(sessions_runtime(app_socket->sessions)->loop,
						    app_socket->fd, accept_callers, app_socket);
	return app_socket->acceptable ? 0 : error_no_memory(error);
}

void app_socket_refresh(struct app_socket *app_socket, bool accepting)
{
	struct error error;

	app_socket->accepting = accepting;
	if (!accepting && app_socket->acceptable)
		event_del(app_socket->acceptable);
	if (!accepting || (app_socket->fd < 0 && !audience_next(app_socket->sessions, NULL)))
		return;

	if (watch(app_socket, &error) < 0) {
		warn_audience(app_socket, &error);
		return;
	}

	update_acl(app_socket);
	if (app_socket->accepted < CONNECTIONS_BEFORE_REST)
		event_add(app_socket->acceptable, NULL);
}

struct app_socket *app_socket_open(struct sessions *sessions, struct error *error)
{
	struct app_socket *app_socket = alloc_zeroed(sizeof(*app_socket), error);

	if (!app_socket)
		return NULL;

	app_socket->sessions = sessions;
	app_socket->path = app_socket_path();
	app_socket->fd = systemd_socket_at(app_socket->path);
	app_socket->is_systemds = app_socket->fd >= 0;
	if (app_socket->is_systemds)
		evutil_make_socket_nonblocking(app_socket->fd);

	app_socket->callers = callers_new(sessions, error);
	app_socket->timer =
		evtimer_new(loop_base(sessions_runtime(sessions)->loop), on_tick, app_socket);
	if (app_socket->callers && app_socket->timer)
		return app_socket;

	error_no_memory(error);
	app_socket_close(app_socket, true);
	return NULL;
}

void app_socket_close(struct app_socket *app_socket, bool is_handover)
{
	if (!app_socket)
		return;

	/* A connection would make systemd start the service again. */
	if (app_socket->is_systemds && !is_handover)
		acl_apply(&(struct acl){ 0 }, app_socket->path);
	if (!app_socket->is_systemds && app_socket->fd >= 0)
		unlink(app_socket->path);

	callers_free(app_socket->callers);
	loop_free_event(app_socket->acceptable);
	loop_free_event(app_socket->timer);
	acl_clear(&app_socket->acl);
	io_close(&app_socket->fd);
	free(app_socket);
}
