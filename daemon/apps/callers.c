/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "apps/callers.h"

#include <string.h>
#include <unistd.h>

#include "apps/audience.h"
#include "base/io.h"
#include "base/thread.h"
#include "core/listener.h"

/* Of one user's connections that have not sent their request yet. */
#define MOST_WAITING_OF_A_USER 32
#define MOST_WAITING 512

/* A request waits in the backlog while the daemon restarts. An older date is a wrong one. */
#define OLDEST_REQUEST_NS (60 * UINT64_C(1000000000))

static const struct timeval longest_wait = { .tv_sec = 5 };

struct callers {
	struct sessions *sessions;
	struct list waiting;
};

struct caller {
	struct list_link link;
	struct callers *callers;
	int fd;
	struct event *readable;
	struct credentials peer;
	pid_t pid;
	char message[APP_REQUEST_MAX + 1];
	size_t size;
};

static void drop(struct caller *caller)
{
	list_remove(&caller->callers->waiting, &caller->link);
	loop_free_event(caller->readable);
	credentials_clear(&caller->peer);
	io_close(&caller->fd);
	free(caller);
}

static void deliver(const struct caller *caller)
{
	struct app_call call = { .pid = (uint32_t)caller->pid,
				 .uid = caller->peer.uid,
				 .time_ns = monotonic_ns(),
				 .fd = caller->fd };
	uint64_t age;

	if (!app_request_parse(caller->message, &call.request))
		return;

	age = subtract_or_zero(realtime_ns(), call.request.ended_ns);
	if (age <= MIN(OLDEST_REQUEST_NS, call.time_ns))
		call.time_ns -= age;
	audience_deliver(caller->callers->sessions, &caller->peer, &call);
}

/* Returns false if the rest of the request is still to come. */
static bool receive(struct caller *caller)
{
	ssize_t got;

	do {
		got = read(caller->fd, caller->message + caller->size,
			   APP_REQUEST_MAX - caller->size);
		caller->size += (size_t)MAX(got, 0);
	} while (got > 0 && caller->size < APP_REQUEST_MAX &&
		 strlen(caller->message) == caller->size);

	if (got >= 0)
		deliver(caller);
	return got >= 0 || errno != EAGAIN;
}

static void on_readable(UNUSED evutil_socket_t fd, short what, void *caller)
{
	if ((what & EV_TIMEOUT) || receive(caller))
		drop(caller);
}

static bool may_wait(const struct caller *caller)
{
	size_t own = 0, all = 0;

	for (const struct caller *other = list_first(&caller->callers->waiting); other;
	     other = list_next(&other->link), all++)
		own += other->peer.uid == caller->peer.uid;
	return own <= MOST_WAITING_OF_A_USER && all <= MOST_WAITING;
}

static bool wait_for_rest(struct caller *caller)
{
	struct loop *loop = sessions_runtime(caller->callers->sessions)->loop;

	if (!may_wait(caller))
		return false;

	caller->readable =
		event_new(loop_base(loop), caller->fd, EV_READ | EV_PERSIST, on_readable, caller);
	return caller->readable && event_add(caller->readable, &longest_wait) == 0;
}

void callers_add(struct callers *callers, int fd)
{
	struct caller *caller = calloc(1, sizeof(*caller));

	if (!caller) {
		close(fd);
		return;
	}

	caller->callers = callers;
	caller->fd = fd;
	list_append(&callers->waiting, &caller->link, caller);
	if (listener_identify(fd, &caller->peer, &caller->pid, IGNORE_ERROR) < 0 ||
	    receive(caller) || !wait_for_rest(caller))
		drop(caller);
}

struct callers *callers_new(struct sessions *sessions, struct error *error)
{
	struct callers *callers = alloc_zeroed(sizeof(*callers), error);

	if (callers)
		callers->sessions = sessions;
	return callers;
}

void callers_free(struct callers *callers)
{
	struct caller *next;

	for (struct caller *caller = callers ? list_first(&callers->waiting) : NULL; caller;
	     caller = next) {
		next = list_next(&caller->link);
		drop(caller);
	}
	free(callers);
}
