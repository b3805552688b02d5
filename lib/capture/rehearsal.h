/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds what the kernel would refuse of a session's filters and triggers, without recording. */
#ifndef FLYREC_CAPTURE_REHEARSAL_H
#define FLYREC_CAPTURE_REHEARSAL_H

#include "kernel/catalog.h"
#include "options/settings.h"

/*
 * Tries them in an instance of its own, and adds a line to @error for each mistake. Filters on
 * probes are not tried. Succeeds if no instance can be made, as without root.
 */
int rehearsal_run(const struct settings *settings, const struct tracing *tracing,
		  const struct catalog *catalog, struct error *error);

#endif
