/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/thread.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <time.h>

#include "base/macros.h"

/* musl's default of 128 KiB is too small for the I/O buffers that lie on the stack. */
#define STACK_SIZE (2 * MIB)

int thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument,
		 struct error *error)
{
	pthread_attr_t attributes;
	sigset_t all, saved;
	int code;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &saved);
	code = pthread_create(thread, &attributes, run, argument);
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	pthread_attr_destroy(&attributes);
	if (code) {
		errno = code;
		return error_errno(error, "cannot start a thread");
	}

	pthread_setname_np(*thread, name);
	return 0;
}

uint64_t monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t monotonic_ms(void)
{
	return monotonic_ns() / 1000000;
}

static struct timespec to_timespec(uint64_t milliseconds)
{
	return (struct timespec){
		.tv_sec = (time_t)(milliseconds / 1000),
		.tv_nsec = (long)(milliseconds % 1000) * 1000000,
	};
}

void sleep_ms(uint64_t milliseconds)
{
	struct timespec span = to_timespec(milliseconds);

	nanosleep(&span, NULL);
}

int timeout_until(uint64_t deadline)
{
	uint64_t left = subtract_or_zero(deadline, monotonic_ms());

	return (int)MIN(left, INT_MAX);
}

void mutex_init_inheriting(pthread_mutex_t *mutex)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
	if (pthread_mutex_init(mutex, &attributes) != 0)
		pthread_mutex_init(mutex, NULL);
	pthread_mutexattr_destroy(&attributes);
}

void condition_init(pthread_cond_t *condition)
{
	pthread_condattr_t attributes;

	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(condition, &attributes);
	pthread_condattr_destroy(&attributes);
}

bool condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, uint64_t deadline)
{
	struct timespec until = to_timespec(deadline);

	return pthread_cond_timedwait(condition, mutex, &until) != ETIMEDOUT;
}
