/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Checks settings against what the kernel offers, before anything is changed. */
#ifndef FLYREC_OPTIONS_RESOLVE_H
#define FLYREC_OPTIONS_RESOLVE_H

#include "kernel/catalog.h"
#include "options/settings.h"

/* catalog_load(), plus the session's own probes in @group, so that patterns can match them. */
int resolve_load_catalog(struct catalog *catalog, const struct tracing *tracing,
			 const struct settings *settings, const char *group, struct error *error);

/* Names every event, clock and tracer that this kernel does not have. */
int resolve_check(const struct settings *settings, const struct catalog *catalog,
		  struct error *error);

/* resolve_check() for the one option @key, with the others as @settings has them. */
int resolve_check_option(const struct settings *settings, const char *key, const char *value,
			 const struct catalog *catalog, struct error *error);

/* Adds the events that one selection matches. No match is not an error here. */
int resolve_selection(const struct selection *selection, const char *group,
		      const struct catalog *catalog, struct strlist *events, struct error *error);

/* Adds the default events, if the session chose neither events nor a tracer. */
int resolve_defaults(const struct settings *settings, const struct catalog *catalog,
		     struct strlist *events, struct error *error);

#endif
