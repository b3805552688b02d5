/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A session's files, streamed or dumped: their names, their entries in the session file and in the
 * index, and retention. Besides the current file there is at most one other: a dump, or one that a
 * rotation is making or completing. While the session records, only the series's worker calls this.
 */
#ifndef FLYREC_OUTPUT_SERIES_H
#define FLYREC_OUTPUT_SERIES_H

#include "base/worker.h"
#include "capture/metadata.h"
#include "state/session-file.h"

struct series;

struct series_setup {
	struct session_file *session_file;
	const char *state_dir;
	const struct settings *settings;
	const struct credentials *owner;
	int output_dir_fd; /* or -1, if the output is a path */
	struct progress *progress;
};

/* A dump's file, where the caller has named it. */
struct destination {
	char path[PATH_MAX]; /* "" for the next name of the series */
	int dir_fd;	     /* or -1 */
	struct credentials caller;
};

struct series *series_new(const struct series_setup *setup, struct error *error);
void series_free(struct series *series);

/* For a new session: chooses the names, claims them and starts the worker. Touches no trace. */
int series_begin(struct series *series, struct error *error);

/* Likewise for a session that goes on, whose names are chosen. */
int series_resume(struct series *series, bool gap_is_told, struct error *error);

/* Waits for the worker, and has the current file's header read ahead for the next recorder. */
void series_prepare_handover(struct series *series);

/* Fails if a daemon that has only the output's path could not write there. */
int series_check_path(struct series *series, struct error *error);

/* Opens the output directory. A recovery needs only this. */
int series_open_directory(struct series *series, struct error *error);
const struct location *series_location(const struct series *series);

/* fsyncs the session file and its directory. */
int series_sync(const struct series *series, struct error *error);

/* Without a worker, the calling thread runs @item at once. */
void series_submit(struct series *series, struct work_item *item);

/* Has the worker call @work after all that it has now, and returns its result. */
int series_run(struct series *series, int (*work)(void *context, struct error *error),
	       void *context, struct error *error);

/* Waits for all submitted work. From then on, the calling thread takes the worker's place. */
void series_stop_worker(struct series *series);

/* These return a part whose file is not created yet. @destination may be NULL. */
struct part *series_open_current(struct series *series, struct metadata *metadata,
				 struct error *error);
struct part *series_open_other(struct series *series, struct metadata *metadata,
			       const struct file_order *order,
			       const struct destination *destination, struct progress *progress,
			       struct error *error);

/* How the current file is to be opened again, by a recovery or by a session that goes on. */
struct part_setup series_describe_current(const struct series *series, struct names *names);

/* A name in the state directory for a dump that has no other place. Clear its caller. */
int series_name_spare(struct series *series, struct destination *spare, struct error *error);

bool series_has_told_gap(const struct series *series);

/* For a file that has told of the gap and is not the series's own, since it was sent. */
void series_note_gap_told(struct series *series);

/* The status has a new gap, for the next file to tell of. */
void series_expect_gap(struct series *series);

/* Gives @part a remark on the gap before the session, if no file of the series has told of it. */
void series_note_gap(const struct series *series, struct part *part);

/*
 * For the session's thread, now and then. Has the worker delete files that are too old, and write
 * the session file again if it was deleted.
 */
void series_tidy(struct series *series);

/* Swaps the current file and the other one, durably. */
void series_swap(struct series *series);

/* Deletes old files, so that a new one of @size bytes fits the limits. */
void series_make_room(struct series *series, uint64_t size);

/* Whether retention counts the file. */
bool series_current_is_counted(const struct series *series);
bool series_other_is_counted(const struct series *series);

/* Indexes and announces a finished file. The other's @part is NULL if it has failed. */
void series_publish_current(struct series *series, const struct part *part);
void series_publish_other(struct series *series, const struct part *part, struct progress *result,
			  uint64_t ticket);
void series_publish_dump(struct series *series, const struct part *part, struct progress *result,
			 const struct file_order *order);

/* For a dump that has failed and will be tried again: frees its name, and announces nothing. */
void series_withdraw_other(struct series *series);

/* Drops the other file from the session file, so that a recovery leaves it alone. */
void series_forget_other(struct series *series);

#endif
