/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Creates a new session's probes and buffers, and configures them with tracing off. */
#ifndef FLYREC_CAPTURE_SETUP_H
#define FLYREC_CAPTURE_SETUP_H

#include "capture/capture.h"
#include "kernel/catalog.h"
#include "options/settings.h"

struct setup {
	const char *name; /* the session's */
	struct capture *capture;
	const struct settings *settings;
	bool privileged; /* the owner may change global settings */
	bool dry_run;	 /* nothing is to be recorded */
	struct catalog catalog;
	char probe_group[32];

	/* For a resumed session: the settings that its instances have now; else NULL. */
	const struct settings *before;
	struct strlist *disabled; /* gets the events that a change turns off */
	struct strlist chosen;	  /* the main buffer's events, after a change */
};

void setup_clear(struct setup *setup);

/* For a resumed session: restores the fields of @capture that the first setup had set. */
void setup_recall(struct capture *capture, const struct settings *settings,
		  const struct settings *before);

/* Loads the catalog, with the session's own probes. */
int setup_load_catalog(struct setup *setup, uint64_t trace_id, struct error *error);

/* For a resumed session: excludes this daemon's threads, and applies any changed settings. */
int setup_resume(struct setup *setup, struct error *error);

/* Whether the settings differ from those that the instances have. */
bool setup_changes(const struct setup *setup);

/* Finds what the kernel would refuse of a change to @settings, and changes nothing. */
int setup_check_change(const struct settings *settings, const struct settings *before,
		       const char *tracefs, struct error *error);

/* Opens tracefs, and checks the settings against the kernel. Changes nothing. */
int setup_check(struct setup *setup, const char *tracefs, uint64_t trace_id, struct error *error);

/* Call these once the session file exists: create or borrow the buffers, then configure them. */
int setup_obtain_buffers(struct setup *setup, struct error *error);
int setup_configure_buffers(struct setup *setup, struct error *error);

/* Makes a helper instance, whose events go into no file. */
struct instance *setup_helper_instance(const struct setup *setup, const char *suffix,
				       enum instance_role role, struct error *error);

/* Fails if the session would change what another buffer's tracer records. */
int setup_check_neighbours(const struct setup *setup, struct error *error);

/* Apply changed events and tasks to a buffer that is recording. */
int setup_change_events(struct setup *setup, struct instance *instance,
			const struct buffer_settings *buffer, struct error *error);
int setup_change_scope(const struct setup *setup, struct instance *instance, size_t buffer,
		       bool functions, struct error *error);
int setup_check_pids(const struct settings *settings, const struct settings *before,
		     struct error *error);

/* Disables the instance's other events, and adds those to @disabled. */
int setup_keep_only(struct instance *instance, const struct strlist *kept, struct strlist *disabled,
		    struct error *error);

/* Gives the sorted events of the buffer's preset, less those that are excluded or missing. */
int setup_list_preset(const struct setup *setup, const struct buffer_settings *buffer,
		      struct strlist *events, struct error *error);

/* Gives each of those @events the filter that passes what the preset or the user wants. */
int setup_filter_preset(const struct setup *setup, struct instance *instance,
			const struct buffer_settings *buffer, const struct strlist *events,
			struct error *error);

/* Adds the stack triggers of the buffer's preset, and removes those that a change has dropped. */
int setup_preset_stacks(const struct setup *setup, struct instance *instance,
			const struct buffer_settings *buffer, struct error *error);

/* The steps for one buffer. With @functions, the scope also limits the function tracers. */
int setup_events(const struct setup *setup, struct instance *instance,
		 const struct buffer_settings *buffer, struct error *error);
int setup_scope(const struct setup *setup, struct instance *instance,
		const struct buffer_settings *buffer, bool functions, struct error *error);
int setup_tracer(const struct setup *setup, struct instance *instance,
		 const struct buffer_settings *buffer, struct error *error);

#endif
