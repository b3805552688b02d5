/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the running kernel offers: events, tracers and so on. */
#ifndef FLYREC_KERNEL_CATALOG_H
#define FLYREC_KERNEL_CATALOG_H

#include "format/selection.h"
#include "kernel/tracing.h"

/* Gives the sorted "events" (as system:name), "tracers", "clocks", "functions" or "options". */
int catalog_list(const struct tracing *tracing, const char *kind, struct strlist *out,
		 struct error *error);

/* The part of the catalog that a session's settings are checked against. */
struct catalog {
	struct strlist events;
	struct strlist tracers;
	struct strlist clocks;
};

int catalog_load(struct catalog *catalog, const struct tracing *tracing, struct error *error);
void catalog_clear(struct catalog *catalog);

/* Fails, naming the choices, if @name is not @offered. @what is a noun such as "clock". */
int catalog_check(const char *what, const struct strlist *offered, const char *name,
		  struct error *error);

#endif
