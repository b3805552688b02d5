/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The metrics file, in Prometheus's text format. */
#ifndef FLYREC_DAEMON_NOTIFY_METRICS_H
#define FLYREC_DAEMON_NOTIFY_METRICS_H

#include "sessions/sessions.h"

struct metrics;

/* The file is updated at each message on the bus. */
struct metrics *metrics_open(struct sessions *sessions, struct error *error);
void metrics_close(struct metrics *metrics);

/* Replaces the file soon, and from then on at its interval, if one is configured. */
void metrics_update(struct metrics *metrics);

#endif
