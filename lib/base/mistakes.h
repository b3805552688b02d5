/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Collects all that is wrong with one request, so that the user hears of it at once. */
#ifndef FLYREC_BASE_MISTAKES_H
#define FLYREC_BASE_MISTAKES_H

#include "base/error.h"

/* Begin with zeros. */
struct mistakes {
	struct error all;
	bool fatal; /* a failure that is not the user's has replaced the mistakes */
};

void mistakes_add(struct mistakes *mistakes, const char *format, ...) PRINTF_LIKE(2);

/* For the @result and the @error of a call. Does nothing if it succeeded. */
void mistakes_note(struct mistakes *mistakes, int result, const struct error *error);

/* Adds each line of @cause after @place, such as "FILE:LINE: ". */
void mistakes_add_at(struct mistakes *mistakes, const char *place, const struct error *cause);

/* Returns 0 if there are none. Otherwise it sets @error and returns -1. */
int mistakes_report(const struct mistakes *mistakes, struct error *error);

#endif
