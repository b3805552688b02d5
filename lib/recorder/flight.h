/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Flight mode: a dump snapshots the window in memory at once, and the output's worker writes it. */
#ifndef FLYREC_RECORDER_FLIGHT_H
#define FLYREC_RECORDER_FLIGHT_H

#include "output/dump.h"
#include "kernel/ring.h"

struct flight;
struct recorder;

/* What a caller asks of a dump. */
struct dump_request {
	uint64_t last_ms;   /* how far back the dump reaches, or 0 for the whole window */
	const char *output; /* or NULL for the next name of the series */
	int output_dir_fd;  /* or -1, if the output is a path */
	const struct credentials *caller;
	bool temporary; /* the output is a copy for a reader, and no file of the session */
};

/* Takes over the window and the dumps that an earlier recorder has left. */
struct flight *flight_new(struct recorder *recorder, struct error *error);

/* Call it after the output's worker has stopped. Accepts NULL. */
void flight_free(struct flight *flight);

/* Whether the limit of dumps that wait for the disk is reached. */
bool flight_is_full(const struct flight *flight);

/* Whether a dump for @trigger may wait too. Programs get one place for each user, and not the last.
 */
bool flight_takes_trigger(struct flight *flight, const char *trigger);

/* Fails with EUSERS if the dumps that wait for the disk leave no room for one more. */
int flight_check_room(const struct flight *flight, struct error *error);

/* For any thread. Queues a dump, which counts as waiting from now. @request may be NULL. */
int flight_reserve_dump(struct flight *flight, const struct file_order *order,
			const struct dump_request *request, struct error *error);

/* For the session's thread: takes a snapshot for each dump that has been reserved. */
void flight_secure_dumps(struct flight *flight);

/* For the session's thread, now and then: tries the triggered dumps that the disk has refused. */
void flight_retry_dumps(struct flight *flight);

/* For a history's session, now and then: stores the task names, and forgets those that are over. */
void flight_tend_names(struct flight *flight);

/* For any other session, now and then: keeps the mappings for the daemon after a crash. */
void flight_store_mappings(struct flight *flight);

/* Keeps the task names for the next recorder, and says where the window stands in each ring. */
void flight_suspend(struct flight *flight, struct ring_position *positions);

/* Notes uncounted losses in the session file, since a window has no header on disk for that. */
void flight_store_exactness(struct flight *flight);

/* Saves the window as the session's last file and result. Returns whether that is complete. */
bool flight_finish(struct flight *flight, const struct firing *trigger);

/* Saves the window in the state directory, if a recovery cannot write the streamed file. */
void flight_rescue(struct flight *flight);

/* After finishing or rescuing: whether a dump that cannot be repeated could be saved nowhere. */
bool flight_has_unsaved(const struct flight *flight);

#endif
