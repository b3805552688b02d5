/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * An alarm is a tiny instance that records only what should wake a session. In a burst it keeps the
 * first events and counts the rest.
 */
#ifndef FLYREC_TRIGGER_ALARM_H
#define FLYREC_TRIGGER_ALARM_H

#include <poll.h>

#include "kernel/event-reader.h"

/* An alarm that is flooded, or cannot be waited for, is read this often. */
#define ALARM_POLL_MS 100

#define ALARM_RING_SIZE (64 * KIB)

struct alarm;

/* Sets a new instance up, and leaves it off and without events. */
int alarm_prepare(struct instance *instance, uint64_t ring_size, struct error *error);

/* With @polled it never waits on a ring, which would make that CPU raise an interrupt. */
struct alarm *alarm_open(const struct instance *instance, bool polled, struct error *error);
void alarm_close(struct alarm *alarm);

/* Preparing fills alarm_descriptor_count() pollfds, and returns the deadline for poll(). */
size_t alarm_descriptor_count(const struct alarm *alarm);
uint64_t alarm_prepare_wait(const struct alarm *alarm, struct pollfd *polled);

/* Call it after poll(). Returns whether to collect. */
bool alarm_end_wait(struct alarm *alarm, const struct pollfd *polled);

/* Passes on the new events, timed by monotonic_ns(). Returns how many more the rings dropped. */
uint64_t alarm_collect(struct alarm *alarm, event_found_fn *found, void *context);

#endif
