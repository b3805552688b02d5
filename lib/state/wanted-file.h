/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a daemon must know of a wanted session after a restart. See docs/file-format.md. */
#ifndef FLYREC_STATE_WANTED_FILE_H
#define FLYREC_STATE_WANTED_FILE_H

#include "base/credentials.h"
#include "options/settings.h"
#include "status/status.h"

struct wanted_record {
	char name[SESSION_NAME_MAX + 1];
	struct gap gap; /* without a cause while the session records */
	bool paused;
	struct totals earlier;	  /* of all its starts but the latest */
	struct totals latest;	  /* as of its last finished file */
	struct strlist processes; /* see wanted-pids.h */
	bool persist;		  /* the rest is stored only with this */
	struct credentials owner;
	bool options_are_whole; /* after a `set`, they include the configured ones */
	struct strlist options; /* the client's: keys and values in turn */
	char output[PATH_MAX]; /* absolute, where the client gave a directory's descriptor; or "" */
};

void wanted_record_clear(struct wanted_record *record);

/* Does not wait for the disk. @out remembers a failure. */
void wanted_record_encode(const struct wanted_record *record, struct buffer *out);

/* Replaces session @name's file durably. Empty @text removes it. */
int wanted_file_store(const char *state_dir, const char *name, const struct buffer *text,
		      struct error *error);

/* Gives the names of the sessions that have a file. */
int wanted_file_list(const char *state_dir, struct strlist *names, struct error *error);

/* A session that was recording gets a gap for its daemon's death. The caller clears @record. */
int wanted_file_load(const char *state_dir, const char *name, struct wanted_record *record,
		     struct error *error);

#endif
