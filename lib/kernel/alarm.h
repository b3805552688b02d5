/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Two things that wake a session. An alarm is a tiny instance that records only trigger events; in
 * a burst it keeps the first events and counts the rest. The hotplug socket receives the kernel's
 * uevent when a CPU comes online.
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

/* Calls @rang for each event since the last call. Returns how many more the rings dropped. */
uint64_t alarm_collect(struct alarm *alarm, alarm_rang_fn *rang, void *context);

/* Returns a descriptor that is readable after a CPU comes online, or -1. */
int hotplug_open(void);
/* Discards the queued uevents. */
void hotplug_acknowledge(int fd);

#endif
