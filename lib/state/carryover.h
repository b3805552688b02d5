/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * What a session keeps in shared memory for the next daemon of this boot: how it was started, how
 * far it has come, and the dumps that are not on disk yet. Writing here never waits for a disk.
 * docs/file-format.md has the format.
 */
#ifndef FLYREC_STATE_CARRYOVER_H
#define FLYREC_STATE_CARRYOVER_H

#include "capture/snapshot.h"
#include "trigger/policy.h"
#include "trigger/triggers.h"

#define CARRYOVER_PARENT "/dev/shm"

/* Room is reserved for the records of so many dumps. */
#define CARRYOVER_DUMPS 3

/* All that makes a session's settings. */
struct session_plan {
	struct strlist options;	   /* keys and values in turn, the configured ones included */
	struct strlist configured; /* those that its section of the configuration had */
	bool unattended;
	bool has_client; /* a `record`, which ends with its client */
	bool has_hook;
	bool after_fault;
	int64_t client_pid;
};

enum session_phase { PHASE_ARMED, PHASE_RUNNING, PHASE_PAUSED, PHASE_ENDING };

struct bookmark {
	enum session_phase phase;
	bool handed_over;     /* otherwise, a daemon that finds this has a dead predecessor */
	uint64_t written_ms;  /* by realtime_ms(); set by loading */
	uint64_t fingerprint; /* of the instances' settings */
	uint64_t ends_at;     /* by monotonic_ms(), for --duration; or 0 */
	uint64_t file_began;
	bool gap_is_told;
	bool pinned; /* the window is, until the trigger's action */
	struct trigger_timing trigger;
	struct marker_tallies markers;
	struct processes processes;   /* that exit triggers watch */
	struct status status;	      /* only its totals, its warnings and its gap */
	struct strlist former_events; /* disabled by a change, but maybe still in the pages */
	struct ring_position *rings;  /* only after a handover */
	uint32_t ring_count;
};

/* A triggered dump, whose pages are in the page store. */
struct kept_dump {
	struct firing trigger;
	bool exact;
	struct snapshot_extent *extents; /* one for each stream */
};

void session_plan_clear(struct session_plan *plan);
void bookmark_clear(struct bookmark *bookmark);

/* Returns a descriptor of the session's directory, or -1 with errno set. The rest accept -1. */
int carryover_open(uint64_t trace_id, bool create);
void carryover_remove(int dir_fd, uint64_t trace_id);

/* Whether the next daemon would find this directory, with a bookmark in it. */
bool carryover_is_in_place(int dir_fd, uint64_t trace_id);

/* Takes the room that the bookmark will need, and in flight mode the names and the dumps. */
int carryover_reserve(int dir_fd, uint32_t ring_count, bool flight);

/* Any text that does not end in a space. Its first storing reserves room for it to grow. */
int carryover_store_text(int dir_fd, const char *name, const struct buffer *text);
void carryover_load_text(int dir_fd, const char *name, struct buffer *text);

/* Storing fails with errno set. After loading, clear the object in any case. */
int carryover_store_plan(int dir_fd, const struct session_plan *plan);
bool carryover_has_plan(int dir_fd);
bool carryover_load_plan(int dir_fd, struct session_plan *plan);

/* @stored is the text as it was last stored. If that is unchanged, only the time is. */
int carryover_store_bookmark(int dir_fd, const struct bookmark *bookmark, struct buffer *stored);
void carryover_forget_bookmark(int dir_fd);
bool carryover_load_bookmark(int dir_fd, struct bookmark *bookmark);

int carryover_store_names(int dir_fd, struct names *names);
void carryover_load_names(int dir_fd, struct names *names);

/* A dump has a number, and later dumps have greater ones. */
int carryover_store_dump(int dir_fd, uint64_t number, const struct kept_dump *dump,
			 uint32_t stream_count);
void carryover_forget_dump(int dir_fd, uint64_t number);

/* Loads the first dump after *@number into @dump's own extents, and advances *@number. */
bool carryover_load_next_dump(int dir_fd, uint64_t *number, struct kept_dump *dump,
			      uint32_t stream_count);

#endif
