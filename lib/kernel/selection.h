/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From what a user calls events to the kernel's own names for them. */
#ifndef FLYREC_KERNEL_SELECTION_H
#define FLYREC_KERNEL_SELECTION_H

#include "base/error.h"
#include "base/strlist.h"

/*
 * Adds to @chosen each system:name of @available that @pattern means. A pattern is "all", a system,
 * an event's name, or both joined by ':' or '/', and each part may be a glob. Returns -1 without
 * memory.
 */
int selection_add(const struct strlist *available, const char *pattern, struct strlist *chosen);

/* Fails, with a suggestion, if @pattern matches no event. */
int selection_check(const struct strlist *available, const char *pattern, struct error *error);

#endif
