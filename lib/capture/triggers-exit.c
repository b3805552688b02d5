/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/triggers-exit.h"

#include <inttypes.h>
#include <string.h>

#include "base/thread.h"
#include "kernel/controls.h"

/* A server can end thousands of threads between two looks. */
#define RING_SIZE (256 * KIB)

struct exit_triggers {
	const struct settings *settings;
	struct progress *progress;
	struct strlist names;
	struct instance *instance;
	struct alarm *alarm;
	struct exits *exits;
	uint64_t look_again_at; /* while a process has threads left; else UINT64_MAX */
	const struct detection_listener *listener;
};

static int obtain_instance(struct exit_triggers *triggers, const struct setup *setup,
			   struct error *error)
{
	struct error cause;

	triggers->instance = source_find(setup->source, ROLE_EXITS);
	if (triggers->instance)
		return 0;

	triggers->instance = setup_helper_instance(setup, "+exits", ROLE_EXITS, error);
	if (!triggers->instance || alarm_prepare(triggers->instance, RING_SIZE, error) < 0)
		return -1;
	if (exits_define_probe(triggers->instance, setup->probe_group, &cause) < 0)
		progress_warn(triggers->progress,
			      "exit triggers cannot tell how a process ended: %s", cause.message);
	return 0;
}

static int record_exits(const struct strlist *names, struct trigger_events *events,
			struct error *error)
{
	CLEANUP(buffer_clear) struct buffer filter = { 0 };

	exits_add_filter("comm", names, &filter);
	if (filter.failed)
		return error_no_memory(error);
	return filtered_events_add(&events->recorded, EXIT_EVENT, filter.data, error);
}

static int set_up(struct exit_triggers *triggers, const struct setup *setup, struct error *error)
{
	const struct settings *settings = setup->settings;

	if (!tasks_pids_are_the_kernels())
		return error_usage(error, "an exit trigger cannot work inside a PID namespace");

	for (size_t i = 0; i < settings->trigger_count; i++)
		if (settings->triggers[i].kind == TRIGGER_EXIT &&
		    strlist_add(&triggers->names, settings->triggers[i].subject) < 0)
			return error_no_memory(error);

	if (obtain_instance(triggers, setup, error) < 0)
		return -1;
	if ((!setup->before || setup_changes(setup)) &&
	    exits_enable(triggers->instance, setup->probe_group, &triggers->names, error) < 0)
		return -1;

	triggers->alarm = alarm_open(triggers->instance, settings->poll_interval_us != 0, error);
	if (triggers->alarm)
		triggers->exits = exits_open(triggers->instance, triggers->alarm,
					     setup->probe_group, &triggers->names, error);
	return triggers->exits ? 0 : -1;
}

struct exit_triggers *exit_triggers_open(const struct setup *setup, struct trigger_events *events,
					 struct error *error)
{
	struct exit_triggers *triggers = alloc_zeroed(sizeof(*triggers), error);

	if (!triggers)
		return NULL;

	triggers->settings = setup->settings;
	triggers->progress = setup->source->progress;
	if (set_up(triggers, setup, error) < 0 ||
	    record_exits(&triggers->names, events, error) < 0) {
		exit_triggers_close(triggers);
		return NULL;
	}
	return triggers;
}

void exit_triggers_close(struct exit_triggers *triggers)
{
	if (!triggers)
		return;

	exits_close(triggers->exits);
	alarm_close(triggers->alarm);
	strlist_clear(&triggers->names);
	free(triggers);
}

int exit_triggers_arm(struct exit_triggers *triggers, struct error *error)
{
	if (controls_set_tracing(triggers->instance, true, error) < 0)
		return -1;

	exits_scan(triggers->exits);
	return 0;
}

struct exits *exit_triggers_watched(const struct exit_triggers *triggers)
{
	return triggers->exits;
}

size_t exit_triggers_descriptor_count(const struct exit_triggers *triggers)
{
	return alarm_descriptor_count(triggers->alarm);
}

uint64_t exit_triggers_prepare_wait(const struct exit_triggers *triggers, struct pollfd *polled)
{
	uint64_t deadline = alarm_prepare_wait(triggers->alarm, polled);

	return MIN(deadline, triggers->look_again_at);
}

static void process_ended(void *context, const struct process *process)
{
	const struct exit_triggers *triggers = context;
	struct formatted details = text_printf("%s (pid %" PRIu64 ") %s", process->name,
					       process->pid, exits_describe(process).text);

	for (size_t i = 0; i < triggers->settings->trigger_count; i++) {
		const struct trigger_spec *spec = &triggers->settings->triggers[i];

		if (spec->kind == TRIGGER_EXIT && strcmp(spec->subject, process->name) == 0)
			detection_report(triggers->listener, spec, process->exited_ns,
					 details.text);
	}
}

void exit_triggers_look(struct exit_triggers *triggers, const struct pollfd *polled,
			bool everything, const struct detection_listener *listener)
{
	bool rang = alarm_end_wait(triggers->alarm, polled);

	if (!rang && !everything && monotonic_ms() < triggers->look_again_at)
		return;

	triggers->listener = listener;
	if (!exits_collect(triggers->exits, everything, process_ended, triggers))
		progress_warn(
			triggers->progress,
			"tasks came and went faster than an exit trigger could follow, so it may "
			"have missed a short-lived process");
	triggers->look_again_at =
		exits_are_pending(triggers->exits) ? monotonic_ms() + ALARM_POLL_MS : UINT64_MAX;
}
