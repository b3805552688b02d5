/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Where received files go: their names, their entries in the index, and retention. All of it comes
 * from the receiver's own settings, and nothing from the stream.
 */
#ifndef FLYREC_STREAM_INBOX_H
#define FLYREC_STREAM_INBOX_H

#include "file/part.h"
#include "options/settings.h"

struct inbox_setup {
	const struct settings *settings; /* its output is the name that files are named after */
	bool numbered;			 /* no file gets that very name */
	const char *state_dir;
	struct progress *progress; /* gets the warnings, and a notice for each file */
	bool keeps_earlier;	   /* no file of that name is ever destroyed */
};

struct inbox;

/* Checks that a file can be written, and completes those that a killed receiver has left. */
struct inbox *inbox_open(const struct inbox_setup *setup, struct error *error);
void inbox_close(struct inbox *inbox);

/* Names the next file, and fills in all of @part that the settings decide. */
int inbox_next(struct inbox *inbox, struct part_setup *part, struct error *error);

/* Indexes and announces that file, and deletes old ones. */
void inbox_publish(struct inbox *inbox, struct progress *result);

/* Deletes the files that have become too old, now and then. */
void inbox_tidy(struct inbox *inbox);

#endif
