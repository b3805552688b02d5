/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The user for whom a session writes. All work on the output runs in threads that have taken this
 * user's file-system ids and groups for good, so the kernel itself decides what they may do.
 */
#ifndef FLYREC_RECORD_IDENTITY_H
#define FLYREC_RECORD_IDENTITY_H

#include <stddef.h>
#include <sys/types.h>

#include "base/error.h"

struct identity {
	uid_t uid;
	gid_t gid;
	size_t group_count;
	gid_t *groups;
};

int identity_copy(struct identity *to, const struct identity *from, struct error *error);
void identity_clear(struct identity *identity);

/* Whether acting for @identity takes anything away from this process. */
bool identity_is_restricted(const struct identity *identity);

/* Changes the calling thread alone, and cannot be undone. */
int identity_assume(const struct identity *identity, struct error *error);

/* Calls @work as @identity, waits for it and returns its result. */
int identity_run(const struct identity *identity, int (*work)(void *context, struct error *error),
		 void *context, struct error *error);

#endif
