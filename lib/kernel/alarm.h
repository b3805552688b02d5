/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A tiny instance that records only the events that are to wake the daemon. It keeps the first of
 * a storm, and counts the rest.
 */
#ifndef FLYREC_KERNEL_ALARM_H
#define FLYREC_KERNEL_ALARM_H

#include "kernel/ring.h"

struct alarm;

/* @time_ms is by monotonic_ms(). */
typedef void alarm_rang_fn(void *context, uint32_t event_id, uint64_t time_ms);

/* Sets a new instance up, and leaves it off and without events. */
int alarm_prepare(struct instance *instance, struct error *error);

struct alarm *alarm_open(const struct instance *instance, struct error *error);
void alarm_close(struct alarm *alarm);

const struct rings *alarm_rings(const struct alarm *alarm);

/* Whether a ring is readable as soon as it has an event. If not, collect on a timer. */
bool alarm_wakes_at_first_event(const struct alarm *alarm);

/* Reports the events since the last call. Returns how many more there were no room for. */
uint64_t alarm_collect(struct alarm *alarm, alarm_rang_fn *rang, void *context);

/* Returns a descriptor that is readable after a CPU comes online, or -1. */
int hotplug_open(void);
void hotplug_acknowledge(int fd);

#endif
