/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * What a session's threads have to tell, and how they ask for its end. The lock is never held
 * across I/O, so a report can be had at once whatever the disk is doing.
 */
#ifndef FLYREC_RECORD_PROGRESS_H
#define FLYREC_RECORD_PROGRESS_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define REPORT_MAX_WARNINGS 8
#define REPORT_WARNING_SIZE 512

enum session_state {
	STATE_STARTING,
	STATE_RECORDING,
	STATE_FINISHING,
	STATE_RECOVERING,
	STATE_COMPLETE, /* the file is whole; the report's error says if it was cut short */
	STATE_FAILED,
};

enum end_reason {
	END_NONE,
	END_STOPPED,
	END_SHUTDOWN,
	END_RECOVERED,
	END_DURATION,
	END_MAX_SIZE,
	END_MIN_FREE,
	END_DISK_FULL,
	END_QUOTA,
	END_FILE_SIZE,
	END_IO_ERROR,
	END_ERROR,
};

struct report_cpu {
	uint64_t bytes;
	uint64_t events;
	uint64_t lost;
	uint32_t fill_percent;
};

struct report {
	enum session_state state;
	enum end_reason reason;
	struct error error;
	char file[PATH_MAX];
	uint64_t header_bytes;
	uint64_t buffer_size;
	uint64_t rate;	     /* bytes a second */
	uint64_t started_at; /* by monotonic_ms(), and 0 until it happens */
	uint64_t stopped_at;
	uint64_t checkpoint_at;
	uint64_t active_at; /* when the disk last got on with the work */
	bool lost_exact;
	bool latency; /* the file is a latency tracer's text, and has no events to count */
	uint32_t cpu_count;
	struct report_cpu *cpus;
	uint32_t warning_count;
	char warnings[REPORT_MAX_WARNINGS][REPORT_WARNING_SIZE];
};

/* Called from any thread after a change of state or a new warning. */
typedef void progress_notify_fn(void *context);

struct progress;

struct progress *progress_new(enum session_state state, progress_notify_fn *notify, void *context,
			      struct error *error);
void progress_free(struct progress *progress);

/* The report may be read and changed between these two. */
struct report *progress_hold(struct progress *progress);
void progress_release(struct progress *progress);

int progress_set_cpu_count(struct progress *progress, uint32_t count, struct error *error);
void progress_set_file(struct progress *progress, const char *path);
void progress_set_state(struct progress *progress, enum session_state state);
void progress_warn(struct progress *progress, const char *format, ...) PRINTF_LIKE(2);

/* Tells those who wait that the disk is slow, and not stuck. */
void progress_note_activity(struct progress *progress);

/* From now on, the counts of lost events are lower bounds. */
void progress_lose_count(struct progress *progress);
bool progress_is_exact(struct progress *progress);

/* Asks for the end. @error is NULL unless the session is cut short, and the first one is kept. */
void progress_end(struct progress *progress, enum end_reason reason, const struct error *error);

/* As progress_end(), with the reason that the error's code stands for. */
void progress_fail(struct progress *progress, const struct error *error);

/* Readable once the end has been asked for. */
int progress_end_fd(const struct progress *progress);

const char *session_state_name(enum session_state state);
const char *end_reason_name(enum end_reason reason);

/* The sums over all CPUs. The bytes include the header. */
struct report_cpu report_total(const struct report *report);

#endif
