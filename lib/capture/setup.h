/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Creates a new session's probes and buffers, and configures them with tracing off. */
#ifndef FLYREC_CAPTURE_SETUP_H
#define FLYREC_CAPTURE_SETUP_H

#include "capture/source.h"
#include "kernel/catalog.h"
#include "options/settings.h"

struct setup {
	const char *name; /* the session's */
	struct source *source;
	const struct settings *settings;
	bool privileged; /* its owner may change what is global */
	struct catalog catalog;
	char probe_group[32];
};

/* Changes nothing. The caller clears the catalog in any case. */
int setup_check(struct setup *setup, const char *tracefs, uint64_t trace_id, struct error *error);

/* Call these once the session file exists: create or borrow the buffers, then configure them. */
int setup_obtain_buffers(struct setup *setup, struct error *error);
int setup_configure_buffers(struct setup *setup, struct error *error);

/* Makes an instance of the session's that is not recorded. */
struct instance *setup_helper_instance(const struct setup *setup, const char *suffix,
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

int setup_alarm(const struct setup *setup, struct alarm_events *events, struct error *error);

/* Fails if the session would change what another buffer's tracer records. */
int setup_check_neighbours(const struct setup *setup, struct error *error);

/* The steps for one buffer. With @functions, the scope also limits the function tracers. */
int setup_events(const struct setup *setup, struct instance *instance,
		 const struct buffer_settings *buffer, struct error *error);
int setup_scope(const struct settings *settings, struct instance *instance,
		const struct buffer_settings *buffer, bool functions, struct error *error);
int setup_tracer(const struct setup *setup, struct instance *instance,
		 const struct buffer_settings *buffer, struct error *error);

#endif
