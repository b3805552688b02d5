/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * One record for each session, in a directory that all daemons share. It is written before the
 * thing that it speaks of, and locked while its daemon lives, so an unlocked record tells exactly
 * what a dead daemon left. docs/file-format.md has the format.
 */
#ifndef FLYREC_STATE_SESSION_FILE_H
#define FLYREC_STATE_SESSION_FILE_H

#include "base/credentials.h"
#include "kernel/holdings.h"
#include "options/settings.h"

#define BOOT_ID_SIZE 40
struct file_ref {
	char path[PATH_MAX]; /* "" if there is none */
	uint64_t sequence;   /* 0 if it is outside the session's series */
};

struct session_record {
	char name[SESSION_NAME_MAX + 1];
	char boot_id[BOOT_ID_SIZE];
	uint64_t trace_id;
	struct file_ref current;  /* the one that is streamed to */
	struct file_ref other;	  /* a dump, or one that a rotation is making or completing */
	char base_path[PATH_MAX]; /* files are called after it */
	bool base_path_is_free;	  /* the next file gets this very name */
	bool base_path_in_series;
	bool hooked;
	struct credentials owner;
	uint64_t max_size;
	uint64_t min_free;
	enum symbol_choice symbols;
	bool tgids;
	bool date;
	int64_t time_offset;
	bool flight;
	struct holdings holdings;
	bool started;
	bool inexact; /* a flight session has missed events uncounted */
};

struct session_file {
	int dir_fd;
	int fd;
	char name[NAME_MAX + 1];
	struct session_record record;
};

void session_file_init(struct session_file *session_file);

/* For one with its directory open: adds the boot's id, and stores the record. */
int session_file_create(struct session_file *session_file, struct error *error);

/* Makes a new record outlast a power cut. */
int session_file_sync(const struct session_file *session_file, struct error *error);

/* Stores the facts again. With @durable, they outlast a power cut. */
int session_file_update(struct session_file *session_file, bool durable, struct error *error);

/* Without @remove, the next daemon to start gets the record. */
void session_file_close(struct session_file *session_file, bool remove);

/* Gets each abandoned record, locked, or else why one cannot be used. It must close @session_file.
 */
typedef void session_file_found_fn(void *context, struct session_file *session_file,
				   const struct error *problem);

int session_file_find_abandoned(const char *state_dir, session_file_found_fn *found, void *context,
				struct error *error);

/* For a new session: all that its settings decide, and a new trace id. */
int session_record_fill(struct session_record *record, const char *name,
			const struct settings *settings, const struct credentials *owner,
			struct error *error);
void session_record_clear(struct session_record *record);

/* A record's text, apart from its file. The caller clears the facts, after a failure too. */
int session_record_encode(const struct session_record *record, struct buffer *out);
int session_record_decode(const char *text, struct session_record *record, struct error *error);

int read_boot_id(char boot_id[BOOT_ID_SIZE], struct error *error);

#endif
