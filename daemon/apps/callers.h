/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The connections to the trigger socket. Each brings one request, and gets no answer. */
#ifndef FLYREC_DAEMON_APPS_CALLERS_H
#define FLYREC_DAEMON_APPS_CALLERS_H

#include "sessions/sessions.h"

struct callers;

struct callers *callers_new(struct sessions *sessions, struct error *error);
void callers_free(struct callers *callers);

/* Takes over @fd, and delivers its request once that has come. */
void callers_add(struct callers *callers, int fd);

#endif
