/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The event loop, on which all of the daemon runs, and the threads that keep it from blocking. */
#ifndef FLYREC_DAEMON_CORE_LOOP_H
#define FLYREC_DAEMON_CORE_LOOP_H

#include <event2/event.h>

#include "base/error.h"

struct loop;

/* @changed is called on the loop whenever a job has ended, and by loop_notify(). */
struct loop *loop_new(void (*changed)(void *context), void *context, struct error *error);
void loop_free(struct loop *loop);
void loop_notify(const struct loop *loop);
struct event_base *loop_base(const struct loop *loop);

/* Calls @readable whenever @fd is readable. Returns NULL on failure, and if @fd is -1. */
struct event *loop_watch(struct loop *loop, int fd, event_callback_fn readable, void *context);

/* event_free() that accepts NULL. */
void loop_free_event(struct event *event);

/* Runs @work in a thread, and then @done on the loop. */
int loop_start_job(struct loop *loop, void (*work)(void *context), void (*done)(void *context),
		   void *context, struct error *error);
bool loop_has_jobs(const struct loop *loop);

#endif
