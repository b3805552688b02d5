/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Detects when a session's triggers fire. policy.c decides what follows. */
#ifndef FLYREC_TRIGGER_TRIGGERS_H
#define FLYREC_TRIGGER_TRIGGERS_H

#include <poll.h>

#include "trigger/app-inbox.h"
#include "trigger/detection.h"
#include "capture/setup.h"

/* Markers, traceoff and a cgroup's stalls wake no reader, so they are polled this often. */
#define TRIGGER_POLL_MS 100

struct triggers;

/* How many markers each marker trigger has seen. The key is a checksum of its text. */
struct marker_tallies {
	struct marker_tally {
		uint64_t key;
		uint64_t seen;
		uint64_t missed_at; /* by the trace's clock, from triggers_find_missed(); or 0 */
	} all[SETTINGS_MAX_TRIGGERS];
	size_t count;
	uint64_t counted_ns; /* by monotonic_ns(), or 0 if that is unknown */
};

#define EXIT_STATUS_UNKNOWN (-1)

/* A process that an exit trigger watches. */
struct process {
	char name[TASK_NAME_SIZE];
	uint64_t pid;
	uint64_t exited_ns; /* when its first thread did, by monotonic_ns(); or 0 */
	int64_t status;	    /* as from wait() */
	bool gone;
};

struct processes {
	struct process *all;
	size_t count;
};

/* Call once the session's buffers are set up. Without @inbox, app triggers never fire. */
struct triggers *triggers_open(const struct setup *setup, struct app_inbox *inbox,
			       struct error *error);
void triggers_close(struct triggers *triggers);

/* For a change of settings: takes out of the kernel what only the former triggers needed. */
int triggers_remove_former(const struct setup *setup, struct error *error);

/* What happened before this call does not count. */
int triggers_arm(struct triggers *triggers, struct error *error);

/*
 * For a resumed session, so that markers and exits from between two daemons count once. Saving
 * accepts NULL.
 */
void triggers_save(const struct triggers *triggers, struct marker_tallies *tallies,
		   struct processes *watched);
void triggers_restore(struct triggers *triggers, const struct marker_tallies *tallies,
		      const struct processes *watched);

/*
 * For a resumed session in stream mode, before its rings are drained: finds the triggers that have
 * fired since @tallies were saved, and notes their times there.
 */
void triggers_find_missed(const struct capture *capture, const struct settings *settings,
			  struct marker_tallies *tallies);

/* The session has written @marker itself, so it fires no trigger. Accepts NULL. */
void triggers_overlook_marker(struct triggers *triggers, const char *marker);

/* A module that is loaded again gives its events new ids. */
void triggers_refresh(struct triggers *triggers);

/* Preparing fills triggers_descriptor_count() pollfds, and returns the deadline for poll(). */
size_t triggers_descriptor_count(const struct triggers *triggers);
uint64_t triggers_prepare_wait(const struct triggers *triggers, struct pollfd *polled);

/* Call it after poll(). With @everything, polled triggers are checked even if not yet due. */
void triggers_look(struct triggers *triggers, const struct pollfd *polled, bool everything,
		   const struct detection_listener *listener);

#endif
