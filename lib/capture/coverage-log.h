/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A session's coverage while it records, for each of its files to take a copy of. Overruns are not
 * here, since the kernel marks those in the pages. Thread-safe.
 */
#ifndef FLYREC_CAPTURE_COVERAGE_LOG_H
#define FLYREC_CAPTURE_COVERAGE_LOG_H

#include "format/coverage.h"

struct coverage_log;

/* Returns NULL without memory. */
struct coverage_log *coverage_log_new(void);
void coverage_log_free(struct coverage_log *log);

/* Adds what an earlier recorder has stored. */
void coverage_log_restore(struct coverage_log *log, const char *text);

/* A hole with the same start as an earlier hole updates that hole. */
void coverage_log_add_hole(struct coverage_log *log, struct hole hole);
/* Opens a hole on all rings, unless a hole with this cause is open. */
void coverage_log_open_hole(struct coverage_log *log, enum hole_cause cause, uint64_t from);
void coverage_log_close_hole(struct coverage_log *log, enum hole_cause cause, uint64_t to);

/*
 * The scope became that of @now at some moment between @began and @ended. For that time, the log
 * claims only what both scopes have.
 */
void coverage_log_set_scope(struct coverage_log *log, const struct coverage *now, uint64_t began,
			    uint64_t ended);
void coverage_log_end(struct coverage_log *log, uint64_t time);

void coverage_log_forget_before(struct coverage_log *log, uint64_t time);

/* A number that changes with the text. */
uint64_t coverage_log_edition(struct coverage_log *log);
void coverage_log_encode(struct coverage_log *log, struct buffer *out);

#endif
