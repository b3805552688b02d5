/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A session's shared state: its status, the request to end it, and its notices. The lock is never
 * held across file I/O, so a stuck disk cannot block a reader. All calls are thread-safe.
 */
#ifndef FLYREC_STATUS_PROGRESS_H
#define FLYREC_STATUS_PROGRESS_H

#include "status/status.h"

#define WINDOW_SINCE_START (UINT64_MAX - 1)

struct progress;

enum notice_kind {
	NOTICE_TRIGGERED,
	NOTICE_LOST,
	NOTICE_GAP,	   /* between two daemons */
	NOTICE_DELETED,	   /* by retention */
	NOTICE_STATE_LOST, /* someone has emptied the state directory */
	NOTICE_WARNING,	   /* a repeated warning, or one that the status has no room for */
	NOTICE_FILE,	   /* a file is complete, or has failed */
	NOTICE_COPY,	   /* a temporary dump: only its caller is told */
};

/* Something that happened to a session, queued for its owner. */
struct notice {
	enum notice_kind kind;
	char text[STATUS_WARNING_SIZE]; /* the trigger or the warning */
	uint64_t lost;			/* since the last such notice */
	uint64_t ticket;		/* the file answers the requests up to this one */
	struct progress *file;		/* the file's result */
	bool last;			/* the file is also the session's result */
};

/* @notify may be NULL. Any thread calls it, after a change of state, a warning or a notice. */
struct progress *progress_new(enum session_state state, void (*notify)(void *context),
			      void *context, struct error *error);

/* A copy for one file's result. @order may be NULL. Do not update it once @session is freed. */
struct progress *progress_fork(struct progress *session, const struct file_order *order,
			       struct error *error);
void progress_free(struct progress *progress);

/* Both copy the status. The first leaves its cpus NULL; the caller frees those of the second. */
void progress_get(struct progress *progress, struct status *status);
bool progress_get_with_cpus(struct progress *progress, struct status *status);
bool progress_is_exact(struct progress *progress);

/* Posting drops the notice if out of memory. The caller that takes a notice frees its file. */
void progress_post(struct progress *progress, const struct notice *notice);
bool progress_take_notice(struct progress *progress, struct notice *notice);

/* Asks for the end. @error is NULL unless the session is cut short; the first error is kept. */
void progress_end(struct progress *progress, enum end_reason reason, const struct error *error);

/* As progress_end(), with the reason that the error's code stands for. */
void progress_fail(struct progress *progress, const struct error *error);

/* As progress_fail(), and tells the user to run `flyrec recover` on @path's partial file. */
void progress_fail_unfinished(struct progress *progress, const char *path,
			      const struct error *cause);
bool progress_end_is_asked(struct progress *progress);

/* Whether only END_HANDOVER or END_CHANGE has been asked for. Any other reason replaces those. */
bool progress_wants_successor(struct progress *progress);

/* Withdraws such a request, before the session's next recorder starts. */
void progress_prepare_successor(struct progress *progress);

/* Takes the totals, the warnings and the gap of a session from an earlier recorder's @status. */
void progress_take_over(struct progress *progress, const struct status *earlier);
void progress_note_resumption(struct progress *progress);
void progress_note_passed_directory(struct progress *progress);

/* @fault says why the session is not stored, or is "". A new one is also posted as a warning. */
void progress_set_can_go_on(struct progress *progress, bool can_go_on, const char *fault);

/* The recorder has detached or cleaned up. The state does not change. */
void progress_release(struct progress *progress);

/* Readable once the end has been asked for. */
int progress_end_fd(const struct progress *progress);

/* Warns once for each text. When the status is full, further warnings go only to the log. */
void progress_warn(struct progress *progress, const char *format, ...) PRINTF_LIKE(2);

/* Likewise, but a repeated text is logged again. */
void progress_warn_each_time(struct progress *progress, const char *format, ...) PRINTF_LIKE(2);

void progress_set_state(struct progress *progress, enum session_state state, bool released);
void progress_set_wanted(struct progress *progress, bool wanted, uint64_t retry_at);

/* The gap ends when the session first records. */
void progress_set_gap(struct progress *progress, const struct gap *gap);
void progress_set_earlier(struct progress *progress, const struct totals *earlier);
void progress_set_flight(struct progress *progress, bool flight);
void progress_set_interrupted(struct progress *progress, bool interrupted);
void progress_set_buffer_size(struct progress *progress, uint64_t size);
void progress_set_window(struct progress *progress, uint64_t milliseconds, uint64_t memory);
void progress_set_file(struct progress *progress, const char *path, uint64_t header_bytes);
void progress_set_contents(struct progress *progress, const struct header *header);
int progress_set_cpu_count(struct progress *progress, uint32_t count, struct error *error);
void progress_count_firings(struct progress *progress, uint64_t fired, uint64_t suppressed);
void progress_note_check(struct progress *progress, uint64_t time);

/* All events from before @time are on disk. */
void progress_note_checkpoint(struct progress *progress, uint64_t time);

/* Sets each CPU's counts to the sum over its streams. Calls @count_stream with the lock held. */
void progress_set_counts(struct progress *progress, uint32_t streams,
			 struct cpu_counts (*count_stream)(void *context, uint32_t stream),
			 void *context);
void progress_set_drained(struct progress *progress, struct cpu_counts drained, uint64_t rate);

/* For events that no file counts as lost, since their file was never created. */
void progress_add_lost(struct progress *progress, uint64_t events);

/* Causes of the current file's losses that are not the ring's fault. */
void progress_set_died_in_queue(struct progress *progress, uint64_t events);
void progress_note_absent_receiver(struct progress *progress);

/* Events went missing uncounted, so the current file's count of losses is a lower bound. */
void progress_lose_count(struct progress *progress);
void progress_set_exact(struct progress *progress, bool exact);

/* The current file now begins at @time: earlier uncounted losses no longer make it inexact. */
void progress_begin_file(struct progress *progress, uint64_t time);

/* Adds @file's result to its session's totals, and posts a notice. @path is NULL on failure. */
void progress_publish_file(struct progress *file, const char *path, uint64_t ticket, bool unhooked);

#endif
