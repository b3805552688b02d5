/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/baseline.h"

#include <string.h>

#include "base/text.h"
#include "kernel/controls.h"
#include "kernel/event-baseline.h"

enum trait {
	COMPARED = 1 << 0,
	DRIFTS = 1 << 1,    /* the kernel changes it too, so only a write makes it differ */
	ERASES = 1 << 2,    /* a write loses events, even if the value stays */
	CONSUMES = 1 << 3,  /* a reader takes events away */
	OF_TRACER = 1 << 4, /* some kernels refuse it, so it is opened only under a tracer */
	PER_CPU = 1 << 5,   /* each CPU's directory has one too */
	ONLY_PER_CPU = 1 << 6,
};

/* Indexes of the controls that the session itself writes while it runs. */
enum { TRACING_ON, SET_EVENT, TRACE, COPY_MARKERS };

/* In the order of restoring. Not every kernel has all of them. */
static const struct control {
	const char *file;
	unsigned int traits;
} controls[] = {
	[TRACING_ON] = { "tracing_on", 0 },
	[SET_EVENT] = { "set_event", 0 },
	[TRACE] = { "trace", ERASES | PER_CPU },
	[COPY_MARKERS] = { COPY_MARKERS_OPTION, COMPARED },
	{ "trace_options", 0 },
	{ "snapshot", ERASES },
	{ "free_buffer", ERASES },
	{ "trace_pipe", CONSUMES | PER_CPU },
	{ "trace_pipe_raw", CONSUMES | PER_CPU | ONLY_PER_CPU },
	{ "buffer_subbuf_size_kb", COMPARED },
	{ "buffer_size_kb", COMPARED },
	{ "buffer_percent", COMPARED },
	{ "trace_clock", COMPARED | ERASES },
	{ "tracing_cpumask", COMPARED },
	{ SYSCALL_DATA_CONTROL, COMPARED },
	{ "options/overwrite", COMPARED },
	{ "options/markers", COMPARED },
	{ "options/pause-on-trace", COMPARED },
	{ "options/stacktrace", COMPARED },
	{ "options/event-fork", COMPARED },
	{ "options/function-fork", COMPARED },
	{ "set_event_pid", COMPARED | DRIFTS },
	{ "set_event_notrace_pid", COMPARED | DRIFTS },
	{ "set_ftrace_pid", COMPARED | DRIFTS | OF_TRACER },
	{ "set_ftrace_notrace_pid", COMPARED | DRIFTS | OF_TRACER },
	{ "set_ftrace_filter", COMPARED | DRIFTS | OF_TRACER },
	{ "set_ftrace_notrace", COMPARED | DRIFTS | OF_TRACER },
	{ "current_tracer", COMPARED },
};

struct control_state {
	bool present;
	bool touched; /* by someone else, since the last comparison */
	bool differs;
	bool restored;
	struct buffer value;
};

struct watch {
	int descriptor;
	size_t control;
	bool held_open;
};

struct baseline {
	struct instance *instance;
	struct control_state states[ARRAY_SIZE(controls)];
	struct event_baseline *events;
	struct watch *watches;
	size_t watch_count;
	bool watched;
};

static uint32_t mask_for(const struct control *control)
{
	/* The session's own reads of trace_pipe_raw would count as accesses. */
	if (control->traits & CONSUMES)
		return IN_OPEN | IN_CLOSE | (control->traits & ONLY_PER_CPU ? 0 : IN_ACCESS);
	return IN_MODIFY;
}

static void add_watch(struct baseline *baseline, int inotify_fd, const char *directory,
		      size_t index)
{
	const struct instance *instance = baseline->instance;
	struct formatted path = text_printf("%s/%s%s%s", instance->tracing->path, instance->path,
					    directory, controls[index].file);
	struct watch watch = { inotify_add_watch(inotify_fd, path.text, mask_for(&controls[index])),
			       index, false };

	if (watch.descriptor < 0 || !ARRAY_APPEND(baseline->watches, baseline->watch_count, watch))
		baseline->watched = false;
}

static void watch_control(struct baseline *baseline, int inotify_fd, size_t index,
			  const struct cpus *online)
{
	if (baseline->states[index].present)
		add_watch(baseline, inotify_fd, "", index);

	for (size_t cpu = 0; cpu < CPUS_MAX && (controls[index].traits & PER_CPU); cpu++)
		if (cpus_has(online, cpu))
			add_watch(baseline, inotify_fd, text_printf("per_cpu/cpu%zu/", cpu).text,
				  index);
}

static int read_control(struct baseline *baseline, size_t index, struct error *error)
{
	struct control_state *state = &baseline->states[index];
	CLEANUP(buffer_clear) struct buffer value = { 0 };
	bool compared = state->present && (controls[index].traits & COMPARED);

	if (compared && control_get(baseline->instance, controls[index].file, &value, error) < 0)
		return -1;
	buffer_move(&state->value, &value);
	return 0;
}

static int read_all(struct baseline *baseline, int inotify_fd, struct error *error)
{
	bool has_tracer = !control_is(baseline->instance, "current_tracer", "nop");
	struct cpus online;

	cpus_read("online", &online);
	for (size_t i = 0; i < ARRAY_SIZE(controls); i++) {
		baseline->states[i].present = (has_tracer || !(controls[i].traits & OF_TRACER)) &&
					      instance_has(baseline->instance, controls[i].file);
		watch_control(baseline, inotify_fd, i, &online);
		if (read_control(baseline, i, error) < 0)
			return -1;
	}

	baseline->events = event_baseline_new(baseline->instance, error);
	return baseline->events ? 0 : -1;
}

struct baseline *baseline_new(struct instance *instance, int inotify_fd, struct error *error)
{
	struct baseline *baseline = alloc_zeroed(sizeof(*baseline), error);

	if (!baseline)
		return NULL;

	baseline->instance = instance;
	baseline->watched = true;
	if (read_all(baseline, inotify_fd, error) < 0) {
		baseline_free(baseline);
		return NULL;
	}

	return baseline;
}

void baseline_free(struct baseline *baseline)
{
	if (!baseline)
		return;

	for (size_t i = 0; i < ARRAY_SIZE(controls); i++)
		buffer_clear(&baseline->states[i].value);
	event_baseline_free(baseline->events);
	free(baseline->watches);
	free(baseline);
}

bool baseline_is_watched(const struct baseline *baseline)
{
	return baseline->watched;
}

void baseline_notice(struct baseline *baseline, const struct inotify_event *event)
{
	for (size_t i = 0; i < baseline->watch_count; i++) {
		struct watch *watch = &baseline->watches[i];

		if (watch->descriptor != event->wd)
			continue;
		baseline->states[watch->control].touched = true;
		if (event->mask & (IN_OPEN | IN_CLOSE))
			watch->held_open = event->mask & IN_OPEN;
	}
}

static void describe(struct differences *found, const char *action, const char *subject)
{
	size_t used = strlen(found->text);

	text_format(found->text + used, sizeof(found->text) - used, "%s%s%s", used ? ", " : "",
		    action, subject);
}

/* A control that cannot be read now is not known to differ. */
static bool reads_otherwise(const struct baseline *baseline, size_t index, const char *expected)
{
	CLEANUP(buffer_clear) struct buffer value = { 0 };

	return control_get(baseline->instance, controls[index].file, &value, IGNORE_ERROR) == 0 &&
	       strcmp(buffer_text(&value), expected) != 0;
}

static void compare_control(struct baseline *baseline, size_t index, bool suspect,
			    struct differences *found)
{
	const struct control *control = &controls[index];
	struct control_state *state = &baseline->states[index];

	if (control->traits & DRIFTS)
		suspect = state->touched;
	if (state->present && (control->traits & COMPARED) && (suspect || state->differs))
		state->differs = reads_otherwise(baseline, index, buffer_text(&state->value));

	if (state->differs)
		describe(found, "changed ", control->file);
	else if (state->touched && (control->traits & ERASES))
		describe(found, "erased the ring through ", control->file);
	else if (state->touched && (control->traits & CONSUMES))
		describe(found, "read events from ", control->file);
	found->to_restore |= state->differs;
	found->erased |=
		state->differs || (state->touched && (control->traits & (ERASES | CONSUMES)));
}

static void compare_tracing(struct baseline *baseline, bool expected_on, struct differences *found)
{
	struct control_state *state = &baseline->states[TRACING_ON];
	bool was_off = state->differs;

	state->differs = expected_on && reads_otherwise(baseline, TRACING_ON, "1");
	if (state->differs)
		describe(found, "turned tracing off", "");
	else if (expected_on && state->touched && !was_off)
		describe(found, "may have paused tracing through ", controls[TRACING_ON].file);

	found->off = state->differs;
	found->to_restore |= state->differs;
	found->lasting |= state->differs;
}

static void compare_events(struct baseline *baseline, bool thorough, struct differences *found)
{
	struct event_differences events;

	event_baseline_compare(baseline->events, thorough, &events);
	if (events.disabled)
		describe(found, "disabled ", events.disabled);
	else if (baseline->states[SET_EVENT].touched && !events.more_enabled)
		describe(found, "may have paused events through ", controls[SET_EVENT].file);
	if (events.returned)
		describe(found, "loaded again the module of ", events.returned);
	if (events.refiltered)
		describe(found, "changed the filter of ", events.refiltered);
	if (events.untriggered)
		describe(found, "removed a trigger from ", events.untriggered);

	if (events.disabled || events.returned || events.refiltered || events.untriggered)
		found->to_restore = found->lasting = true;
	found->silent = events.all_disabled;
	found->module_gone = found->erased = events.newly_gone;
}

void baseline_compare(struct baseline *baseline, unsigned int checks, struct differences *found)
{
	bool suspect = (checks & BASELINE_THOROUGH) || !baseline->watched;

	*found = (struct differences){ 0 };
	for (size_t i = 0; i < ARRAY_SIZE(controls); i++)
		suspect |= baseline->states[i].touched;

	compare_tracing(baseline, checks & BASELINE_TRACING_ON, found);
	compare_events(baseline, suspect, found);
	for (size_t i = SET_EVENT + 1; i < ARRAY_SIZE(controls); i++)
		compare_control(baseline, i, suspect, found);

	for (size_t i = 0; i < ARRAY_SIZE(controls); i++)
		baseline->states[i].touched = false;
	for (size_t i = 0; i < baseline->watch_count; i++)
		found->lasting |= baseline->watches[i].held_open;
}

/* The scope and the filters come before the events, and those before tracing_on. */
int baseline_restore(struct baseline *baseline, struct error *error)
{
	int result = 0;

	for (size_t i = SET_EVENT + 1; i < ARRAY_SIZE(controls); i++) {
		struct control_state *state = &baseline->states[i];

		state->restored = state->differs;
		if (state->differs)
			state->differs = controls_set_text(baseline->instance, controls[i].file,
							   buffer_text(&state->value), error) < 0;
		if (state->differs)
			result = -1;
	}

	result |= event_baseline_restore(baseline->events, error);
	if (baseline->states[TRACING_ON].differs)
		result |= controls_set_tracing(baseline->instance, true, error);
	return result;
}

void baseline_forget_own_writes(struct baseline *baseline)
{
	if (baseline->states[COPY_MARKERS].touched)
		read_control(baseline, COPY_MARKERS, IGNORE_ERROR);

	for (size_t i = 0; i < ARRAY_SIZE(controls); i++) {
		struct control_state *state = &baseline->states[i];

		/* The session adds to its lists of tasks while it follows a cgroup. */
		if (state->touched && (controls[i].traits & DRIFTS) && !state->differs &&
		    read_control(baseline, i, IGNORE_ERROR) == 0)
			state->touched = false;
		if (i <= COPY_MARKERS || state->restored)
			state->touched = false;
		state->restored = false;
	}
}

uint64_t baseline_fingerprint(const struct baseline *baseline)
{
	uint64_t sum = event_baseline_fingerprint(baseline->events);

	for (size_t i = 0; i < ARRAY_SIZE(controls); i++) {
		const struct buffer *value = &baseline->states[i].value;

		if (value->size && !(controls[i].traits & DRIFTS))
			sum += checksum(controls[i].file, strlen(controls[i].file)) *
			       (2 * checksum(value->data, value->size) + 1);
	}
	return sum;
}

void baseline_accept(struct baseline *baseline)
{
	for (size_t i = SET_EVENT + 1; i < ARRAY_SIZE(controls); i++)
		if (baseline->states[i].differs && read_control(baseline, i, IGNORE_ERROR) == 0)
			baseline->states[i].differs = false;
}
