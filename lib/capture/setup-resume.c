/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Sets up a session that goes on under another recorder, with the same settings or changed ones. */
#include <string.h>

#include "base/text.h"
#include "capture/rehearsal.h"
#include "capture/setup.h"
#include "kernel/controls.h"
#include "kernel/marker.h"
#include "options/resolve.h"

static bool has_filters(const struct settings *settings)
{
	for (size_t i = 0; i < settings->buffer_count; i++)
		for (size_t j = 0; j < settings->buffers[i].selection_count; j++)
			if (settings->buffers[i].selections[j].filter)
				return true;
	return settings_has_trigger(settings, TRIGGER_EVENT);
}

/* After a change that failed halfway, an instance can have the filters of either settings. */
void setup_recall(struct source *source, const struct settings *settings,
		  const struct settings *before)
{
	bool copies_markers =
		settings->markers && instance_has(source->buffers[0], COPY_MARKERS_OPTION);

	for (size_t i = 0; i < source->holdings->instance_count; i++)
		source->held[i]->may_have_filters =
			source->holdings->instances[i].role != ROLE_NAMES &&
			(has_filters(settings) || (before && has_filters(before)));

	for (size_t i = 0; i < source->buffer_count; i++)
		copies_markers &= source->buffers[i] != source_top(source);
	if (copies_markers)
		source->marker_copies =
			source->buffers[source->buffer_count > settings->buffer_count ?
						source->buffer_count - 1 :
						0];
}

bool setup_changes(const struct setup *setup)
{
	return setup->before && setup->before != setup->settings;
}

static bool has_marker_trigger(const struct settings *settings, const char *text)
{
	for (size_t i = 0; i < settings->trigger_count; i++)
		if (settings->triggers[i].kind == TRIGGER_MARKER &&
		    strcmp(settings->triggers[i].subject, text) == 0)
			return true;
	return false;
}

static int remove_former_triggers(const struct setup *setup, struct error *error)
{
	const struct source *source = setup->source;
	struct instance *alarm = source_find(source, ROLE_ALARM);
	CLEANUP(strlist_clear) struct strlist unheard = { 0 };

	for (size_t i = 0; i < setup->before->trigger_count; i++) {
		const struct trigger_spec *spec = &setup->before->triggers[i];

		if (spec->kind != TRIGGER_MARKER ||
		    has_marker_trigger(setup->settings, spec->subject))
			continue;
		for (size_t j = 0; j < source->buffer_count; j++)
			if (marker_count_end(source->buffers[j], spec->subject, error) < 0)
				return -1;
	}

	if (!alarm || settings_has_trigger(setup->settings, TRIGGER_EVENT))
		return 0;
	return setup_keep_only(alarm, &(struct strlist){ 0 }, &unheard, error);
}

int setup_go_on(struct setup *setup, struct error *error)
{
	const struct settings *settings = setup->settings;
	struct instance *alarm = source_find(setup->source, ROLE_ALARM);

	for (size_t i = 0; i < settings->buffer_count; i++) {
		const struct buffer_settings *buffer = &settings->buffers[i];
		struct instance *instance = setup->source->buffers[i];
		bool functions = buffer->tracer && text_starts_with(buffer->tracer, "function");

		if (setup_scope_again(setup, instance, i, functions, error) < 0 ||
		    (setup_changes(setup) &&
		     setup_events_again(setup, instance, buffer, error) < 0))
			return -1;
	}

	if (alarm && setup_scope_again(setup, alarm, 0, false, error) < 0)
		return -1;
	return setup_changes(setup) ? remove_former_triggers(setup, error) : 0;
}

int setup_check_change(const struct settings *settings, const struct settings *before,
		       const char *tracefs, struct error *error)
{
	CLEANUP(catalog_clear) struct catalog catalog = { 0 };
	CLEANUP(tracing_close) struct tracing tracing;

	if (tracing_open(&tracing, tracefs, error) < 0 ||
	    catalog_load(&catalog, &tracing, error) < 0 ||
	    resolve_add_probes(settings, PROBE_GROUP_PREFIX, &catalog, error) < 0 ||
	    resolve_check(settings, &catalog, error) < 0 ||
	    setup_check_pids(settings, before, error) < 0)
		return -1;
	return rehearsal_run(settings, &tracing, &catalog, error);
}
