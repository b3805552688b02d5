/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The ways in which one task of a chain waits for the next. */

#ifndef STALLS_LINK_H
#define STALLS_LINK_H

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>

enum side { WAITER, OTHER };

/* Lies in memory that both tasks share. */
struct link {
	const struct link_type *type;
	int in[2], out[2];
	pthread_mutex_t mutex;
	sem_t messages[2];
	pthread_cond_t changed;
	enum side turn;
	pthread_rwlock_t rwlock;
	int semaphore;
};

/*
 * A link is either a channel, on which the waiter sends a request and receives the answer, or a
 * lock, which the other task holds for each round of its own work.
 */
struct link_type {
	const char *name;
	bool joins_threads;
	void (*open)(struct link *link);

	void (*send)(struct link *link, enum side side);
	void (*receive)(struct link *link, enum side side);

	void (*lock)(struct link *link, enum side side);
	void (*unlock)(struct link *link, enum side side);
};

void link_open(struct link *link, const char *type_name);

#endif
