/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Keeps a session's series of files within --keep-files and --keep-size. */
#ifndef FLYREC_STATE_RETENTION_H
#define FLYREC_STATE_RETENTION_H

#include "base/credentials.h"
#include "file/location.h"

struct retention {
	const char *state_dir;
	const char *session;
	const struct credentials *owner;
	const struct location *near; /* its output directory, or NULL */
	uint64_t keep_files;	     /* 0 for no limit, like the size */
	uint64_t keep_size;
	bool spares_pending;
};

/*
 * Deletes the session's oldest files, never the newest. With @incoming bytes, it also makes room
 * for one more file of that size.
 */
int retention_apply(const struct retention *retention, uint64_t incoming, struct error *error);

#endif
