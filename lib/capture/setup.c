/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/setup.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "capture/membership.h"
#include "kernel/controls.h"
#include "kernel/mapping-events.h"
#include "options/resolve.h"

_Static_assert(HOLDINGS_MAX == SETTINGS_MAX_BUFFERS + 7, "every instance must fit the holdings");

static struct formatted instance_name(const char *session, const char *separator,
				      const char *suffix)
{
	return text_printf(INSTANCE_PREFIX "%s%s%s", session, *suffix ? separator : "", suffix);
}

void setup_clear(struct setup *setup)
{
	catalog_clear(&setup->catalog);
	strlist_clear(&setup->chosen);
}

int setup_load_catalog(struct setup *setup, uint64_t trace_id, struct error *error)
{
	text_format(setup->probe_group, sizeof(setup->probe_group),
		    PROBE_GROUP_PREFIX "%016" PRIx64, trace_id);
	return resolve_load_catalog(&setup->catalog, &setup->capture->tracing, setup->settings,
				    setup->probe_group, error);
}

int setup_check(struct setup *setup, const char *tracefs, uint64_t trace_id, struct error *error)
{
	struct tracing *tracing = &setup->capture->tracing;

	if (tracing_open(tracing, tracefs, error) < 0 ||
	    setup_load_catalog(setup, trace_id, error) < 0 ||
	    resolve_check(setup->settings, &setup->catalog, error) < 0 ||
	    setup_check_neighbours(setup, error) < 0)
		return -1;

	for (size_t i = 0; i < setup->settings->buffer_count; i++)
		if (membership_check(&setup->settings->buffers[i], setup->capture->progress,
				     error) < 0)
			return -1;

	return instance_check_absent(tracing, instance_name(setup->name, "", "").text, error);
}

static int create_probes(const struct setup *setup, const struct buffer_settings *buffer,
			 struct error *error)
{
	struct capture *capture = setup->capture;

	for (size_t i = 0; i < buffer->selection_count; i++)
		if (!buffer->selections[i].pattern &&
		    probe_create(&buffer->selections[i].probe, setup->probe_group,
				 &capture->tracing, &capture->holdings->undo, error) < 0)
			return -1;

	return 0;
}

/* @need begins the error message, as in "--top needs". */
static struct instance *borrow_idle_top(const struct setup *setup, enum instance_role role,
					const char *need, struct error *error)
{
	struct instance *top = NULL;
	struct error cause;

	if (!setup->privileged)
		error_set(&cause, "only root may use it");
	else if (capture_top(setup->capture))
		error_set(&cause, "another of this session's buffers has it");
	else
		top = capture_hold(setup->capture, "", true, role, &cause);

	if (top && controls_check_idle(top, &cause) == 0)
		return top;

	error_set(error, "%s the top-level buffer, but %s", need, cause.message);
	return NULL;
}

static struct instance *obtain_buffer(const struct setup *setup,
				      const struct buffer_settings *buffer, struct error *error)
{
	const struct settings *settings = setup->settings;
	struct capture *capture = setup->capture;
	bool is_main = buffer == &settings->buffers[0];
	struct instance *instance;
	char need[128];

	if (is_main && settings->adopt)
		return capture_hold(capture,
				    strcmp(settings->adopt, ADOPT_TOP) == 0 ? "" : settings->adopt,
				    true, ROLE_SHARED_BUFFER, error);
	if (is_main && settings->top)
		return borrow_idle_top(setup, ROLE_BUFFER, "--top needs", error);

	instance = capture_hold(capture,
				instance_name(setup->name, BUFFER_SEPARATOR, buffer->name).text,
				false, ROLE_BUFFER, error);
	if (!instance || !buffer->tracer || instance_offers_tracer(instance, buffer->tracer))
		return instance;
	if (capture_drop_latest(capture, error) < 0)
		return NULL;

	text_format(need, sizeof(need), "on this kernel, %s needs", buffer->tracer);
	instance = borrow_idle_top(setup, ROLE_BUFFER, need, error);
	if (instance)
		progress_warn(capture->progress,
			      "%s the top-level buffer, so the session uses that", need);
	return instance;
}

/*
 * Where the CPUs' clocks disagree, the kernel moves the top level to "global" at boot, and leaves
 * new instances on "local".
 */
static int follow_unstable_clock(struct instance *instance, struct error *error)
{
	CLEANUP(buffer_clear) struct buffer clock = { 0 };
	int result = control_get_at(instance->tracing, "", "trace_clock", &clock, error);

	if (result == 0 && strcmp(buffer_text(&clock), "global") == 0)
		result = control_set(instance, "trace_clock", "global", error);
	return result;
}

static int allow_syscall_data(const struct settings *settings, struct instance *instance,
			      struct error *error)
{
	char size[32];

	if (settings->syscall_data == SYSCALL_DATA_UNCHOSEN)
		return 0;
	if (!instance_has(instance, SYSCALL_DATA_CONTROL) && settings->syscall_data)
		return error_usage(error, "--syscall-data needs " SYSCALL_DATA_CONTROL
					  ", which this kernel lacks; it came with Linux 6.19");
	if (!instance_has(instance, SYSCALL_DATA_CONTROL))
		return 0;

	text_format(size, sizeof(size), "%" PRIu64, settings->syscall_data);
	if (control_set(instance, SYSCALL_DATA_CONTROL, size, error) < 0)
		return -1;
	if (!control_is(instance, SYSCALL_DATA_CONTROL, size))
		return error_usage(
			error,
			"syscall-data: this kernel copies less than %s bytes; choose a smaller size",
			size);
	return 0;
}

/* Each of these erases the buffer. All buffers of a file share its clock and its page size. */
static int shape_buffer(const struct setup *setup, struct instance *instance,
			const struct buffer_settings *buffer, struct error *error)
{
	const struct settings *settings = setup->settings;
	const struct instance *main_buffer = setup->capture->buffers[0];
	if (controls_reset(instance, error) < 0 ||
	    (settings->subbuffer_size &&
	     controls_set_subbuffer_size(instance, settings->subbuffer_size, error) < 0) ||
	    controls_set_buffer_size(instance, buffer_settings_size(buffer), error) < 0 ||
	    (instance->borrowed && controls_erase(instance, error) < 0))
		return -1;

	if (settings->clock)
		return control_set(instance, "trace_clock", settings->clock, error);
	if (instance == main_buffer)
		return follow_unstable_clock(instance, error);

	return controls_copy_clock(instance, main_buffer, error);
}

static int set_up_buffer(const struct setup *setup, size_t index, struct error *error)
{
	const struct buffer_settings *buffer = &setup->settings->buffers[index];
	struct instance *instance = setup->capture->buffers[index];

	setup->capture->buffer_names[index] = buffer->name;
	if (index == 0 && setup->settings->adopt) {
		if (buffer->size && controls_set_buffer_size(instance, buffer->size, error) < 0)
			return -1;
	} else if (controls_set_tracing(instance, false, error) < 0 ||
		   shape_buffer(setup, instance, buffer, error) < 0) {
		return -1;
	}

	if (allow_syscall_data(setup->settings, instance, error) < 0 ||
	    setup_scope(setup, instance, buffer, buffer_traces_functions(buffer), error) < 0 ||
	    setup_tracer(setup, instance, buffer, error) < 0)
		return -1;
	return setup_events(setup, instance, buffer, error);
}

/* An application's write of a marker fails if any buffer that wants a copy refuses it. */
static bool main_buffer_takes_every_marker(const struct settings *settings)
{
	return !settings->buffers[0].cpus && !settings->adopt &&
	       !settings_have_option(settings, "overwrite") &&
	       !settings_have_command(settings, "traceoff");
}

/* The top level is left on, so that no application's write of a marker fails. */
static int bring_markers(const struct setup *setup, struct error *error)
{
	struct capture *capture = setup->capture;

	for (size_t i = 0; i < capture->buffer_count; i++)
		if (capture->buffers[i] == capture_top(capture))
			return 0;

	if (instance_has(capture->buffers[0], COPY_MARKERS_OPTION)) {
		struct formatted name = instance_name(setup->name, BUFFER_SEPARATOR, ADOPT_TOP);

		capture->marker_copies =
			main_buffer_takes_every_marker(setup->settings) ?
				capture->buffers[0] :
				capture_hold(capture, name.text, false, ROLE_BUFFER, error);
		return capture->marker_copies ? 0 : -1;
	}

	if (!borrow_idle_top(setup, ROLE_SHARED_BUFFER, "on this kernel, --markers needs", error))
		return -1;
	return 0;
}

struct instance *setup_helper_instance(const struct setup *setup, const char *suffix,
				       enum instance_role role, struct error *error)
{
	struct capture *capture = setup->capture;

	return capture_hold(capture, instance_name(setup->name, "", suffix).text, false, role,
			    error);
}

/*
 * This comes before the start, or a short task would have no name. In flight mode the names wait
 * until a dump, so their ring grows with the window.
 */
static int learn_names(const struct setup *setup, struct error *error)
{
	struct instance *instance = setup_helper_instance(setup, "+names", ROLE_NAMES, error);
	struct capture *capture = setup->capture;
	uint64_t share = capture->flight ? capture->rings.all[0].size / 8 : 0;
	struct error cause;

	if (!instance)
		return -1;

	if (tasks_prepare(instance, MAX(TASKS_RING_SIZE, share), &cause) == 0)
		capture_watch_tasks(capture, instance);
	else
		capture_warn_of_names(capture, cause.message);

	return 0;
}

static int learn_mappings(const struct setup *setup, struct error *error)
{
	struct instance *instance;

	if (!setup->settings->user_stacks)
		return 0;
	if (!tasks_pids_are_the_kernels())
		return error_usage(error, "--user-stacks cannot work inside a PID namespace");

	instance = setup_helper_instance(setup, "+maps", ROLE_MAPPINGS, error);
	if (!instance || mapping_events_prepare(instance, setup->capture->buffers[0], error) < 0 ||
	    capture_open_mappings(setup->capture, error) < 0)
		return -1;
	return mapping_watch_start(setup->capture->mappings, false,
				   setup->settings->poll_interval_us, error);
}

static int notice_latency_tracer(struct capture *capture, const struct settings *settings,
				 struct error *error)
{
	CLEANUP(buffer_clear) struct buffer tracer = { 0 };
	int result = control_get(capture->buffers[0], "current_tracer", &tracer, error);

	capture->holdings->latency = tracer_measures_latency(buffer_text(&tracer));
	if (capture->holdings->latency && capture->buffer_count > 1)
		return error_usage(error, "a latency tracer's file cannot hold other buffers");
	if (capture->holdings->latency &&
	    (settings_is_flight(settings) || settings_rotates(settings) ||
	     settings_action(settings) == ACTION_ROTATE))
		return error_usage(error, LATENCY_IS_ONE_FILE);
	return result;
}

int setup_obtain_buffers(struct setup *setup, struct error *error)
{
	const struct settings *settings = setup->settings;

	setup->capture->holds_undo = true;
	for (size_t i = 0; i < settings->buffer_count; i++)
		if (create_probes(setup, &settings->buffers[i], error) < 0 ||
		    !obtain_buffer(setup, &settings->buffers[i], error))
			return -1;
	return settings->markers ? bring_markers(setup, error) : 0;
}

int setup_configure_buffers(struct setup *setup, struct error *error)
{
	static const struct buffer_settings for_markers;
	const struct settings *settings = setup->settings;
	struct capture *capture = setup->capture;

	/* Store the undo step now, so that switching tracing later needs no disk I/O. */
	for (size_t i = 0; i < capture->buffer_count && !settings->extract; i++)
		if (capture->buffers[i]->borrowed &&
		    control_note(capture->buffers[i], "tracing_on", error) < 0)
			return -1;

	for (size_t i = 0; i < settings->buffer_count; i++)
		if (set_up_buffer(setup, i, error) < 0)
			return -1;
	for (size_t i = settings->buffer_count; i < capture->buffer_count; i++)
		if (shape_buffer(setup, capture->buffers[i], &for_markers, error) < 0)
			return -1;

	if (setup->dry_run)
		return 0;

	/* Only `record` is short enough for what happens there to be likely its own doing. */
	if (settings->client_pid && !settings->markers && !settings->adopt && !capture_top(capture))
		capture->top_at_start = top_level_read(&capture->tracing);

	if (notice_latency_tracer(capture, settings, error) < 0 ||
	    capture_open_rings(capture, error) < 0 || learn_mappings(setup, error) < 0)
		return -1;
	return settings->extract ? 0 : learn_names(setup, error);
}
