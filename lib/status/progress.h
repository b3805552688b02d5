/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A session's shared state: its status, the request to end it, and its notices. The lock is never
 * held across file I/O, so a stuck disk cannot block a reader. All calls are thread-safe.
 */
#ifndef FLYREC_STATUS_PROGRESS_H
#define FLYREC_STATUS_PROGRESS_H

#include "status/status.h"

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

/* A copy that collects one file's result. @order may be NULL. Only read it after @session's end. */
struct progress *progress_fork(struct progress *session, const struct file_order *order,
			       struct error *error);
void progress_free(struct progress *progress);

/* Copy the status. progress_get() leaves its cpus NULL; with the other, the caller frees them. */
struct status progress_get(struct progress *progress);
bool progress_get_with_cpus(struct progress *progress, struct status *status);
bool progress_is_exact(struct progress *progress);

/* To change the status. Call nothing that blocks, or that uses @progress, before unlocking. */
struct status *progress_lock(struct progress *progress);
void progress_unlock(struct progress *progress);
void progress_unlock_and_notify(struct progress *progress);

/* Sets one field of the status. @value is evaluated before the lock is taken. */
#define PROGRESS_SET(progress, field, value)                                          \
	do {                                                                          \
		const __typeof__(progress_lock(progress)->field) new_value = (value); \
		progress_lock(progress)->field = new_value;                           \
		progress_unlock(progress);                                            \
	} while (0)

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

/* The descriptor is readable once the end, or only a detach, has been asked for. */
bool progress_end_is_asked(struct progress *progress);
int progress_end_fd(const struct progress *progress);

/* Whether only END_HANDOVER or END_CHANGE has been asked for. Any other reason overrides them. */
bool progress_detach_is_asked(struct progress *progress);

/* Withdraws that request, before the session's next recorder starts. */
void progress_cancel_detach(struct progress *progress);

/* Warns once for each text. When the status is full, further warnings go only to the log. */
void progress_add_warning(struct progress *progress, bool each_time, const char *format, ...)
	PRINTF_LIKE(3);
#define progress_warn(progress, ...) progress_add_warning(progress, false, __VA_ARGS__)

/* Likewise, but a repeated text is logged again. */
#define progress_warn_each_time(progress, ...) progress_add_warning(progress, true, __VA_ARGS__)

void progress_set_state(struct progress *progress, enum session_state state, bool released);
void progress_set_file(struct progress *progress, const char *path, uint64_t header_bytes);
void progress_set_contents(struct progress *progress, const struct header *header);
int progress_set_cpu_count(struct progress *progress, uint32_t count, struct error *error);

/* Sets each CPU's counts to the sum over its rings. Calls @count_stream with the lock held. */
void progress_set_counts(struct progress *progress, uint32_t streams,
			 struct cpu_counts (*count_stream)(void *context, uint32_t stream),
			 void *context);
/* Events went missing uncounted, so the current file's count of losses is a lower bound. */
void progress_lose_count(struct progress *progress);

/* The current file now begins at @time: earlier uncounted losses no longer make it inexact. */
void progress_begin_file(struct progress *progress, uint64_t time);

/* Adds @file's result to its session's totals, and posts a notice. @path is NULL on failure. */
void progress_publish_file(struct progress *file, const char *path, uint64_t ticket, bool unhooked);

#endif
