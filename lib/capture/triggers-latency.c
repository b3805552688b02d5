/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/triggers-latency.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/thread.h"
#include "kernel/task-lists.h"

struct latency_triggers {
	const struct settings *settings;
	struct source *source;
	struct latency_timer *timers[SETTINGS_MAX_TRIGGERS]; /* NULL for the other kinds */
};

static struct latency_timer *new_timer(const struct setup *setup, struct instance *instance,
				       const struct trigger_spec *spec, struct error *error)
{
	return latency_timer_new(instance, setup->probe_group, (uint32_t)trigger_spec_key(spec),
				 &spec->latency, spec->filter, error);
}

static struct instance *obtain_instance(const struct setup *setup, struct error *error)
{
	struct instance *instance = source_find(setup->source, ROLE_TIMERS);

	if (instance)
		return instance;

	instance = setup_helper_instance(setup, "+timers", ROLE_TIMERS, error);
	return instance && latency_prepare(instance, error) == 0 ? instance : NULL;
}

static int open_timer(const struct setup *setup, const struct trigger_spec *spec,
		      struct latency_timer **timer, struct trigger_events *events,
		      struct error *error)
{
	struct instance *instance = obtain_instance(setup, error);
	enum latency_kind kind = spec->latency.kind;

	/* A change has been rehearsed, and trying a filter here would disturb the timers. */
	if (!instance || (!setup->before && latency_check(instance, kind, spec->filter, error) < 0))
		return -1;

	*timer = new_timer(setup, instance, spec, error);
	if (!*timer || latency_timer_start(*timer, error) < 0)
		return -1;

	if (filtered_events_add(&events->heard, latency_timer_event(*timer),
				latency_timer_filter(*timer).text, error) < 0 ||
	    filtered_events_add(&events->recorded, latency_opening_event(kind), NULL, error) < 0)
		return -1;
	return filtered_events_add(&events->recorded, latency_closing_event(kind), NULL, error);
}

struct latency_triggers *latency_triggers_open(const struct setup *setup,
					       struct trigger_events *events, struct error *error)
{
	struct latency_triggers *triggers = alloc_zeroed(sizeof(*triggers), error);

	if (!triggers)
		return NULL;

	triggers->settings = setup->settings;
	triggers->source = setup->source;
	for (size_t i = 0; i < setup->settings->trigger_count; i++) {
		const struct trigger_spec *spec = &setup->settings->triggers[i];

		if (spec->kind == TRIGGER_LATENCY &&
		    open_timer(setup, spec, &triggers->timers[i], events, error) < 0) {
			latency_triggers_close(triggers);
			return NULL;
		}
	}
	return triggers;
}

void latency_triggers_close(struct latency_triggers *triggers)
{
	for (size_t i = 0; triggers && i < SETTINGS_MAX_TRIGGERS; i++)
		latency_timer_free(triggers->timers[i]);
	free(triggers);
}

int latency_trigger_remove(const struct setup *setup, const struct trigger_spec *spec,
			   struct error *error)
{
	struct instance *instance = source_find(setup->source, ROLE_TIMERS);
	struct latency_timer *timer;
	int result;

	if (!instance)
		return 0;

	timer = new_timer(setup, instance, spec, error);
	result = timer ? latency_timer_remove(timer, error) : -1;
	latency_timer_free(timer);
	return result;
}

/* An interrupt, and the end of a block request, have nothing to do with the task they land on. */
static bool is_in_scope(const struct latency_triggers *triggers, enum latency_kind kind,
			uint32_t pid)
{
	const struct settings *settings = triggers->settings;
	struct task_state task;

	if (latency_ends_in_interrupt(kind))
		return true;
	if (!settings_choose_tasks(settings, &settings->buffers[0]))
		return settings->trace_recorder || !tasks_get_state(pid, &task) ||
		       task.process != (uint64_t)getpid();

	/* The kernel passes a switch if either task is traced, and only the woken one counts. */
	if (kind != LATENCY_WAKEUP ||
	    task_list_has(triggers->source->buffers[0], &event_task_lists, pid))
		return true;

	/* It may have been listed until it ended. */
	return !tasks_get_state(pid, &task) || task.exited;
}

void latency_triggers_hear(struct latency_triggers *triggers, const struct alarm_record *record,
			   const struct detection_listener *listener)
{
	for (size_t i = 0; i < triggers->settings->trigger_count; i++) {
		const struct trigger_spec *spec = &triggers->settings->triggers[i];
		struct slow_operation operation;

		if (!triggers->timers[i] ||
		    !latency_timer_decode(triggers->timers[i], record, &operation) ||
		    !is_in_scope(triggers, spec->latency.kind, operation.pid))
			continue;

		detection_report(listener, spec, operation.start_ns + operation.duration_ns,
				 text_printf("%s (pid %" PRIu32 ") %s",
					     source_task_name(triggers->source, operation.pid).text,
					     operation.pid,
					     latency_describe(spec->latency.kind, &operation).text)
					 .text);
	}
}

static void maintain(struct latency_timer *timer, const struct trigger_spec *spec,
		     struct progress *progress)
{
	struct latency_faults faults;
	struct error error;

	if (latency_timer_maintain(timer, &faults, &error) < 0)
		progress_warn(progress, "the trigger '%.100s' may not fire: %s", spec->text,
			      error.message);
	else if (faults.tampered)
		progress_warn_each_time(
			progress,
			"something else changed the timer of the trigger '%.100s', so a firing may "
			"have been missed; the session has set it up again",
			spec->text);

	if (faults.hurried)
		progress_warn(
			progress,
			"the kernel's table for the trigger '%.100s' fills so fast that an operation can outlast it, and be missed; a filter makes it fill more slowly",
			spec->text);
	if (faults.untimed)
		progress_warn_each_time(
			progress,
			"the kernel's table for the trigger '%.100s' was full for a moment, and some "
			"operations were not timed; a filter makes it fill more slowly",
			spec->text);
}

void latency_triggers_maintain(struct latency_triggers *triggers)
{
	for (size_t i = 0; i < triggers->settings->trigger_count; i++)
		if (triggers->timers[i] &&
		    monotonic_ms() >= latency_timer_deadline(triggers->timers[i]))
			maintain(triggers->timers[i], &triggers->settings->triggers[i],
				 triggers->source->progress);
}

uint64_t latency_triggers_deadline(const struct latency_triggers *triggers)
{
	uint64_t deadline = UINT64_MAX;

	for (size_t i = 0; i < triggers->settings->trigger_count; i++)
		if (triggers->timers[i])
			deadline = MIN(deadline, latency_timer_deadline(triggers->timers[i]));
	return deadline;
}
