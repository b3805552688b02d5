/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Gets a new session its probes and buffers, and sets them up with tracing off. */
#ifndef FLYREC_RECORD_ARRANGE_H
#define FLYREC_RECORD_ARRANGE_H

#include <stdbool.h>
#include <stdint.h>

#include "record/source.h"
#include "record/trigger-spec.h"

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

/* For when the ledger has its record: makes or borrows the buffers, and then sets them up. */
int arrange_obtain(struct arrangement *arrangement, struct error *error);
int arrange_set_up(struct arrangement *arrangement, struct error *error);

/* Makes an instance of the session's that is not recorded. */
struct instance *arrange_helper(const struct arrangement *arrangement, const char *suffix,
				enum instance_role role, struct error *error);

/* Which trigger each of the alarm's events stands for. The caller frees both lists in any case. */
struct alarm_events {
	struct instance *instance;
	struct alarm_event {
		const char *name;
		uint32_t id;
		const struct trigger_spec *spec;
	} *all;
	size_t count;
	struct strlist names;
};

int arrange_alarm(const struct arrangement *arrangement, struct alarm_events *events,
		  struct error *error);

/* Fails if the session would change what another buffer's tracer records. */
int arrange_check_neighbours(const struct arrangement *arrangement, struct error *error);

/* The parts of setting up one buffer, each in a file of its own. */
int arrange_events(const struct arrangement *arrangement, struct instance *instance,
		   const struct buffer_settings *buffer, struct error *error);
int arrange_scope(const struct arrangement *arrangement, struct instance *instance,
		  const struct buffer_settings *buffer, struct error *error);
int arrange_scope_of_events(const struct arrangement *arrangement, struct instance *instance,
			    const struct buffer_settings *buffer, struct error *error);
int arrange_tracer(const struct arrangement *arrangement, struct instance *instance,
		   const struct buffer_settings *buffer, struct error *error);

#endif
