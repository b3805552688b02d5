/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Patterns that select events out of a list of "system:name". A pattern is "all", a system, an
 * event's name, or both joined by ':' or '/', and each part may be a glob.
 */
#ifndef FLYREC_FORMAT_SELECTION_H
#define FLYREC_FORMAT_SELECTION_H

#include "base/error.h"
#include "base/strlist.h"

/* Adds to @chosen each of @available that @pattern matches. Returns -1 without memory. */
int selection_add(const struct strlist *available, const char *pattern, struct strlist *chosen);
bool selection_finds(const struct strlist *available, const char *pattern);

/* Appends to @error what @pattern may have been meant as. Returns false if nothing is like it. */
bool selection_suggest(const struct strlist *available, const char *pattern, struct error *error);
/* Fails, with a suggestion, if @pattern matches no event that could be enabled. */
int selection_check(const struct strlist *available, const char *pattern, struct error *error);

#endif
