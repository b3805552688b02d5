/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * What has been recorded: an entry for each finished file, in the state directory. The entries of
 * a session that makes a series of files bear its name. docs/file-format.md has the format.
 */
#ifndef FLYREC_STATE_FILE_INDEX_H
#define FLYREC_STATE_FILE_INDEX_H

#include <sys/stat.h>

#include "file/location.h"
#include "options/settings.h"
#include "state/file-age.h"

/* A file that is finished while this many await their hook gets no hook. */
#define FILE_INDEX_MOST_PENDING 64

enum file_presence { FILE_UNREACHABLE, FILE_PRESENT, FILE_GONE };

struct indexed_file {
	char entry[96];
	char session[SESSION_NAME_MAX + 1];
	char *path;
	uid_t owner;
	gid_t group;	   /* that may read it, or NO_GROUP */
	uint64_t sequence; /* 0 outside a series */
	uint64_t bytes;	   /* size and mtime tell it from a later file of its name */
	int64_t modified;
	struct file_age age;
	uint64_t device; /* of its directory, or 0 if that is not known */
	uint64_t events;
	uint64_t lost;
	bool lost_exact;
	char reason[24];
	char trigger[HEADER_NOTE_SIZE];
	bool pending;		     /* it awaits its hook */
	enum file_presence presence; /* not stored; for a caller that has looked for the file */
};

struct file_index {
	int dir_fd;
	struct indexed_file *files; /* the oldest first */
	size_t count;
};

/* Clears @file's pending flag if too many files are pending already. */
int file_index_add(const char *state_dir, struct indexed_file *file, struct error *error);

/* Stores a loaded entry again. Skips an entry that awaits its hook, which may have run. */
void file_index_update(const struct file_index *index, const struct indexed_file *file);

/* After a rename: moves the entry of @path to @new_path, if it describes the file @on_disk. */
void file_index_follow(const char *state_dir, const char *session, const char *path,
		       const char *new_path, const struct stat *on_disk);

/* Reads the series of @session, or with NULL all entries. The caller always clears @index. */
int file_index_load(struct file_index *index, const char *state_dir, const char *session,
		    struct error *error);
void file_index_clear(struct file_index *index);

/*
 * Looks for the file with the calling thread's credentials, and opens @location on it. A modified
 * file counts as gone. @near may be NULL, or a directory that is open already.
 */
enum file_presence indexed_file_find(const struct indexed_file *file, const struct location *near,
				     struct location *location);

/* Drops the entries of missing files, except the newest, whose disk may be mounted again. */
void file_index_sweep(const char *state_dir);

void file_index_forget(const struct file_index *index, const struct indexed_file *file);

/* Clears the entry's pending state: its hook has run, or never will. */
int file_index_settle(const struct file_index *index, const struct indexed_file *file,
		      struct error *error);

#endif
