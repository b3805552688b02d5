/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The log, on standard error. That may be a full pipe or a file on a frozen disk, so between
 * log_start() and log_stop() a thread writes it, and it drops and counts lines that overflow.
 */
#ifndef FLYREC_DAEMON_CORE_LOG_H
#define FLYREC_DAEMON_CORE_LOG_H

#include "base/error.h"

int log_start(struct error *error);

/* Waits a moment for the last lines to be written. */
void log_stop(void);

/* @priority is syslog's. Control characters are spelt out. */
void log_line(int priority, const char *format, ...) PRINTF_LIKE(2);

/* Logs each line of @error after @subject, which may be NULL. */
void log_error(const char *subject, const struct error *error);

/* Whether lines have yet to be written to a standard error that is a file. */
bool log_waits_for_disk(void);

#endif
