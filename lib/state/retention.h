/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Keeps a session's series of files within --keep-files, --keep-size and --keep-time. */
#ifndef FLYREC_STATE_RETENTION_H
#define FLYREC_STATE_RETENTION_H

#include "base/credentials.h"
#include "file/location.h"

struct retention {
	const char *state_dir;
	const char *session;
	const struct credentials *owner;
	const struct location *near; /* its output directory, or NULL */
	uint64_t keep_files;	     /* these three are 0 for no limit */
	uint64_t keep_size;
	uint64_t keep_time_ms;
	bool spares_pending;
	const char *incoming_trigger; /* of the file that room is made for; or NULL */
	void (*deleted)(void *context, const char *sentence); /* names file and limit; or NULL */
	void *context;
};

/*
 * Deletes all files that are too old. Then, while there are too many, the oldest without a trigger,
 * and only then those with one; but never the newest. With @incoming bytes, it also makes room for
 * one more file of that size; then the newest file with a trigger is spared instead, if there is
 * one.
 *
 * A file that a program has asked for replaces its user's earlier ones before any other dump.
 */
int retention_apply(const struct retention *retention, uint64_t incoming, struct error *error);

#endif
