/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The user for whom a session writes. All work on the output runs in threads that have taken this
 * user's file-system ids and groups permanently, so the kernel itself decides what they may do.
 */
#ifndef FLYREC_BASE_CREDENTIALS_H
#define FLYREC_BASE_CREDENTIALS_H

#include <stddef.h>
#include <sys/types.h>

#include "base/error.h"

struct credentials {
	uid_t uid;
	gid_t gid;
	size_t group_count;
	gid_t *groups;
};

int credentials_copy(struct credentials *to, const struct credentials *from, struct error *error);
void credentials_clear(struct credentials *credentials);

/* Whether acting as @credentials has fewer rights than this process has. */
bool credentials_are_restricted(const struct credentials *credentials);

bool credentials_have_group(const struct credentials *credentials, gid_t group);

/* Changes the calling thread alone, and cannot be undone. */
int credentials_assume(const struct credentials *credentials, struct error *error);

/* Calls @work as @credentials, waits for it and returns its result. */
int credentials_run(const struct credentials *credentials,
		    int (*work)(void *context, struct error *error), void *context,
		    struct error *error);

#endif
