/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * One file for each session, in a directory that all daemons share. Each change is stored before it
 * is made, and the file is locked while its daemon lives, so an unlocked file tells exactly what a
 * dead daemon left. docs/file-format.md has the format.
 */
#ifndef FLYREC_STATE_SESSION_FILE_H
#define FLYREC_STATE_SESSION_FILE_H

#include "base/credentials.h"
#include "kernel/holdings.h"
#include "options/settings.h"
#include "status/progress.h"

struct file_ref {
	char path[PATH_MAX];   /* "" if there is none */
	uint64_t sequence;     /* 0 if it is outside the session's series */
	struct firing trigger; /* for which a rotation is completing the file */
};

struct session_record {
	char name[SESSION_NAME_MAX + 1];
	char boot_id[BOOT_ID_SIZE];
	uint64_t trace_id;
	struct file_ref current;  /* the file that is streamed to */
	struct file_ref other;	  /* a dump, or one that a rotation is making or completing */
	char base_path[PATH_MAX]; /* files are named after it */
	bool base_path_is_free;	  /* the next file gets this very name */
	bool base_path_in_series;
	bool hooked;
	struct credentials owner;
	gid_t group; /* that may read the files, or NO_GROUP */
	uint64_t max_size;
	uint64_t min_free;
	enum symbol_choice symbols;
	struct storage storage;
	bool tgids;
	bool date;
	int64_t time_offset;
	bool flight;
	uint64_t history_size; /* 0 unless its window is a history */
	bool sends;	       /* the files are sent, so there is no current file */
	struct holdings holdings;
	bool started;
	bool inexact; /* a flight session has missed events uncounted */

	/* Of the finished files, without @other. The previous release stores no totals. */
	bool has_totals;
	struct totals totals;
};

struct session_file {
	int dir_fd;
	int fd;
	char name[NAME_MAX + 1];
	struct session_record record;
};

void session_file_init(struct session_file *session_file);

/* Needs dir_fd to be open. Adds the boot id, creates and locks the file, and stores the record. */
int session_file_create(struct session_file *session_file, struct error *error);

/* fsyncs a new session file and its directory. */
int session_file_sync(const struct session_file *session_file, struct error *error);

/* Appends the record as it is now. With @durable, also fdatasyncs it. */
int session_file_update(struct session_file *session_file, bool durable, struct error *error);

/* Without @remove, the next daemon to start recovers the session. */
void session_file_close(struct session_file *session_file, bool remove);

/* Gets each abandoned session file, locked, or the @problem with it. It must close the file. */
typedef void session_file_found_fn(void *context, struct session_file *session_file,
				   const struct error *problem);

int session_file_find_abandoned(const char *state_dir, session_file_found_fn *found, void *context,
				struct error *error);

/* For a new session: all that its settings decide, and a new trace id. */
int session_record_fill(struct session_record *record, const char *name,
			const struct settings *settings, const struct credentials *owner,
			struct error *error);

/* Copies the totals of the finished files from @progress, or back into a resumed @status. */
void session_record_save_totals(struct session_record *record, struct progress *progress);
void session_record_restore_totals(const struct session_record *record, struct status *status);

void session_record_clear(struct session_record *record);

/* Creates a deleted file, and its directory, again. The descriptors keep their numbers. */
int session_file_restore(struct session_file *file, const char *state_dir, struct error *error);

/* Convert a record to and from text. After decoding, clear the record, on failure too. */
int session_record_encode(const struct session_record *record, struct buffer *out);
int session_record_decode(const char *text, struct session_record *record, struct error *error);

#endif
