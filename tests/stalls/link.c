/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include <err.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common.h"
#include "link.h"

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
