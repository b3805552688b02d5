/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/rehearsal.h"

#include <errno.h>

#include "base/io.h"
#include "base/mistakes.h"
#include "base/text.h"
#include "base/thread.h"
#include "kernel/events.h"
#include "kernel/holdings.h"
#include "kernel/marker.h"

static int store_nothing(UNUSED void *context, UNUSED struct error *error)
{
	return 0;
}

static bool is_probe(const char *event, UNUSED const void *context)
{
	return text_starts_with(event, PROBE_GROUP_PREFIX);
}

/* A trigger's filter must fit all of its events, but a selection's only one. */
static int try_filter(struct instance *instance, const struct catalog *catalog, const char *pattern,
		      const char *filter, bool of_trigger, struct error *error)
{
	CLEANUP(strlist_clear) struct strlist events = { 0 };
	size_t unfiltered, count;

	if (!pattern || !filter)
		return 0;
	if (selection_add(&catalog->events, pattern, &events) < 0)
		return error_no_memory(error);

	count = events.count;
	strlist_remove_if(&events, is_probe, NULL);
	if (events.count < count)
		return 0;

	if (events_set_filter(instance, &events, filter, &unfiltered, error) < 0)
		return -1;
	if (of_trigger && unfiltered)
		return error_usage(error, "trigger: %zu events of %s lack the fields of '%s'",
				   unfiltered, pattern, filter);
	return 0;
}

static int try_trigger(struct instance *instance, const struct catalog *catalog,
		       const struct trigger_spec *spec, struct error *error)
{
	CLEANUP(io_close) int fd = -1;
	uint64_t total_us;

	switch (spec->kind) {
	case TRIGGER_EVENT:
		return try_filter(instance, catalog, spec->subject, spec->filter, true, error);
	case TRIGGER_MARKER:
		return marker_count_check(instance, error);
	case TRIGGER_LATENCY:
		return latency_check(instance, spec->latency.kind, spec->filter, error);
	case TRIGGER_PRESSURE:
		fd = pressure_open(&spec->pressure, error);
		return fd < 0 ? -1 : 0;
	case TRIGGER_CGROUP_PRESSURE:
		/* The root stands in for a cgroup that may be made later. */
		return pressure_read_total(&spec->pressure, "/", &total_us, error);
	case TRIGGER_TRACEOFF:
	case TRIGGER_EXIT:
		break;
	}
	return 0;
}

static int try_all(struct instance *instance, const struct settings *settings,
		   const struct catalog *catalog, struct error *error)
{
	struct mistakes mistakes = { 0 };

	for (size_t i = 0; i < settings->buffer_count; i++) {
		for (size_t j = 0; j < settings->buffers[i].selection_count; j++) {
			const struct selection *selection = &settings->buffers[i].selections[j];

			mistakes_note(&mistakes,
				      try_filter(instance, catalog, selection->pattern,
						 selection->filter, false, error),
				      error);
		}
	}

	for (size_t i = 0; i < settings->trigger_count; i++)
		mistakes_note(&mistakes,
			      try_trigger(instance, catalog, &settings->triggers[i], error), error);
	return mistakes_report(&mistakes, error);
}

static bool has_anything_to_try(const struct settings *settings)
{
	for (size_t i = 0; i < settings->buffer_count; i++)
		for (size_t j = 0; j < settings->buffers[i].selection_count; j++)
			if (settings->buffers[i].selections[j].filter)
				return true;
	return settings->trigger_count > 0;
}

int rehearsal_run(const struct settings *settings, const struct tracing *tracing,
		  const struct catalog *catalog, struct error *error)
{
	CLEANUP(undo_clear) struct undo undo = { .store = store_nothing };
	static const char name[] = INSTANCE_PREFIX "+check";
	struct instance *instance = NULL;
	struct error cause;
	int result;

	/* One name serves all checks in turn, so what a killed one left is removed. */
	for (int tries = 0; !instance && has_anything_to_try(settings) && tries < 100; tries++) {
		instance = instance_create(tracing, name, &undo, &cause);
		if (!instance && cause.code == EEXIST)
			instance = instance_take(tracing, name, 0, false, &undo, &cause);
		if (!instance && cause.code != EWOULDBLOCK && cause.code != ENOENT)
			break;
		if (!instance)
			sleep_ms(100);
	}
	if (!instance)
		return 0;

	result = try_all(instance, settings, catalog, error);
	instance_release(instance, IGNORE_ERROR);
	return result;
}
