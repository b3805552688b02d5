/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Collects every usage error in one request, so that the user sees them all at once. */
#ifndef FLYREC_BASE_MISTAKES_H
#define FLYREC_BASE_MISTAKES_H

#include "base/error.h"

/* Initialise to zero. */
struct mistakes {
	struct error all;
	bool fatal; /* a failure that is not the user's has replaced the mistakes */
};

void mistakes_add(struct mistakes *mistakes, const char *format, ...) PRINTF_LIKE(2);

/* Adds @error if a call's @result is negative. */
void mistakes_note(struct mistakes *mistakes, int result, const struct error *error);

/* Adds each line of @cause after @place, such as "FILE:LINE: ". */
void mistakes_add_at(struct mistakes *mistakes, const char *place, const struct error *cause);

/* Returns 0 if there are none. Otherwise it sets @error and returns -1. */
int mistakes_report(const struct mistakes *mistakes, struct error *error);

#endif
