/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Gets a new session its probes and buffers, and sets them up with tracing off. */
#ifndef FLYREC_RECORD_ARRANGE_H
#define FLYREC_RECORD_ARRANGE_H

#include "record/source.h"

struct arrangement {
	struct source *source;
	const struct settings *settings;
	bool privileged; /* its owner may change what is global */
	struct catalog catalog;
	char probe_group[32];
};

/* Changes nothing. The caller clears the catalog in any case. */
int arrange_check(struct arrangement *arrangement, const char *tracefs, const char *name,
		  uint64_t trace_id, struct error *error);

/* For when the ledger has its record. */
int arrange_session(struct arrangement *arrangement, struct error *error);

/* The parts of setting up one buffer, each in a file of its own. */
int arrange_events(const struct arrangement *arrangement, struct instance *instance,
		   const struct buffer_settings *buffer, struct error *error);
int arrange_scope(const struct arrangement *arrangement, struct instance *instance,
		  const struct buffer_settings *buffer, struct error *error);
int arrange_tracer(const struct arrangement *arrangement, struct instance *instance,
		   const struct buffer_settings *buffer, struct error *error);

#endif
