/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * What a session keeps in shared memory for the next daemon of this boot: its spec, its resume
 * state and the dumps that are not on disk yet. Writing here never waits for a disk. The spec's
 * file is "plan", and the state's is "bookmark"; see docs/file-format.md.
 */
#ifndef FLYREC_STATE_RESUME_DIR_H
#define FLYREC_STATE_RESUME_DIR_H

#include "capture/snapshot.h"
#include "trigger/policy.h"
#include "trigger/triggers.h"

#define RESUME_DIR_PARENT "/dev/shm"

/* Room is reserved for the records of so many dumps. */
#define RESUME_DIR_DUMPS 3

/* How a session was started: all that its settings are made from. */
struct session_spec {
	struct strlist options;	   /* keys and values in turn, the configured ones included */
	struct strlist configured; /* those that its section of the configuration had */
	bool unattended;
	bool has_client; /* a `record`, which ends with its client */
	bool has_hook;
	bool after_fault;
	int64_t client_pid;
};

enum session_phase { PHASE_ARMED, PHASE_RUNNING, PHASE_PAUSED, PHASE_ENDING };

/* How far a session has come. */
struct resume_state {
	enum session_phase phase;
	bool handed_over;     /* false means that the last daemon died */
	uint64_t written_ms;  /* by realtime_ms(); set by loading */
	uint64_t fingerprint; /* of the instances' settings */
	uint64_t ends_at;     /* by monotonic_ms(), for --duration; or 0 */
	uint64_t file_began;
	bool gap_is_told;
	bool pinned; /* the window is pinned until the trigger's action */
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
	struct snapshot_extent *extents; /* one for each ring */
};

void session_spec_clear(struct session_spec *spec);
void resume_state_clear(struct resume_state *state);

/* Returns a descriptor of the session's directory, or -1 with errno set. The rest accept -1. */
int resume_dir_open(uint64_t trace_id, bool create);
int resume_dir_remove(int dir_fd, uint64_t trace_id, struct error *error);

/* Whether the next daemon would find this directory, with a resume state in it. */
bool resume_dir_is_in_place(int dir_fd, uint64_t trace_id);

/* Takes the room that the resume state will need, and in flight mode the names and the dumps. */
int resume_dir_reserve(int dir_fd, uint32_t ring_count, bool flight);

/* For any text that does not end in a space. The first store reserves room for it to grow. */
int resume_dir_store_text(int dir_fd, const char *name, const struct buffer *text);
void resume_dir_load_text(int dir_fd, const char *name, struct buffer *text);

/* Storing fails with errno set. After loading, clear the object in any case. */
int resume_dir_store_spec(int dir_fd, const struct session_spec *spec);
bool resume_dir_has_spec(int dir_fd);
bool resume_dir_load_spec(int dir_fd, struct session_spec *spec);

/* @stored is the text as it was last stored. If unchanged, only the file's mtime is updated. */
int resume_dir_store_state(int dir_fd, const struct resume_state *state, struct buffer *stored);
void resume_dir_forget_state(int dir_fd);
bool resume_dir_load_state(int dir_fd, struct resume_state *state);

int resume_dir_store_names(int dir_fd, struct names *names);
void resume_dir_load_names(int dir_fd, struct names *names);

/* A dump has a number, and later dumps have greater ones. */
int resume_dir_store_dump(int dir_fd, uint64_t number, const struct kept_dump *dump,
			  uint32_t stream_count);
void resume_dir_forget_dump(int dir_fd, uint64_t number);

/* Loads the first dump after *@number into @dump's own extents, and advances *@number. */
bool resume_dir_load_next_dump(int dir_fd, uint64_t *number, struct kept_dump *dump,
			       uint32_t stream_count);

#endif
