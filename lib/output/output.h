/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Opens and publishes the files of a session's series, and keeps its session file in step. Besides
 * the current file there is at most one other: a dump, or one that a rotation is making or
 * completing. While the session records, only the output's worker calls this.
 */
#ifndef FLYREC_OUTPUT_OUTPUT_H
#define FLYREC_OUTPUT_OUTPUT_H

#include "base/worker.h"
#include "capture/metadata.h"
#include "output/series.h"
#include "state/session-file.h"

struct output;

/* A dump's file, where the caller has named it. */
struct destination {
	char path[PATH_MAX]; /* "" for the next name of the series */
	int dir_fd;	     /* or -1 */
	struct credentials caller;
};

/* Copies a new @series. @dir_fd is the directory, or -1 to go by path. */
struct output *output_new(const struct series *series, struct session_file *session_file,
			  int dir_fd, struct error *error);
void output_free(struct output *output);

/* For a new session: chooses the names, locks them and starts the worker. Touches no trace. */
int output_begin(struct output *output, struct error *error);

/* Likewise for a resumed session, whose names are already chosen. */
int output_resume(struct output *output, struct error *error);

/* Waits for the worker, and has the current file's header read ahead for the next recorder. */
void output_prepare_handover(struct output *output);

/* Fails if a daemon that has only the output's path could not write there. */
int output_check_path(struct output *output, struct error *error);

/* Opens the output directory. A recovery needs only this. */
int output_open_directory(struct output *output, struct error *error);
const struct series *output_series(const struct output *output);

/* fsyncs the session file and its directory. */
int output_sync(const struct output *output, struct error *error);

/* Without a worker, the calling thread runs @item at once. */
void output_submit(struct output *output, struct work_item *item);

/* Has the worker call @work after all that it has now, and returns its result. */
int output_run(struct output *output, int (*work)(void *context, struct error *error),
	       void *context, struct error *error);

/* Waits for all submitted work. From then on, the calling thread takes the worker's place. */
void output_stop_worker(struct output *output);

/* These return a part whose file is not created yet. @destination may be NULL. */
struct part *output_open_current(struct output *output, struct metadata *metadata,
				 struct error *error);
struct part *output_open_other(struct output *output, struct metadata *metadata,
			       const struct file_order *order,
			       const struct destination *destination, struct progress *progress,
			       struct error *error);

/* How the current file is to be opened again, by a recovery or by a resumed session. */
struct part_setup output_describe_current(const struct output *output, struct names *names);

/* Whether a file has a remark on the gap in the status. If not, the next file gets one. */
bool output_has_told_gap(const struct output *output);
void output_set_gap_told(struct output *output, bool told);

/* Gives @part a remark on the gap before the session, if no file of the series has told of it. */
void output_note_gap(const struct output *output, struct part *part);

/*
 * For the session's thread, now and then. Has the worker delete files that are too old, and write
 * the session file again if it was deleted.
 */
void output_tidy(struct output *output);

/* Swaps the current file and the other one, durably. */
void output_swap(struct output *output);

/* As series_make_room(), but only if retention counts that file. */
void output_make_room_for_current(const struct output *output, uint64_t size);
void output_make_room_for_other(const struct output *output, uint64_t size, const char *trigger);

/* Index and announce a finished file. @part is NULL if the other file has failed. */
void output_publish_current(struct output *output, const struct part *part);
void output_publish_other(struct output *output, const struct part *part, struct progress *result,
			  uint64_t ticket);

/* For a dump that has failed and will be tried again: frees its name, and announces nothing. */
void output_withdraw_other(struct output *output);

/* Drops the other file from the session file, so that a recovery leaves it alone. */
void output_forget_other(struct output *output);

#endif
