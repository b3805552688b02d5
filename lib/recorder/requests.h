/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What other threads ask of a recorder while it records: markers, dumps, rotations and checks. */
#ifndef FLYREC_RECORDER_REQUESTS_H
#define FLYREC_RECORDER_REQUESTS_H

#include "kernel/marker.h"
#include "recorder/flight.h"

struct requests;

/* What the session's thread has yet to do, besides taking the dumps' snapshots. */
struct open_requests {
	bool paused;		  /* as last asked */
	uint64_t rotation_ticket; /* or 0 */
	uint64_t check_time;	  /* when a requested check began, or 0 */
};

struct requests *requests_new(struct recorder *recorder, struct error *error);
void requests_free(struct requests *requests);

/* For the session's thread. Requests are refused before the opening and after the closing. */
int requests_open(struct requests *requests, bool paused, struct error *error);
int requests_fd(const struct requests *requests);
struct open_requests requests_take(struct requests *requests);
void requests_close(struct requests *requests);

/* The rest is for any thread. Close the marker's descriptor soon: it keeps the instance busy. */
int requests_open_marker(struct requests *requests, struct marker_file *file, struct error *error);

int requests_add_process_map(struct requests *requests, const char *map, struct error *error);

/* The session's state shows when the request has taken effect. */
int requests_pause(struct requests *requests, bool paused, struct error *error);

/* Asks for a check of the kernel's state. The status's checked_at tells when it has been made. */
void requests_ask_for_check(struct requests *requests);

/*
 * Asks for a dump or, in stream mode, a rotation. @request may be NULL. Returns a ticket, or 0 on
 * failure; the first notice of a file with that ticket or a later one is the answer.
 */
uint64_t requests_save(struct requests *requests, const struct dump_request *request,
		       struct error *error);

/* Updates a flight session's status, which is otherwise stale: an idle session measures nothing. */
void requests_measure(struct requests *requests);

#endif
