/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Latency triggers. The kernel times an operation from its opening event to its closing event.
 * Histogram triggers keep each start in a table, and make a synthetic event of each result.
 *
 * The kernel never frees an entry of such a table, and cannot clear one that has variables. So a
 * timer has two sets of histograms. When one is half full, the other is made anew beside it, and
 * the older one still finishes the operations that only it has seen begin.
 */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/thread.h"
#include "format/event.h"
#include "format/system-calls.h"
#include "kernel/controls.h"
#include "kernel/task-lists.h"
#include "trigger/triggers-private.h"
#include "trigger/latency-private.h"

/* The kernel sorts and prints a whole table to give its size, so it is not asked often. */
#define SHORTEST_REST_MS 100
#define LONGEST_REST_MS 5000

/* How long the older set is kept beyond the threshold. Until then, all is timed twice. */
#define OVERLAP_MS 60000

/* An overlap that has to be shorter than this is reported. */
#define LEAST_OVERLAP_MS 10000

/* So many threads can be inside a probed function, and still have their returns seen. */
#define RETURN_PROBE "r512"

#define IRQ_THREAD_PREFIX "irq/"

/* A kind has the operations up to the next kind's first, which are two at most. */
static const enum latency_operation first_operation[LATENCY_KINDS + 1] = {
	TIMED_WAKEUP, TIMED_TRANSFER, TIMED_SYSCALL, TIMED_IRQ, TIMED_FUNCTION, TIMED_OPERATIONS
};

struct latency_timer {
	struct histograms histograms;
	enum latency_operation operation;
	const struct trigger_spec *spec;
	bool knows_calls;     /* see system_calls_are_known() */
	struct buffer filter; /* for system calls: the spec's, with numbers for names */

	struct event_type *type; /* of the synthetic event */
	struct slow_operation latest;

	uint64_t checked_at;
	uint64_t entries; /* of the newer table, at that time */
	uint64_t renewed_at;
	uint64_t deadline;
};

struct latency_triggers {
	const struct settings *settings;
	struct capture *capture;
	struct latency_timer timers[SETTINGS_MAX_TRIGGERS * 2];
	size_t count;
};

/* What renew_if_due() has found, and repaired. */
struct latency_faults {
	uint64_t untimed; /* operations for which the table had no room */
	bool hurried; /* a table was dropped so soon that a slow operation may have outlasted it */
	bool tampered;
};

static void name_event(char name[EVENT_NAME_SIZE], const char *group, const char *event)
{
	if (strchr(event, ':'))
		text_format(name, EVENT_NAME_SIZE, "%s", event);
	else
		text_format(name, EVENT_NAME_SIZE, "%s:%s", group, event);
}

/* Triggers on one function share its probes. The checksum keeps apart what the name does not. */
static void name_probe(char name[EVENT_NAME_SIZE], const char *group, const char *function,
		       const char *end)
{
	const char *colon = strchr(function, ':');
	char symbol[32];

	text_format(symbol, sizeof(symbol), "%s", colon ? colon + 1 : function);
	for (char *at = symbol; *at; at++)
		if (!isalnum((unsigned char)*at))
			*at = '_';
	text_format(name, EVENT_NAME_SIZE, "%s:" PROBE_GROUP_PREFIX "%s_%08" PRIx32 "_%s", group,
		    symbol, (uint32_t)checksum(function, strlen(function)), end);
}

/* Changes nothing in the kernel. The names depend only on the session and the trigger's text. */
static void init_timer(struct latency_timer *timer, const struct setup *setup,
		       const struct trigger_spec *spec, enum latency_operation operation)
{
	const struct latency_method *method = &latency_methods[operation];
	uint32_t key = (uint32_t)(trigger_spec_key(spec) + operation -
				  first_operation[spec->latency.kind]);
	const char *filter = operation == TIMED_IRQ_THREAD ? NULL : spec->filter;

	*timer = (struct latency_timer){ { capture_find(setup->capture, ROLE_TIMERS), method,
					   filter, .key = key },
					 operation,
					 .spec = spec };
	if (operation == TIMED_FUNCTION) {
		name_probe(timer->histograms.opening, setup->probe_group, spec->subject, "entry");
		name_probe(timer->histograms.closing, setup->probe_group, spec->subject, "exit");
	} else {
		name_event(timer->histograms.opening, setup->probe_group, method->opening);
		name_event(timer->histograms.closing, setup->probe_group, method->closing);
	}
	text_format(timer->histograms.result, EVENT_NAME_SIZE, SYNTHETIC_SYSTEM ":%s_%08" PRIx32,
		    setup->probe_group, key);
	timer->checked_at = timer->renewed_at = monotonic_ms();
	timer->deadline = timer->checked_at + SHORTEST_REST_MS;
}

/* Returns the whole set that has the most room, or -1. */
static int newer_set(const struct table tables[SETS])
{
	if (tables[0].whole && tables[1].whole)
		return tables[1].entries < tables[0].entries;
	if (tables[0].whole || tables[1].whole)
		return tables[1].whole;
	return -1;
}

static int renew_set(struct latency_timer *timer, int set, bool exists, struct error *error)
{
	if (histograms_renew_set(&timer->histograms, set, exists, error) < 0)
		return -1;

	timer->renewed_at = monotonic_ms();
	timer->entries = 0;
	return 0;
}

static bool uses_probes(const struct latency_timer *timer)
{
	return timer->operation == TIMED_FUNCTION || timer->histograms.method->functions[0];
}

/* Probes of one name make one event. */
static int probe_functions(const struct latency_timer *timer, const char *group, const char *event,
			   bool on_return, struct error *error)
{
	const struct instance *instance = timer->histograms.instance;
	const struct latency_method *method = timer->histograms.method;
	const char *functions[] = { timer->spec->subject ? timer->spec->subject :
							   method->functions[0],
				    method->functions[1] };
	struct probe probe = { .type = functions[0][0] == '/' ? PROBE_USER : PROBE_KERNEL,
			       .kind = "p" };

	if (event_exists(instance, event))
		return 0;

	if (on_return)
		text_format(probe.kind, sizeof(probe.kind), "%s",
			    probe.type == PROBE_USER ? "r" : RETURN_PROBE);
	text_format(probe.name, sizeof(probe.name), "%s", strchr(event, ':') + 1);
	for (size_t i = 0; i < ARRAY_SIZE(functions) && functions[i]; i++) {
		probe.place = without_const(functions[i]);
		if (probe_create(&probe, group, instance->tracing, instance->undo, error) < 0)
			return -1;
	}
	return 0;
}

static int define_probes(const struct latency_timer *timer, const char *group, struct error *error)
{
	if (!uses_probes(timer))
		return 0;
	if (probe_functions(timer, group, timer->histograms.closing, true, error) < 0)
		return -1;
	return probe_functions(timer, group, timer->histograms.opening, false, error);
}

static int translate_filter(struct latency_timer *timer, struct error *error)
{
	struct histograms *histograms = &timer->histograms;
	struct event_type *type;

	if (timer->operation != TIMED_SYSCALL)
		return 0;

	type = event_get_type(histograms->instance, histograms->opening, error);
	if (!type)
		return -1;
	timer->knows_calls = system_calls_are_known(event_type_field(type, "id"), NULL);
	event_type_free(type);
	if (!histograms->filter)
		return 0;

	if (system_calls_translate(histograms->filter, timer->knows_calls, &timer->filter, error) <
	    0)
		return -1;
	histograms->filter = buffer_text(&timer->filter);
	return 0;
}

static int define_event(struct latency_timer *timer, struct error *error)
{
	const struct instance *instance = timer->histograms.instance;
	struct formatted fields =
		text_printf("u64 ns; u64 start; %s", timer->histograms.method->fields);
	struct probe probe = { .type = PROBE_SYNTHETIC, .place = fields.text };

	text_format(probe.name, sizeof(probe.name), "%s",
		    strchr(timer->histograms.result, ':') + 1);
	if (!event_exists(instance, timer->histograms.result) &&
	    probe_create(&probe, "", instance->tracing, instance->undo, error) < 0)
		return -1;

	event_type_free(timer->type);
	timer->type = event_get_type(instance, timer->histograms.result, error);
	return timer->type ? 0 : -1;
}

/* A timer that is running in the kernel is left as it is. */
static int start_histograms(struct latency_timer *timer, struct error *error)
{
	struct table tables[SETS];

	if (define_event(timer, error) < 0 || histograms_note(&timer->histograms, error) < 0 ||
	    histograms_read_tables(&timer->histograms, tables, error) < 0)
		return -1;
	if (!tables[0].exists && !tables[1].exists)
		return renew_set(timer, 0, false, error);
	return histograms_resume(&timer->histograms, error);
}

static int start_timer(struct latency_timer *timer, const struct setup *setup,
		       struct trigger_events *events, struct error *error)
{
	const struct histograms *histograms = &timer->histograms;
	const char *shown[] = { histograms->opening, histograms->closing,
				histograms->method->requeuing };
	/* A negative duration, as after a change of the clock, would read as a huge one. */
	struct formatted is_slow = text_printf("ns > %" PRIu64 " && ns < %" PRId64,
					       timer->spec->latency.threshold_us * 1000, INT64_MAX);

	if (start_histograms(timer, error) < 0 ||
	    filtered_events_add(&events->alarm, histograms->result, is_slow.text, error) < 0)
		return -1;

	/* Removing a probe erases the buffers that have recorded it. */
	if (uses_probes(timer) && setup->capture->buffers[0]->borrowed)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(shown); i++)
		if (shown[i] && filtered_events_add(&events->recorded, shown[i], NULL, error) < 0)
			return -1;
	return 0;
}

/*
 * The timers' instance must see every task and CPU. Its ring overwrites, because an event that a
 * ring refuses gets its time from another clock.
 */
static struct instance *obtain_instance(const struct setup *setup, struct error *error)
{
	struct instance *instance = capture_find(setup->capture, ROLE_TIMERS);

	if (instance)
		return instance;

	instance = setup_helper_instance(setup, "+timers", ROLE_TIMERS, error);
	if (!instance || controls_reset(instance, error) < 0 ||
	    controls_set_buffer_size(instance, 16 * KIB, error) < 0 ||
	    controls_set_tracing(instance, true, error) < 0)
		return NULL;
	return instance;
}

static int check_kernel(const struct latency_timer *timer, struct error *error)
{
	const struct instance *instance = timer->histograms.instance;
	const char *opening = timer->histograms.opening;

	if (!event_exists(instance, opening))
		return error_usage(error, "latency:%s needs the event %s, which this kernel lacks",
				   latency_kind_names[timer->spec->latency.kind], opening);
	if (!instance_has(instance, event_path("", opening, "hist").text))
		return error_usage(error,
				   "a latency trigger needs a kernel with CONFIG_HIST_TRIGGERS");
	return 0;
}

/* The kernel explains a wrong filter only if it is the event's own, not a trigger's. */
static int check_filter(const struct histograms *histograms, struct error *error)
{
	if (!histograms->filter)
		return 0;
	if (event_set_filter(histograms->instance, histograms->opening, histograms->filter, error) <
	    0)
		return -1;
	return event_set_filter(histograms->instance, histograms->opening, "", error);
}

static int open_timers(struct latency_triggers *triggers, const struct setup *setup,
		       const struct trigger_spec *spec, struct trigger_events *events,
		       struct error *error)
{
	const enum latency_operation *range = &first_operation[spec->latency.kind];

	if (!obtain_instance(setup, error))
		return -1;

	for (enum latency_operation operation = range[0]; operation < range[1]; operation++) {
		struct latency_timer *timer = &triggers->timers[triggers->count];

		init_timer(timer, setup, spec, operation);
		if (define_probes(timer, setup->probe_group, error) < 0) {
			if (operation == TIMED_FUNCTION)
				return -1;
			progress_warn(setup->capture->progress,
				      "the trigger '%.100s' cannot time threaded handlers: %s",
				      spec->text, error->message);
			*error = (struct error){ 0 };
			continue;
		}

		/* A change has had its dry run, and trying a filter here would disturb the timers.
		 */
		triggers->count++;
		if (check_kernel(timer, error) < 0 || translate_filter(timer, error) < 0 ||
		    (!setup->before && operation == range[0] &&
		     check_filter(&timer->histograms, error) < 0) ||
		    start_timer(timer, setup, events, error) < 0)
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
	triggers->capture = setup->capture;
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
	for (size_t i = 0; triggers && i < triggers->count; i++) {
		event_type_free(triggers->timers[i].type);
		buffer_clear(&triggers->timers[i].filter);
	}
	free(triggers);
}

/* The timers' events stay until the end: removing one would erase the rings that recorded it. */
int latency_trigger_remove(const struct setup *setup, const struct trigger_spec *spec,
			   struct error *error)
{
	const enum latency_operation *range = &first_operation[spec->latency.kind];
	struct latency_timer timer;

	for (enum latency_operation operation = range[0]; operation < range[1]; operation++) {
		init_timer(&timer, setup, spec, operation);
		if (timer.histograms.instance && histograms_remove(&timer.histograms, error) < 0)
			return -1;
	}
	return 0;
}

/* False for a record of another event, and for the second record of one operation. */
static bool decode(struct latency_timer *timer, const struct trace_event *record,
		   struct slow_operation *operation)
{
	bool repeated;

	if (!event_is(record, timer->type))
		return false;

	*operation = (struct slow_operation){
		.start_ns = event_number(timer->type, record, "start"),
		.duration_ns = event_number(timer->type, record, "ns"),
		.pid = (uint32_t)event_number(timer->type, record, "pid"),
		.number = event_number(timer->type, record, "number"),
		.device = (uint32_t)event_number(timer->type, record, "device"),
	};
	if (timer->knows_calls)
		operation->name = system_call_name((int32_t)operation->number);
	repeated = operation->start_ns == timer->latest.start_ns &&
		   operation->pid == timer->latest.pid && operation->number == timer->latest.number;
	timer->latest = *operation;
	return !repeated;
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
	    task_list_has(triggers->capture->buffers[0], &event_task_lists, pid))
		return true;

	/* It may have been listed until it ended. */
	return !tasks_get_state(pid, &task) || task.exited;
}

/*
 * A thread's probes lack the filter's fields. But the thread is named after its interrupt, and the
 * timer before it has put the filter to the stub that woke it.
 */
static bool passes_filter(const struct latency_timer *timer, const char *task)
{
	if (timer->operation != TIMED_IRQ_THREAD || !timer->spec->filter ||
	    !text_starts_with(task, IRQ_THREAD_PREFIX))
		return true;
	return histograms_have_key(&timer[-1].histograms,
				   strtoull(task + strlen(IRQ_THREAD_PREFIX), NULL, 10));
}

void latency_triggers_match(struct latency_triggers *triggers, const struct trace_event *record,
			    const struct detection_listener *listener)
{
	for (size_t i = 0; i < triggers->count; i++) {
		struct latency_timer *timer = &triggers->timers[i];
		struct slow_operation operation;
		struct formatted task;

		if (!decode(timer, record, &operation) ||
		    !is_in_scope(triggers, timer->spec->latency.kind, operation.pid))
			continue;

		task = capture_task_name(triggers->capture, operation.pid);
		if (passes_filter(timer, task.text))
			detection_report(
				listener, timer->spec, operation.start_ns + operation.duration_ns,
				text_printf("%s (pid %" PRIu32 ") %s", task.text, operation.pid,
					    latency_describe(timer->operation, &operation).text)
					.text);
	}
}

/* At the rate since the last check, the next comes when another quarter of the table is taken. */
static void plan_next_check(struct latency_timer *timer, uint64_t entries)
{
	uint64_t now = monotonic_ms(), added = subtract_or_zero(entries, timer->entries);
	uint64_t rest = LONGEST_REST_MS;

	if (added)
		rest = (now - timer->checked_at) * (timer->histograms.method->table_size / 4) /
		       added;
	timer->deadline = now + MAX(MIN(rest, LONGEST_REST_MS), SHORTEST_REST_MS);
	timer->checked_at = now;
	timer->entries = entries;
}

static int restore_instance(struct instance *instance, struct latency_faults *faults,
			    struct error *error)
{
	static const char *const needed[][2] = { { "tracing_on", "1" },
						 { "trace_clock", "mono" },
						 { "set_event_pid", "" } };

	for (size_t i = 0; i < ARRAY_SIZE(needed); i++) {
		if (control_is(instance, needed[i][0], needed[i][1]))
			continue;
		faults->tampered = true;
		if (control_set(instance, needed[i][0], needed[i][1], error) < 0)
			return -1;
	}
	return 0;
}

static int renew_if_due(struct latency_timer *timer, struct latency_faults *faults,
			struct error *error)
{
	struct table tables[SETS];
	uint64_t overlap;
	int newer;

	*faults = (struct latency_faults){ 0 };
	timer->deadline = monotonic_ms() + LONGEST_REST_MS;
	if (restore_instance(timer->histograms.instance, faults, error) < 0 ||
	    histograms_read_tables(&timer->histograms, tables, error) < 0)
		return -1;

	newer = newer_set(tables);
	if (newer < 0) {
		faults->tampered = true;
		if (histograms_remove_set(&timer->histograms, 1, error) < 0 ||
		    define_event(timer, error) < 0)
			return -1;
		return renew_set(timer, 0, true, error);
	}

	faults->untimed = tables[newer].dropped;
	plan_next_check(timer, tables[newer].entries);
	overlap = subtract_or_zero(timer->checked_at - timer->renewed_at,
				   timer->spec->latency.threshold_us / 1000);
	if (tables[newer].entries >= timer->histograms.method->table_size / 2) {
		faults->hurried = tables[!newer].exists && overlap < LEAST_OVERLAP_MS;
		return renew_set(timer, !newer, tables[!newer].exists, error);
	}

	if (tables[!newer].exists && overlap > OVERLAP_MS)
		return histograms_remove_set(&timer->histograms, !newer, error);
	return 0;
}

static void maintain(struct latency_timer *timer, struct progress *progress)
{
	const struct trigger_spec *spec = timer->spec;
	struct latency_faults faults;
	struct error error;

	if (renew_if_due(timer, &faults, &error) < 0)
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
		if (monotonic_ms() >= triggers->timers[i].deadline)
			maintain(&triggers->timers[i], triggers->capture->progress);
}

uint64_t latency_triggers_deadline(const struct latency_triggers *triggers)
{
	uint64_t deadline = UINT64_MAX;

	for (size_t i = 0; i < triggers->count; i++)
		deadline = MIN(deadline, triggers->timers[i].deadline);
	return deadline;
}
