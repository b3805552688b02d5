/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/triggers-latency.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/thread.h"
#include "kernel/task-lists.h"

#define IRQ_THREAD_PREFIX "irq/"

struct timer {
	struct latency_timer *kernel;
	enum latency_operation operation;
	const struct trigger_spec *spec;
};

struct latency_triggers {
	const struct settings *settings;
	struct source *source;
	/* A trigger's are in the order of latency_operations(). */
	struct timer timers[SETTINGS_MAX_TRIGGERS * LATENCY_MOST_OPERATIONS];
	size_t count;
};

static struct latency_timer *new_timer(const struct setup *setup, struct instance *instance,
				       const struct trigger_spec *spec, size_t index,
				       struct error *error)
{
	const enum latency_operation *operations;

	latency_operations(spec->latency.kind, &operations);
	return latency_timer_new(
		instance, setup->probe_group, (uint32_t)(trigger_spec_key(spec) + index),
		operations[index], spec->latency.threshold_us,
		operations[index] == TIMED_IRQ_THREAD ? NULL : spec->filter, error);
}

static struct instance *obtain_instance(const struct setup *setup, struct error *error)
{
	struct instance *instance = source_find(setup->source, ROLE_TIMERS);

	if (instance)
		return instance;

	instance = setup_helper_instance(setup, "+timers", ROLE_TIMERS, error);
	return instance && latency_prepare(instance, error) == 0 ? instance : NULL;
}

static int record_events(const struct latency_timer *timer, struct filtered_events *recorded,
			 struct error *error)
{
	const char *events[TIMER_EVENTS];

	latency_timer_get_events(timer, events);
	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		if (events[i] && filtered_events_add(recorded, events[i], NULL, error) < 0)
			return -1;
	return 0;
}

static int start_timer(const struct setup *setup, const struct timer *timer,
		       struct trigger_events *events, struct error *error)
{
	if (latency_timer_start(timer->kernel, error) < 0 ||
	    filtered_events_add(&events->alarm, latency_timer_event(timer->kernel),
				latency_timer_filter(timer->kernel).text, error) < 0)
		return -1;

	/* Removing a probe erases the buffers that have recorded it. */
	if (timer->operation == TIMED_IRQ_THREAD && setup->source->buffers[0]->borrowed)
		return 0;
	return record_events(timer->kernel, &events->recorded, error);
}

static int open_timers(struct latency_triggers *triggers, const struct setup *setup,
		       const struct trigger_spec *spec, struct trigger_events *events,
		       struct error *error)
{
	struct instance *instance = obtain_instance(setup, error);
	enum latency_kind kind = spec->latency.kind;
	const enum latency_operation *operations;
	size_t count = latency_operations(kind, &operations);

	/* A change has had its dry run, and trying a filter here would disturb the timers. */
	if (!instance || (!setup->before && latency_check(instance, kind, spec->filter, error) < 0))
		return -1;

	for (size_t i = 0; i < count; i++) {
		struct timer timer = { new_timer(setup, instance, spec, i, error), operations[i],
				       spec };
		struct error cause;

		if (!timer.kernel)
			return -1;
		if (latency_timer_define_probes(timer.kernel, &cause) < 0) {
			progress_warn(setup->source->progress,
				      "the trigger '%.100s' cannot time threaded handlers: %s",
				      spec->text, cause.message);
			latency_timer_free(timer.kernel);
			continue;
		}

		triggers->timers[triggers->count++] = timer;
		if (start_timer(setup, &timer, events, error) < 0)
			return -1;
	}
	return 0;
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
		    open_timers(triggers, setup, spec, events, error) < 0) {
			latency_triggers_close(triggers);
			return NULL;
		}
	}
	return triggers;
}

void latency_triggers_close(struct latency_triggers *triggers)
{
	for (size_t i = 0; triggers && i < triggers->count; i++)
		latency_timer_free(triggers->timers[i].kernel);
	free(triggers);
}

int latency_trigger_remove(const struct setup *setup, const struct trigger_spec *spec,
			   struct error *error)
{
	struct instance *instance = source_find(setup->source, ROLE_TIMERS);
	const enum latency_operation *operations;
	size_t count = instance ? latency_operations(spec->latency.kind, &operations) : 0;
	int result = 0;

	for (size_t i = 0; i < count && result == 0; i++) {
		struct latency_timer *timer = new_timer(setup, instance, spec, i, error);

		result = timer ? latency_timer_remove(timer, error) : -1;
		latency_timer_free(timer);
	}
	return result;
}

/* An interrupt, and the end of a block request, have nothing to do with the task they land on. */
static bool is_in_scope(const struct latency_triggers *triggers, enum latency_kind kind,
			uint32_t pid)
{
	const struct settings *settings = triggers->settings;
	struct task_state task;

	if (kind == LATENCY_BLOCK || kind == LATENCY_IRQ)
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

/*
 * A thread's probes lack the filter's fields. But the thread is named after its interrupt, and the
 * timer before it has put the filter to the stub that woke it.
 */
static bool passes_filter(const struct timer *timer, const char *task)
{
	if (timer->operation != TIMED_IRQ_THREAD || !timer->spec->filter ||
	    !text_starts_with(task, IRQ_THREAD_PREFIX))
		return true;
	return latency_timer_has_seen_irq(timer[-1].kernel,
					  strtoull(task + strlen(IRQ_THREAD_PREFIX), NULL, 10));
}

void latency_triggers_match(struct latency_triggers *triggers, const struct trace_event *record,
			    const struct detection_listener *listener)
{
	for (size_t i = 0; i < triggers->count; i++) {
		const struct timer *timer = &triggers->timers[i];
		struct slow_operation operation;
		struct formatted task;

		if (!latency_timer_decode(timer->kernel, record, &operation) ||
		    !is_in_scope(triggers, timer->spec->latency.kind, operation.pid))
			continue;

		task = source_task_name(triggers->source, operation.pid);
		if (passes_filter(timer, task.text))
			detection_report(
				listener, timer->spec, operation.start_ns + operation.duration_ns,
				text_printf("%s (pid %" PRIu32 ") %s", task.text, operation.pid,
					    latency_describe(timer->operation, &operation).text)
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
	for (size_t i = 0; i < triggers->count; i++)
		if (monotonic_ms() >= latency_timer_deadline(triggers->timers[i].kernel))
			maintain(triggers->timers[i].kernel, triggers->timers[i].spec,
				 triggers->source->progress);
}

uint64_t latency_triggers_deadline(const struct latency_triggers *triggers)
{
	uint64_t deadline = UINT64_MAX;

	for (size_t i = 0; i < triggers->count; i++)
		deadline = MIN(deadline, latency_timer_deadline(triggers->timers[i].kernel));
	return deadline;
}
