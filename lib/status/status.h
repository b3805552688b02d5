/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The status of a session or of one of its files: a plain value, copied out of a progress. */
#ifndef FLYREC_STATUS_STATUS_H
#define FLYREC_STATUS_STATUS_H

#include <limits.h>

#include "format/header.h"
#include "status/totals.h"

#define STATUS_MAX_WARNINGS 8
#define STATUS_WARNING_SIZE 512
#define WINDOW_UNKNOWN UINT64_MAX

/* In place of a file's path, before the path of the program that it is sent to. */
#define SENT_TO_PROGRAM "|"

/* As clients see it. recorder/lifecycle.h has the states behind these. */
enum session_state {
	STATE_STARTING,
	STATE_WAITING, /* for the trigger that starts it */
	STATE_RECORDING,
	STATE_PAUSED,
	STATE_FINISHING,
	STATE_RECOVERING,
	STATE_COMPLETE, /* the file is whole; the error says if it was cut short */
	STATE_FAILED,
};

enum end_reason {
	END_NONE,
	END_HANDOVER, /* these two end only the recorder; another resumes the session */
	END_CHANGE,
	END_STOPPED,
	END_DISCARDED,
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

/* Why a file is completed while its session keeps recording. */
struct file_order {
	enum end_reason reason;
	uint64_t ticket; /* of the last request that the file answers, or 0 */
	struct firing trigger;
	bool temporary; /* a copy for a reader, and no file of the session */
};

/* A time in which a wanted session recorded nothing. Times are by realtime_ms(). */
struct gap {
	uint64_t since_ms;
	uint64_t until_ms; /* 0 while it lasts */
	bool exact;	   /* otherwise it began at some time before @since_ms */
	char cause[160];   /* "" if there is no gap */
};

struct cpu_counts {
	uint64_t bytes;
	uint64_t events;
	uint64_t lost;
	uint32_t fill_percent;
};

/* Times are by monotonic_ms(), and 0 until set. */
struct status {
	enum session_state state;
	enum end_reason reason;
	struct error error;
	uint32_t warning_count;
	uint32_t inherited_warnings; /* the first ones, which an earlier recorder has logged */
	char warnings[STATUS_MAX_WARNINGS][STATUS_WARNING_SIZE];
	uint64_t started_at;
	uint64_t stopped_at;
	uint64_t checkpoint_at;
	uint64_t checked_at; /* when the last requested check of the kernel began */
	bool released;	     /* the recorder has cleaned up, which may be after STATE_COMPLETE */
	bool interrupted;    /* tracing is off or cut down, and the session may not restore it */
	bool flight;
	bool records_switches; /* so `flyrec why` can explain its files */
	uint64_t buffer_size;
	uint64_t rate; /* bytes a second */
	uint64_t window_ms;
	uint64_t window_memory;
	uint64_t history_ms; /* these two are as asked for, and 0 without a history */
	uint64_t history_size;
	uint64_t history_memory;
	bool history_is_short; /* its size keeps it from reaching back as far as was asked */
	uint64_t triggers_fired;
	uint64_t triggers_suppressed;
	bool can_resume;			 /* another recorder can resume the session */
	char storing_fault[STATUS_WARNING_SIZE]; /* why /dev/shm refuses its state; or "" */
	bool directory_is_passed;		 /* to the next daemon, as a descriptor */
	uint64_t resumed_from; /* the session's start, if under an earlier recorder */
	uint64_t resumptions;
	struct gap gap; /* before the session began, or since it failed */

	/* Of the current file, or of the window. */
	char file[PATH_MAX];
	char trigger[HEADER_NOTE_SIZE];
	bool lost_exact;
	uint64_t died_in_queue; /* of the lost events, those that a crash of the daemon took */
	bool receiver_was_away; /* so pages had to wait, whatever their rate */
	bool latency; /* the file is a latency tracer's text, and has no events to count */
	uint64_t header_bytes;
	struct cpu_counts total; /* the header included */
	uint32_t cpu_count;
	struct cpu_counts *cpus;

	/* Of all the session's files. */
	uint64_t files;
	uint64_t failed_files;
	uint64_t unhooked_files; /* their hook's queue was full */
	uint64_t inexact_at;	 /* when events last went missing uncounted */
	struct cpu_counts saved;
	struct cpu_counts drained;
};

/* Takes the first line of @cause. */
void gap_set_cause(struct gap *gap, const char *cause);
uint64_t gap_length_ms(const struct gap *gap);

/* A sentence with its length, its start and its cause; or "". */
void gap_describe(const struct gap *gap, char text[HEADER_NOTE_SIZE]);

/* Returns whether a history's size cuts it short, and if so writes a sentence about it. */
bool status_describe_shortfall(const struct status *status, char *out, size_t size);

const char *session_state_name(enum session_state state);
const char *end_reason_name(enum end_reason reason);

/* The sums over all the session's files, the current one included. They never decrease. */
struct cpu_counts status_session_total(const struct status *status);

/* The sums since the session was last started, without its earlier ones. */
struct totals status_totals(const struct status *status);

#endif
