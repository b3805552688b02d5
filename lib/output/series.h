/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * What a session's files have in common, be they streamed or dumped: a name, a front, and once they
 * are complete, an entry in the archive, the deleting of older ones, and news.
 */
#ifndef FLYREC_OUTPUT_SERIES_H
#define FLYREC_OUTPUT_SERIES_H

#include "recorder/recording.h"

/* Opens the directory of the ledger's model name, for all later files. */
int outputs_open(struct recorder *recorder, struct error *error);

/* Fails if another session's files are named after the same path. */
int outputs_claim(struct recorder *recorder, struct error *error);

/* Measures --date's offset anew, and warns if it has moved from the one that @part has. */
void outputs_update_date(const struct recorder *recorder, struct part *part,
			 struct progress *progress);

/* Opens @location on the next file, and describes it in @file. @numbered avoids -o's own name. */
int outputs_name_next(struct recorder *recorder, bool numbered, struct location *location,
		      struct file_ref *file, struct error *error);

/* Makes the partial file of a part that has its target. */
int outputs_create(struct recorder *recorder, struct part *part, struct error *error);

/* Deletes old files so that one of @size bytes fits the budget. */
void outputs_make_room(struct recorder *recorder, uint64_t size);

/* Completes a streamed file and reports it in @progress, or reports how to. */
bool outputs_finish(struct recorder *recorder, struct part *part, struct progress *progress);
void outputs_report_unfinished(struct progress *progress, const char *path,
			       const struct error *cause);
void outputs_discard(const struct credentials *owner, struct part *part);

/* For a file that has been reported in @progress. @part is NULL if it has failed. */
void outputs_announce(struct recorder *recorder, const struct part *part,
		      const struct file_ref *file, struct progress *progress, uint64_t ticket);

/* Tells the ledger that the file beside the current one needs no more care. */
void outputs_forget_other(struct recorder *recorder);

#endif
