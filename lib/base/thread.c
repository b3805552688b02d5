/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/thread.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <time.h>

/* musl's default of 128 KiB is too small for the I/O buffers that lie on the stack. */
#define STACK_SIZE (2 * MIB)

struct thread {
	void *(*run)(void *);
	void *argument;
	struct thread_group *group; /* or NULL */
	struct list_link link;
	clockid_t cpu_clock;
	bool counted;
};

static _Thread_local struct thread self;

void thread_group_init(struct thread_group *group)
{
	*group = (struct thread_group){ 0 };
	mutex_init_inheriting(&group->lock);
}

void thread_set_counted(bool counted)
{
	if (!self.group || counted == self.counted)
		return;

	GUARD(&self.group->lock);
	if (counted) {
		list_append(&self.group->members, &self.link, &self);
	} else {
		list_remove(&self.group->members, &self.link);
		self.group->departures++;
	}
	self.counted = counted;
}

void thread_join_group(struct thread_group *group)
{
	pthread_getcpuclockid(pthread_self(), &self.cpu_clock);
	self.group = group;
	thread_set_counted(true);
}

static uint64_t read_clock(clockid_t clock)
{
	struct timespec now = { 0 };

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t thread_group_activity(struct thread_group *group)
{
	GUARD(&group->lock);
	uint64_t activity = group->departures;

	for (struct thread *member = list_first(&group->members); member;
	     member = list_next(&member->link))
		activity += read_clock(member->cpu_clock);
	return activity;
}

static void *run_thread(void *argument)
{
	self = *(struct thread *)argument;
	free(argument);
	thread_join_group(self.group);
	self.run(self.argument);
	thread_set_counted(false);
	return NULL;
}

int thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument,
		 struct error *error)
{
	struct thread *child = malloc(sizeof(*child));
	pthread_attr_t attributes;
	sigset_t all, saved;
	int code;

	if (!child)
		return error_no_memory(error);
	*child = (struct thread){ .run = run, .argument = argument, .group = self.group };

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &saved);
	code = pthread_create(thread, &attributes, run_thread, child);
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	pthread_attr_destroy(&attributes);
	if (code) {
		free(child);
		errno = code;
		return error_errno(error, "cannot start a thread");
	}

	pthread_setname_np(*thread, name);
	return 0;
}

uint64_t monotonic_ns(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

uint64_t monotonic_ms(void)
{
	return monotonic_ns() / 1000000;
}

uint64_t realtime_ns(void)
{
	return read_clock(CLOCK_REALTIME);
}

uint64_t realtime_ms(void)
{
	return realtime_ns() / 1000000;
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
