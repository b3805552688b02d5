/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include <err.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common.h"
#include "link.h"

#define SMALLEST_PIPE (4 * KIB)

static void open_pipes(struct link *link)
{
	int there[2], back[2];

	must(pipe(there));
	must(pipe(back));
	link->out[WAITER] = there[1];
	link->in[OTHER] = there[0];
	link->out[OTHER] = back[1];
	link->in[WAITER] = back[0];
}

static void open_unix(struct link *link)
{
	must(socketpair(AF_UNIX, SOCK_STREAM, 0, link->in));
	memcpy(link->out, link->in, sizeof(link->out));
}

static void open_tcp(struct link *link)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int listener = must(socket(AF_INET, SOCK_STREAM, 0));
	socklen_t size = sizeof(address);

	must(bind(listener, (struct sockaddr *)&address, size));
	must(listen(listener, 1));
	must(getsockname(listener, (struct sockaddr *)&address, &size));

	link->in[WAITER] = must(socket(AF_INET, SOCK_STREAM, 0));
	must(connect(link->in[WAITER], (struct sockaddr *)&address, size));
	link->in[OTHER] = must(accept(listener, NULL, NULL));
	memcpy(link->out, link->in, sizeof(link->out));
	close(listener);
}

static void write_byte(struct link *link, enum side side)
{
	must(write(link->out[side], "", 1));
}

static void read_byte(struct link *link, enum side side)
{
	char byte;

	must(read(link->in[side], &byte, 1));
}

/* As an event loop would: with a timeout, which does not expire. */
static void poll_for_byte(struct link *link, enum side side)
{
	must(poll(&(struct pollfd){ .fd = link->in[side], .events = POLLIN }, 1, 30000));
	read_byte(link, side);
}

static void open_queue(struct link *link)
{
	must(sem_init(&link->messages[WAITER], 0, 0));
	must(sem_init(&link->messages[OTHER], 0, 0));
}

static void post_message(struct link *link, enum side side)
{
	must(sem_post(&link->messages[!side]));
}

static void take_message(struct link *link, enum side side)
{
	must(sem_wait(&link->messages[side]));
}

static void init_mutex(struct link *link, int sharing, int protocol)
{
	pthread_mutexattr_t attributes;

	if (pthread_mutexattr_init(&attributes) ||
	    pthread_mutexattr_setpshared(&attributes, sharing) ||
	    pthread_mutexattr_setprotocol(&attributes, protocol) ||
	    pthread_mutex_init(&link->mutex, &attributes))
		errx(1, "cannot make a %s", link->type->name);
}

static void open_mutex(struct link *link)
{
	init_mutex(link, PTHREAD_PROCESS_PRIVATE, PTHREAD_PRIO_NONE);
}

static void open_pi_mutex(struct link *link)
{
	init_mutex(link, PTHREAD_PROCESS_PRIVATE, PTHREAD_PRIO_INHERIT);
}

static void open_shared_mutex(struct link *link)
{
	init_mutex(link, PTHREAD_PROCESS_SHARED, PTHREAD_PRIO_NONE);
}

static void lock_mutex(struct link *link, enum side side)
{
	(void)side;
	pthread_mutex_lock(&link->mutex);
}

static void unlock_mutex(struct link *link, enum side side)
{
	(void)side;
	pthread_mutex_unlock(&link->mutex);
}

static void open_file(struct link *link)
{
	char path[] = "/run/lock-XXXXXX";

	link->out[WAITER] = must(mkstemp(path));
	link->out[OTHER] = must(open(path, O_RDWR));
	must(unlink(path));
}

static void lock_file(struct link *link, enum side side)
{
	must(flock(link->out[side], LOCK_EX));
}

static void unlock_file(struct link *link, enum side side)
{
	must(flock(link->out[side], LOCK_UN));
}

static void lock_record(struct link *link, enum side side)
{
	must(lockf(link->out[side], F_LOCK, 1));
}

static void unlock_record(struct link *link, enum side side)
{
	must(lockf(link->out[side], F_ULOCK, 1));
}

static void open_condition(struct link *link)
{
	open_mutex(link);
	pthread_cond_init(&link->changed, NULL);
	link->turn = WAITER;
}

static void pass_turn(struct link *link, enum side side)
{
	pthread_mutex_lock(&link->mutex);
	link->turn = side == WAITER ? OTHER : WAITER;
	pthread_cond_broadcast(&link->changed);
	pthread_mutex_unlock(&link->mutex);
}

static void await_turn(struct link *link, enum side side)
{
	pthread_mutex_lock(&link->mutex);
	while (link->turn != side)
		pthread_cond_wait(&link->changed, &link->mutex);
	pthread_mutex_unlock(&link->mutex);
}

static void open_events(struct link *link)
{
	for (int side = WAITER; side <= OTHER; side++) {
		link->out[!side] = must(eventfd(0, 0));
		link->in[side] = must(epoll_create1(0));
		must(epoll_ctl(link->in[side], EPOLL_CTL_ADD, link->out[!side],
			       &(struct epoll_event){ .events = EPOLLIN }));
	}
}

static void post_event(struct link *link, enum side side)
{
	must(eventfd_write(link->out[side], 1));
}

static void take_event(struct link *link, enum side side)
{
	struct epoll_event event;
	eventfd_t count;

	must(epoll_wait(link->in[side], &event, 1, -1));
	must(eventfd_read(link->out[!side], &count));
}

static void open_small_pipe(struct link *link)
{
	open_pipes(link);
	must(fcntl(link->out[WAITER], F_SETPIPE_SZ, (int)SMALLEST_PIPE));
}

/* The request does not fit, and the other task's only answer is to read the rest of it. */
static void fill_or_drain(struct link *link, enum side side)
{
	char request[2 * SMALLEST_PIPE] = "";

	if (side == WAITER) {
		must(write(link->out[side], request, sizeof(request)));
		return;
	}
	for (size_t left = sizeof(request) - 1; left;)
		left -= (size_t)must(read(link->in[side], request, left));
}

static void read_first_byte(struct link *link, enum side side)
{
	if (side == OTHER)
		read_byte(link, side);
}

static void open_rwlock(struct link *link)
{
	pthread_rwlock_init(&link->rwlock, NULL);
}

static void lock_rwlock(struct link *link, enum side side)
{
	(side == WAITER ? pthread_rwlock_rdlock : pthread_rwlock_wrlock)(&link->rwlock);
}

static void unlock_rwlock(struct link *link, enum side side)
{
	(void)side;
	pthread_rwlock_unlock(&link->rwlock);
}

static void lower_semaphore(struct link *link, enum side side)
{
	(void)side;
	must(semop(link->semaphore, &(struct sembuf){ .sem_op = -1 }, 1));
}

static void raise_semaphore(struct link *link, enum side side)
{
	(void)side;
	must(semop(link->semaphore, &(struct sembuf){ .sem_op = 1 }, 1));
}

static void open_semaphore(struct link *link)
{
	link->semaphore = must(semget(IPC_PRIVATE, 1, 0600));
	raise_semaphore(link, OTHER);
}

static _Noreturn void *ride_in_convoy(void *link)
{
	for (;;) {
		sleep_for(6 * MS);
		lock_mutex(link, WAITER);
		spin_for(100 * US);
		unlock_mutex(link, WAITER);
	}
}

/* More threads queue for the mutex, so the waiter seldom has it straight from the other task. */
static void lock_in_convoy(struct link *link, enum side side)
{
	static int riders;

	for (; side == WAITER && riders < 4; riders++)
		start_thread(ride_in_convoy, link);
	lock_mutex(link, side);
}

static const struct link_type types[] = {
	{ "pipe", false, open_pipes, .send = write_byte, .receive = read_byte },
	{ "unix", false, open_unix, .send = write_byte, .receive = read_byte },
	{ "tcp", false, open_tcp, .send = write_byte, .receive = read_byte },
	{ "polled-tcp", false, open_tcp, .send = write_byte, .receive = poll_for_byte },
	{ "queue", true, open_queue, .send = post_message, .receive = take_message },
	{ "mutex", true, open_mutex, .lock = lock_mutex, .unlock = unlock_mutex },
	{ "pi-mutex", true, open_pi_mutex, .lock = lock_mutex, .unlock = unlock_mutex },
	{ "shared-mutex", false, open_shared_mutex, .lock = lock_mutex, .unlock = unlock_mutex },
	{ "flock", false, open_file, .lock = lock_file, .unlock = unlock_file },
	{ "lockf", false, open_file, .lock = lock_record, .unlock = unlock_record },
	{ "condition", true, open_condition, .send = pass_turn, .receive = await_turn },
	{ "eventfd", false, open_events, .send = post_event, .receive = take_event },
	{ "full-pipe", false, open_small_pipe, .send = fill_or_drain, .receive = read_first_byte },
	{ "rwlock", true, open_rwlock, .lock = lock_rwlock, .unlock = unlock_rwlock },
	{ "semaphore", false, open_semaphore, .lock = lower_semaphore, .unlock = raise_semaphore },
	{ "convoy", true, open_mutex, .lock = lock_in_convoy, .unlock = unlock_mutex },
};

void link_open(struct link *link, const char *type_name)
{
	for (size_t i = 0; i < COUNT(types); i++) {
		if (strcmp(types[i].name, type_name) == 0) {
			link->type = &types[i];
			link->type->open(link);
			return;
		}
	}
	errx(2, "there is no link '%s'", type_name);
}
