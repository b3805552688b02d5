/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * What has been recorded: an entry for each finished file, in the state directory. The entries of
 * a session that makes a series of files bear its name. docs/file-format.md has the format.
 */
#ifndef FLYREC_RECORD_ARCHIVE_H
#define FLYREC_RECORD_ARCHIVE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "format/header.h"
#include "record/settings.h"
#include "record/target.h"

/* Those that come while so many wait for their hook get none. */
#define ARCHIVE_MOST_PENDING 64

struct archived {
	char entry[96];
	char session[SESSION_NAME_MAX + 1];
	char *path;
	uid_t owner;
	uint64_t sequence; /* 0 outside a series */
	uint64_t bytes;	   /* these two tell the file from another of its name */
	int64_t modified;
	uint64_t events;
	uint64_t lost;
	bool lost_exact;
	char reason[24];
	char trigger[HEADER_NOTE_SIZE];
	bool pending; /* it awaits its hook */
};

struct archive {
	int dir_fd;
	struct archived *files; /* the oldest first */
	size_t count;
};

/* Clears @file's pending flag if too many are. */
int archive_add(const char *state_dir, struct archived *file, struct error *error);

/* Reads the series of @session, or with NULL all entries. The caller always clears @archive. */
int archive_load(struct archive *archive, const char *state_dir, const char *session,
		 struct error *error);
void archive_clear(struct archive *archive);

enum archived_fate { ARCHIVED_PRESENT, ARCHIVED_GONE, ARCHIVED_UNREACHABLE };

/*
 * Looks for the file with the calling thread's rights, and opens @target on it. One that has been
 * changed counts as gone. @near may be NULL, or a directory that is open already.
 */
enum archived_fate archived_find(const struct archived *file, const struct target *near,
				 struct target *target);

/* Forgets all but the latest of the files that cannot be found. Their disk may yet come back. */
void archive_sweep(const char *state_dir);

void archive_forget(const struct archive *archive, const struct archived *file);

/* The file's hook has run, or never will. */
int archive_settle(const struct archive *archive, const struct archived *file, struct error *error);

#endif
