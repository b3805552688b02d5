/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Threads, locks, and waiting by the monotonic clock. */
#ifndef FLYREC_BASE_THREAD_H
#define FLYREC_BASE_THREAD_H

#include <pthread.h>

#include "base/error.h"
#include "base/list.h"

/* What one thread writes all the time must lie this far from what others use. */
#define CACHE_LINE 128

/* The new thread blocks every signal, so its calls are never interrupted. */
int thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument,
		 struct error *error);

/*
 * Threads that work on one task. Their CPU time tells slow work from stuck work: a thread that
 * waits for a frozen file system or a dead disk uses none. A new thread joins its parent's group.
 */
struct thread_group {
	pthread_mutex_t lock;
	struct list members;
	uint64_t departures;
};

void thread_group_init(struct thread_group *group);

/* Moves the calling thread, which thread_start() must have started, into @group. */
void thread_join_group(struct thread_group *group);

/* Excludes or includes the calling thread's CPU time. A timer's wake-ups are not progress. */
void thread_set_counted(bool counted);

/* A number that changes whenever a counted thread of the group has run. */
uint64_t thread_group_activity(struct thread_group *group);

uint64_t monotonic_ns(void);
uint64_t monotonic_ms(void);
uint64_t realtime_ns(void);
uint64_t realtime_ms(void);
void sleep_ms(uint64_t milliseconds);

/* The timeout for a poll() that must return by @deadline. */
int timeout_until(uint64_t deadline);

/* Exponential backoff: the delay that follows @delay, which is 0 before the first retry. */
static inline uint64_t backoff_next(uint64_t delay, uint64_t first, uint64_t longest)
{
	return MIN(MAX(2 * delay, first), longest);
}

/* A priority-inheritance mutex, for a lock that a real-time thread takes. */
void mutex_init_inheriting(pthread_mutex_t *mutex);

/* Holds @mutex until the end of the scope. */
#define GUARD(mutex) \
	CLEANUP(mutex_unlock_at) UNUSED pthread_mutex_t *const guard = mutex_lock(mutex)

static inline pthread_mutex_t *mutex_lock(pthread_mutex_t *mutex)
{
	pthread_mutex_lock(mutex);
	return mutex;
}

static inline void mutex_unlock_at(pthread_mutex_t *const *mutex)
{
	pthread_mutex_unlock(*mutex);
}

void condition_init(pthread_cond_t *condition);

/* Returns false once monotonic_ms() has reached @deadline. */
bool condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, uint64_t deadline);

#endif
