/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * An alarm is a tiny instance that records only what should wake a session. In a burst it keeps the
 * first events and counts the rest.
 */
#ifndef FLYREC_KERNEL_ALARM_H
#define FLYREC_KERNEL_ALARM_H

#include <poll.h>

#include "base/error.h"
#include "base/macros.h"
#include "kernel/events.h"

/* An alarm that rings on and on, or cannot be waited for, is looked at this often. */
#define ALARM_POLL_MS 100

#define ALARM_RING_SIZE (64 * KIB)

struct alarm;

struct alarm_record {
	uint32_t id;
	uint64_t time_ns; /* by monotonic_ns() */
	const uint8_t *data;
	uint32_t size;
};

typedef void alarm_rang_fn(void *context, const struct alarm_record *record);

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

/* Calls @rang for each event since the last call. Returns how many more the rings dropped. */
uint64_t alarm_collect(struct alarm *alarm, alarm_rang_fn *rang, void *context);

/* These give 0 and "" for a field that the record lacks. */
uint64_t alarm_record_number(const struct alarm_record *record, struct event_field field);
void alarm_record_text(const struct alarm_record *record, struct event_field field, char *out,
		       size_t size);

#endif
