/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Threads and the monotonic time that they wait by. */
#ifndef FLYREC_BASE_THREAD_H
#define FLYREC_BASE_THREAD_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* The new thread blocks every signal, so its calls are never interrupted. */
int thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument,
		 struct error *error);

uint64_t monotonic_ns(void);
uint64_t monotonic_ms(void);
void sleep_ms(uint64_t milliseconds);

/* The timeout for a poll() that must return by @deadline. */
int timeout_until(uint64_t deadline);

/* For a lock that a real-time thread takes: whoever holds it runs at that thread's priority. */
void mutex_init_inheriting(pthread_mutex_t *mutex);

void condition_init(pthread_cond_t *condition);

/* Returns false once monotonic_ms() has reached @deadline. */
bool condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, uint64_t deadline);

#endif
