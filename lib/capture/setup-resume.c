/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Sets up a session that a new recorder resumes, with the same settings or changed ones. */
#include <string.h>

#include "capture/own-events.h"
#include "capture/setup.h"
#include "kernel/controls.h"
#include "options/resolve.h"

static bool has_filters(const struct settings *settings)
{
	for (size_t i = 0; i < settings->buffer_count; i++) {
		if (settings->buffers[i].preset)
			return true;
		for (size_t j = 0; j < settings->buffers[i].selection_count; j++)
			if (settings->buffers[i].selections[j].filter)
				return true;
	}
	return settings_triggers_use_events(settings);
}

/* After a change that failed halfway, an instance can have the filters of either settings. */
void setup_recall(struct capture *capture, const struct settings *settings,
		  const struct settings *before)
{
	bool copies_markers =
		settings->markers && instance_has(capture->buffers[0], COPY_MARKERS_OPTION);

	for (size_t i = 0; i < capture->holdings->instance_count; i++)
		capture->held[i]->may_have_filters =
			capture->holdings->instances[i].role != ROLE_NAMES &&
			(has_filters(settings) || (before && has_filters(before)));

	for (size_t i = 0; i < capture->buffer_count; i++)
		copies_markers &= capture->buffers[i] != capture_top(capture);
	if (copies_markers)
		capture->marker_copies =
			capture->buffers[capture->buffer_count > settings->buffer_count ?
						 capture->buffer_count - 1 :
						 0];
}

bool setup_changes(const struct setup *setup)
{
	return setup->before && setup->before != setup->settings;
}

int setup_resume(struct setup *setup, struct error *error)
{
	const struct settings *settings = setup->settings;
	struct instance *alarm = capture_find(setup->capture, ROLE_ALARM);

	for (size_t i = 0; i < settings->buffer_count; i++) {
		const struct buffer_settings *buffer = &settings->buffers[i];
		struct instance *instance = setup->capture->buffers[i];

		if (setup_change_scope(setup, instance, i, buffer_traces_functions(buffer), error) <
			    0 ||
		    (setup_changes(setup) &&
		     setup_change_events(setup, instance, buffer, error) < 0))
			return -1;
	}

	if (own_events_limit(setup->capture, settings, error) < 0)
		return -1;
	return alarm ? setup_change_scope(setup, alarm, 0, false, error) : 0;
}

int setup_check_change(const struct settings *settings, const struct settings *before,
		       const char *tracefs, struct error *error)
{
	CLEANUP(catalog_clear) struct catalog catalog = { 0 };
	CLEANUP(tracing_close) struct tracing tracing;

	if (tracing_open(&tracing, tracefs, error) < 0 ||
	    resolve_load_catalog(&catalog, &tracing, settings, PROBE_GROUP_PREFIX, error) < 0 ||
	    resolve_check(settings, &catalog, error) < 0)
		return -1;
	return setup_check_pids(settings, before, error);
}
