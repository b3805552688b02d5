/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * What a session's threads have to tell, and how they ask for its end. The lock is never held
 * across I/O, so a report can be had at once whatever the disk is doing.
 */
#ifndef FLYREC_STATUS_PROGRESS_H
#define FLYREC_STATUS_PROGRESS_H

#include <limits.h>

#include "base/list.h"
#include "format/header.h"

#define REPORT_MAX_WARNINGS 8
#define REPORT_WARNING_SIZE 512
#define WINDOW_UNKNOWN UINT64_MAX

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
	END_TRIGGER,
	END_DUMP,
	END_ROTATE,
	END_ROTATE_SIZE,
	END_ROTATE_TIME,
	END_LAST_BOOT,
	END_MAX_SIZE,
	END_MIN_FREE,
	END_DISK_FULL,
	END_QUOTA,
	END_FILE_SIZE,
	END_IO_ERROR,
	END_ERROR,
};

/* Why a file is completed while its session goes on. */
struct file_order {
	enum end_reason reason;
	uint64_t ticket; /* of the last request that it answers, or 0 */
	char trigger[HEADER_NOTE_SIZE];
};

struct notice;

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
	uint64_t checked_at; /* when the last check that was asked for began */
	bool released;	     /* the recorder has cleaned up, which can be after its last state */
	bool lost_exact;     /* of the current file, or of the window */
	bool interrupted;    /* tracing is off or cut down, and the session may not mend that */
	bool latency;	     /* the file is a latency tracer's text, and has no events to count */
	uint32_t cpu_count;
	struct report_cpu *cpus;
	uint32_t warning_count;
	char warnings[REPORT_MAX_WARNINGS][REPORT_WARNING_SIZE];
	char trigger[HEADER_NOTE_SIZE]; /* that the file names */

	bool flight;
	bool waiting; /* for the trigger that starts it */
	uint64_t window_ms;
	uint64_t window_memory;
	uint64_t triggers_fired;
	uint64_t triggers_suppressed;

	/* Of the whole session. The counts for each CPU are of its current file. */
	uint64_t files;
	uint64_t failed_files;
	uint64_t inexact_at;	 /* when events last went missing uncounted; 0 if never */
	uint64_t unhooked_files; /* they found the queue for their hook full */
	struct report_cpu saved;
	struct report_cpu drained;

	struct list notice;
};

/* Called from any thread after a change of state or a new warning. */
typedef void progress_notify_fn(void *context);

struct progress;

struct progress *progress_new(enum session_state state, progress_notify_fn *notify, void *context,
			      struct error *error);
/* For one file of the session, or for its result. It must not be used once @progress is freed. */
struct progress *progress_copy(struct progress *progress, struct error *error);

/* Makes a copy speak of a file that is being completed. */
void progress_describe_file(struct progress *progress, const struct file_order *order);
void progress_free(struct progress *progress);

/* The report may be read and changed between these two. */
struct report *progress_hold(struct progress *progress);
void progress_release(struct progress *progress);
void progress_release_and_notify(struct progress *progress);

int progress_set_cpu_count(struct progress *progress, uint32_t count, struct error *error);
void progress_set_file(struct progress *progress, const char *path);
void progress_set_state(struct progress *progress, enum session_state state);

/* Tells each text once. Those that the report has no room for go to the log only. */
void progress_warn(struct progress *progress, const char *format, ...) PRINTF_LIKE(2);

/* Likewise, but a repeated text is logged again. */
void progress_warn_each_time(struct progress *progress, const char *format, ...) PRINTF_LIKE(2);

/* All that happened before @time is on disk. */
void progress_note_checkpoint(struct progress *progress, uint64_t time);

/* Events went missing uncounted, so the current file's count of losses is a lower bound. */
void progress_lose_count(struct progress *progress);

/* The current file is now one that begins at @time. What went missing before is not its loss. */
void progress_begin_file(struct progress *progress, uint64_t time);
bool progress_is_exact(struct progress *progress);

bool progress_end_is_asked(struct progress *progress);

/* Asks for the end. @error is NULL unless the session is cut short, and the first one is kept. */
void progress_end(struct progress *progress, enum end_reason reason, const struct error *error);

/* As progress_end(), with the reason that the error's code stands for. */
void progress_fail(struct progress *progress, const struct error *error);

/* Readable once the end has been asked for. */
int progress_end_fd(const struct progress *progress);

const char *session_state_name(enum session_state state);
const char *end_reason_name(enum end_reason reason);

/* The sums over the current file's CPUs. */
struct report_cpu report_total(const struct report *report);

/* The sums over all of the session's files, the current one included. They never fall. */
struct report_cpu report_session_total(const struct report *report);

#endif
