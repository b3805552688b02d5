/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "recorder/recording.h"

#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "base/scheduling.h"
#include "base/text.h"
#include "capture/triggers.h"
#include "kernel/controls.h"
#include "output/dump.h"
#include "output/series.h"
#include "recorder/last-boot.h"
#include "recorder/supervisor.h"
#include "state/directory.h"

/* Early in a boot there may be no randomness yet, and the id need only be unlike others. */
static uint64_t new_trace_id(void)
{
	struct timespec now;
	uint64_t id = 0;

	clock_gettime(CLOCK_REALTIME, &now);
	if (getrandom(&id, sizeof(id), GRND_NONBLOCK) < 0 || !id)
		id = (uint64_t)now.tv_sec << 32 ^ (uint64_t)now.tv_nsec ^ (uint64_t)gettid() << 16;
	return id;
}

/* A `record` gets the very file that it asks for. A session that runs for long gets a series. */
static void choose_names(const struct recorder_setup *setup, struct session_record *record)
{
	const struct settings *settings = setup->settings;
	bool keeps = settings->keep_files || settings->keep_size;

	if (settings->output)
		text_format(record->base_path, sizeof(record->base_path), "%s", settings->output);
	else
		text_format(record->base_path, sizeof(record->base_path), "%s/%s.dat",
			    setup->state_dir, setup->name);

	record->base_path_is_free =
		settings->output && !settings_rotates(settings) &&
		!(settings->unattended && (record->flight || keeps || settings->has_hook));
	record->base_path_in_series = settings->has_hook || (keeps && !settings->client_pid);
}

/* A flight session makes no file until the moment at which it must not fail. */
static int check_place_as_owner(void *context, struct error *error)
{
	struct recorder *recorder = context;

	if (recorder->session_file.record.base_path_is_free &&
	    location_check(&recorder->place, error) < 0)
		return -1;
	return location_check_writable(&recorder->place, error);
}

static int write_record(struct recorder *recorder, struct error *error)
{
	const struct recorder_setup *setup = &recorder->setup;
	const struct settings *settings = setup->settings;
	struct session_record *record = &recorder->session_file.record;

	text_format(record->name, sizeof(record->name), "%s", setup->name);
	record->max_size = settings->max_size;
	record->min_free = settings->min_free;
	record->symbols = settings->symbols;
	record->tgids = settings->tgids;
	record->date = settings->date;
	record->time_offset = settings->time_offset;
	record->flight = settings_is_flight(settings);
	record->hooked = settings->has_hook;
	choose_names(setup, record);

	recorder->session_file.dir_fd =
		state_open_directory(setup->state_dir, STATE_SESSIONS, error);
	if (recorder->session_file.dir_fd < 0 || outputs_open(recorder, error) < 0 ||
	    outputs_claim(recorder, error) < 0 ||
	    (record->flight ? credentials_run(setup->owner, check_place_as_owner, recorder, error) :
			      outputs_name_next(recorder, false, &recorder->part.location,
						&record->current, error)) < 0 ||
	    read_boot_id(record->boot_id, error) < 0 ||
	    credentials_copy(&record->owner, setup->owner, error) < 0)
		return -1;

	progress_set_file(setup->progress, record->current.path);
	return session_file_create(&recorder->session_file, error);
}

static int set_up_kernel(struct recorder *recorder, struct error *error)
{
	const struct recorder_setup *given = &recorder->setup;
	struct setup setup = {
		.source = &recorder->source,
		.settings = given->settings,
		.privileged = !credentials_are_restricted(given->owner),
	};
	bool ready =
		setup_check(&setup, given->tracefs, given->name,
			    recorder->session_file.record.trace_id, error) == 0 &&
		write_record(recorder, error) == 0 && setup_obtain_buffers(&setup, error) == 0 &&
		last_boot_save(recorder, error) == 0 && setup_configure_buffers(&setup, error) == 0;

	if (ready && given->settings->trigger_count) {
		recorder->triggers = triggers_open(&setup, error);
		ready = recorder->triggers != NULL;
	}

	catalog_clear(&setup.catalog);
	return ready ? 0 : -1;
}

/* A task that ends meanwhile is named by its exit, which does not tell its process, though. */
static bool scans_tasks_later(const struct recorder *recorder)
{
	const struct settings *settings = recorder->setup.settings;

	return settings->extract ||
	       (recorder->source.tasks && !settings->tgids && !settings->adopt);
}

/* A table that is most of each file would be kept again and again, for no other text. */
static void choose_symbols(struct recorder *recorder)
{
	const struct settings *settings = recorder->setup.settings;

	if (settings->rotate_size && !settings->symbols_chosen &&
	    recorder->metadata.symbols_size > settings->rotate_size / 2)
		recorder->session_file.record.symbols = recorder->metadata.symbols = SYMBOLS_USED;
}

static int set_up_output(struct recorder *recorder, struct error *error)
{
	const struct settings *settings = recorder->setup.settings;
	struct progress *progress = recorder->setup.progress;
	struct part *part = &recorder->part;

	/* A tracer or a probe brings symbols of its own, such as ftrace's trampolines. */
	if (source_is_private(&recorder->source))
		recorder->metadata.cache = recorder->setup.kallsyms;

	/* An adopted buffer may hold events that are no longer enabled. */
	part->keeps_cache = settings->poll_interval_us != 0;
	if (recorder_describe(recorder, settings->all_formats || settings->adopt, error) < 0)
		return -1;

	choose_symbols(recorder);
	if (recorder->source.of_last_boot)
		last_boot_describe_extract(recorder);
	if (!scans_tasks_later(recorder))
		source_scan_tasks(&recorder->source);
	last_boot_prepare_next(recorder);
	outputs_make_room(recorder, 0);
	if (recorder->session_file.record.flight ? recorder_open_window(recorder, error) < 0 :
						   outputs_create(recorder, part, error) < 0)
		return -1;

	progress_hold(progress)->header_bytes = part->map.end;
	progress_release(progress);
	recorder->worker = worker_start("flyrec-files", error);
	return recorder->worker ? 0 : -1;
}

/* The drain and the writer inherit the priority. This thread's own slow work must not have it. */
static int open_flow_at_priority(struct recorder *recorder, struct error *error)
{
	int64_t priority = MAX(recorder->setup.settings->priority, 0);
	struct error ignored;
	int result;

	if (priority && scheduling_set_priority(priority, error) < 0)
		return -1;

	result = recorder_open_flow(recorder, error);
	if (priority)
		scheduling_set_priority(0, &ignored);
	return result;
}

static void set_waiting(struct recorder *recorder, bool waiting)
{
	recorder->waiting = waiting;
	progress_hold(recorder->setup.progress)->waiting = waiting;
	progress_release(recorder->setup.progress);
}

/* A marker can be written, and tracing turned off, only while it is on. */
static bool waits_with_tracing_on(const struct settings *settings)
{
	return settings_has_trigger(settings, TRIGGER_MARKER) ||
	       settings_has_trigger(settings, TRIGGER_TRACEOFF);
}

int recording_go(struct recorder *recorder, struct error *error)
{
	const struct settings *settings = recorder->setup.settings;
	struct source *source = &recorder->source;

	for (size_t i = 0; i < source->buffer_count && recorder->waiting; i++)
		if (waits_with_tracing_on(settings) &&
		    controls_erase(source->buffers[i], error) < 0)
			return -1;

	if ((!recorder->latency && !recorder->window &&
	     open_flow_at_priority(recorder, error) < 0) ||
	    (!settings->extract && source_set_tracing(source, true, error) < 0))
		return -1;

	set_waiting(recorder, false);
	return 0;
}

static int start_or_wait(struct recorder *recorder, struct error *error)
{
	int result = 0;

	if (!recorder->waiting)
		result = recording_go(recorder, error);
	else if (waits_with_tracing_on(recorder->setup.settings))
		result = source_set_tracing(&recorder->source, true, error);

	return result == 0 && recorder->triggers ? triggers_arm(recorder->triggers, error) : result;
}

static int begin(struct recorder *recorder, struct error *error)
{
	const struct settings *settings = recorder->setup.settings;
	struct session_record *record = &recorder->session_file.record;
	int result;

	record->trace_id = new_trace_id();
	if (scheduling_set_cpus(settings, error) < 0 || set_up_kernel(recorder, error) < 0 ||
	    set_up_output(recorder, error) < 0)
		return -1;

	if (!settings->extract) {
		recorder->monitor =
			monitor_open(&recorder->source, settings, recorder->window, error);
		if (!recorder->monitor)
			return -1;
	}

	/* An empty trace must not replace the user's file. An adopted buffer has events already. */
	if (!settings->adopt && progress_end_is_asked(recorder->setup.progress))
		return error_set(error, STOPPED_BEFORE_START);

	record->started = true;
	recorder->latency = record->latency;
	set_waiting(recorder, settings_action(settings) == ACTION_START);
	if (session_file_update(&recorder->session_file, false, error) < 0 ||
	    ((recorder->waiting || recorder->latency || recorder->window) &&
	     recorder_make_durable(recorder, error) < 0))
		return -1;

	monitor_begin_change(recorder->monitor, false);
	result = start_or_wait(recorder, error);
	monitor_end_change(recorder->monitor);
	return result < 0 ? -1 : requests_open(recorder, error);
}

static void turn_off(struct recorder *recorder)
{
	struct source *source = &recorder->source;
	struct error error;
	int result;

	monitor_check(recorder->monitor, true);
	monitor_begin_change(recorder->monitor, false);
	result = source_set_tracing(source, false, &error);

	/* What came before a start that never came is not the session's. */
	for (size_t i = 0; i < source->buffer_count && recorder->waiting && result == 0; i++)
		result = controls_erase(source->buffers[i], &error);

	monitor_end_change(recorder->monitor);
	if (result < 0) {
		progress_fail(recorder->setup.progress, &error);
		progress_lose_count(recorder->setup.progress);
	}
}

bool recording_run(struct recorder *recorder)
{
	struct progress *progress = recorder->setup.progress;
	char trigger[HEADER_NOTE_SIZE] = "";
	struct error error = { 0 };

	if (begin(recorder, &error) < 0) {
		progress_fail(progress, &error);
		recorder_close_flow(recorder);
		recorder_stop_worker(recorder);
		recorder_discard(recorder);
		return false;
	}

	progress_set_state(progress, STATE_RECORDING);
	if (recorder->setup.settings->extract)
		progress_end(progress, END_STOPPED, NULL);
	else if (scans_tasks_later(recorder))
		source_scan_tasks(&recorder->source);
	thread_set_counted(false);
	if (vigil_keep(recorder, trigger, &error) < 0)
		progress_fail(progress, &error);
	thread_set_counted(true);

	turn_off(recorder);
	requests_close(recorder);
	progress_set_state(progress, STATE_FINISHING);
	if (recorder->window)
		return dump_last(recorder, trigger);

	if (recorder->latency)
		recorder_take_latency(recorder);
	recorder_close_flow(recorder);
	memcpy(recorder->part.header.trigger, trigger, sizeof(trigger));
	return recorder_finish(recorder);
}
