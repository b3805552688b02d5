/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The files of a session or of a receiver: their numbered names, STEM-NUMBER-HOST-TIME.dat, their
 * entries in the index, and their retention.
 */
#ifndef FLYREC_OUTPUT_SERIES_H
#define FLYREC_OUTPUT_SERIES_H

#include "base/credentials.h"
#include "base/text.h"
#include "state/file-index.h"
#include "status/progress.h"

/* The pointers are borrowed. The owner of the struct opens @base. */
struct series {
	const char *name; /* in the index, and of the counter */
	const char *state_dir;
	const struct settings *settings;
	const struct credentials *owner;
	struct progress *progress; /* gets warnings, and a notice for each deleted file */
	struct location base;	   /* the directory, and the name that files are named after */
	int lock_fd;
	uint64_t last_number;
	uint64_t next_expiry;
};

struct series series_make(const char *name, const char *state_dir, const struct settings *settings,
			  const struct credentials *owner, struct progress *progress);
void series_close(struct series *series);

/* Keeps other sessions from these names until the close. Fails if another session has them. */
int series_lock(struct series *series, int sessions_fd, struct error *error);

/* The number in a file's @name, or 0 if that is no name of this series. */
uint64_t series_parse_name(const struct series *series, const char *name);

/* Raises last_number above the counter in @sessions_fd, and stores it. A failure raises it too. */
int series_advance(struct series *series, int sessions_fd, struct error *error);

/* The path of a file that has last_number, and begins now. */
struct formatted series_numbered_path(const struct series *series);

/*
 * Indexes a finished file, which is in @dir_fd and has the counts of @result. The caller gives
 * @entry its path, owner, group, sequence and pending flag.
 */
int series_add(const struct series *series, struct indexed_file *entry, int dir_fd,
	       const struct stat *on_disk, struct progress *result, struct error *error);

/* Deletes old files, so that a new one of @size bytes fits the limits. With 0, none is expected. */
void series_make_room(const struct series *series, uint64_t size);
void series_make_room_for(const struct series *series, uint64_t size, const char *trigger);

/* True now and then under --keep-time: series_make_room() may find files that have expired. */
bool series_expiry_is_due(struct series *series);

#endif
