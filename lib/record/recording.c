/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "record/recording.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "base/thread.h"
#include "record/arrange.h"
#include "record/description.h"
#include "record/placement.h"
#include "record/sequence.h"
#include "record/space.h"

#define LOOK_INTERVAL_MS 500
#define REST_MS 10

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

static int open_target_as_owner(void *context, struct error *error)
{
	struct recorder *recorder = context;
	const struct recorder_setup *setup = &recorder->setup;

	if (target_open(&recorder->part.target, setup->output_dir_fd, recorder->ledger.facts.path,
			identity_is_restricted(setup->owner), error) < 0)
		return -1;
	return target_check(&recorder->part.target, error);
}

static int choose_target(struct recorder *recorder, int ledger_dir_fd, struct error *error)
{
	const struct recorder_setup *setup = &recorder->setup;
	char *path = recorder->ledger.facts.path;

	if (setup->settings->output)
		text_format(path, PATH_MAX, "%s", setup->settings->output);
	else if (sequence_next_path(ledger_dir_fd, setup->state_dir, setup->name, path, error) < 0)
		return -1;

	if (identity_run(setup->owner, open_target_as_owner, recorder, error) < 0)
		return -1;

	text_format(path, PATH_MAX, "%s", recorder->part.target.path);
	progress_set_file(setup->progress, path);
	return 0;
}

static int write_record(struct recorder *recorder, struct error *error)
{
	const struct recorder_setup *setup = &recorder->setup;
	struct ledger_facts *facts = &recorder->ledger.facts;
	int dir_fd = ledger_open_directory(setup->state_dir, error);

	text_format(facts->name, sizeof(facts->name), "%s", setup->name);
	facts->tgids = setup->settings->tgids;
	facts->max_size = setup->settings->max_size;
	facts->min_free = setup->settings->min_free;
	facts->symbols = setup->settings->symbols;

	if (dir_fd < 0 || choose_target(recorder, dir_fd, error) < 0 ||
	    ledger_read_boot_id(facts->boot_id, error) < 0 ||
	    identity_copy(&facts->owner, setup->owner, error) < 0) {
		io_close(&dir_fd);
		return -1;
	}

	return ledger_create(&recorder->ledger, dir_fd, error);
}

static int create_file_as_owner(void *context, struct error *error)
{
	struct recorder *recorder = context;
	struct part *part = &recorder->part;
	struct allowance allowance;
	struct stat status;

	if (part_create(part, error) < 0)
		return -1;

	if (fstat(part->fd, &status) == 0 && (status.st_mode & S_IROTH))
		progress_warn(recorder->setup.progress,
			      "this file system lets everyone read the file, and the kernel "
			      "addresses in it; mount it with umask=077");

	allowance = space_allowance(part, recorder->setup.settings->min_free);
	*error = (struct error){ 0 };
	return allowance.bytes ? 0 : space_explain(part, &allowance, error);
}

static int create_file(struct recorder *recorder, struct error *error)
{
	const struct recorder_setup *setup = &recorder->setup;
	struct part *part = &recorder->part;

	part->header.trace_id = recorder->ledger.facts.trace_id;
	part->max_size = setup->settings->max_size;
	recorder->metadata.symbols = setup->settings->symbols;
	part->with_tgids = setup->settings->tgids;
	part->keeps_cache = setup->settings->poll_interval_us != 0;

	/* An adopted buffer may hold events that are no longer enabled. */
	if (description_fill(part, &recorder->source, setup->settings, error) < 0 ||
	    metadata_collect(&recorder->metadata,
			     setup->settings->all_formats || setup->settings->adopt, error) < 0 ||
	    progress_set_cpu_count(setup->progress, part->header.cpu_count, error) < 0 ||
	    identity_run(setup->owner, create_file_as_owner, recorder, error) < 0)
		return -1;

	progress_hold(setup->progress)->header_bytes = part->map.end;
	progress_release(setup->progress);
	return 0;
}

static void set_marker_fd(struct recorder *recorder, int fd)
{
	pthread_mutex_lock(&recorder->marker_lock);
	io_close(&recorder->marker_fd);
	recorder->marker_fd = fd;
	pthread_mutex_unlock(&recorder->marker_lock);
}

/* The drain and the writer inherit the priority. This thread's own slow work must not have it. */
static int open_flow_at_priority(struct recorder *recorder, struct error *error)
{
	int64_t priority = recorder->setup.settings->priority;
	struct error ignored;
	int result;

	if (priority && placement_set_priority(priority, error) < 0)
		return -1;

	result = recorder_open_flow(recorder, error);
	if (priority)
		placement_set_priority(0, &ignored);
	return result;
}

static int begin(struct recorder *recorder, struct error *error)
{
	const struct recorder_setup *setup = &recorder->setup;
	struct ledger_facts *facts = &recorder->ledger.facts;
	struct arrangement arrangement = {
		.source = &recorder->source,
		.settings = setup->settings,
		.privileged = !identity_is_restricted(setup->owner),
	};
	bool ready;

	facts->trace_id = new_trace_id();
	ready = placement_set_cpus(setup->settings, error) == 0 &&
		arrange_check(&arrangement, setup->tracefs, setup->name, facts->trace_id, error) ==
			0 &&
		write_record(recorder, error) == 0 && arrange_session(&arrangement, error) == 0;

	catalog_clear(&arrangement.catalog);
	if (!ready || create_file(recorder, error) < 0)
		return -1;

	facts->started = true;
	if (ledger_update(&recorder->ledger, true, error) < 0 ||
	    (!facts->latency && open_flow_at_priority(recorder, error) < 0))
		return -1;
	return setup->settings->extract ? 0 : source_set_tracing(&recorder->source, true, error);
}

/* Returns whether the end has been asked for. @polled[0] tells that, and the rest tell of names. */
static bool wait_and_learn_names(struct recorder *recorder, struct pollfd *polled, size_t count,
				 uint64_t deadline)
{
	int ready = poll(polled, count, timeout_until(deadline));

	if (ready > 0 && polled[0].revents)
		return true;

	/* The rings of CPUs that come later are read at checkpoints, and at each look. */
	for (size_t i = 1; i < count; i++)
		if (polled[i].revents & POLLERR)
			polled[i].fd = -1;

	if (recorder->source.tasks)
		tasks_collect(recorder->source.tasks);
	if (ready)
		sleep_ms(REST_MS);
	return false;
}

static int watch_until_end(struct recorder *recorder, struct error *error)
{
	const struct recorder_setup *setup = &recorder->setup;
	const struct rings *rings = recorder->source.tasks && !setup->settings->poll_interval_us ?
					    tasks_rings(recorder->source.tasks) :
					    NULL;
	size_t count = 1 + (rings ? rings->count : 0);
	struct pollfd *polled = calloc(count, sizeof(*polled));
	uint64_t now = monotonic_ms(), next_look = now + LOOK_INTERVAL_MS;
	uint64_t end =
		setup->settings->duration_ms ? now + setup->settings->duration_ms : UINT64_MAX;

	if (!polled)
		return error_no_memory(error);

	polled[0] = (struct pollfd){ progress_end_fd(setup->progress), POLLIN, 0 };
	for (size_t i = 1; i < count; i++)
		polled[i] = (struct pollfd){ rings->all[i - 1].data_fd, POLLIN, 0 };

	while (!wait_and_learn_names(recorder, polled, count, MIN(next_look, end))) {
		now = monotonic_ms();
		if (now >= end) {
			progress_end(setup->progress, END_DURATION, NULL);
		} else if (now >= next_look) {
			metadata_refresh(&recorder->metadata, false);
			next_look = monotonic_ms() + LOOK_INTERVAL_MS;
		}
	}

	free(polled);
	return 0;
}

bool recording_run(struct recorder *recorder)
{
	struct progress *progress = recorder->setup.progress;
	struct error error = { 0 };

	if (begin(recorder, &error) < 0) {
		progress_fail(progress, &error);
		recorder_close_flow(recorder);
		recorder_discard(recorder);
		return false;
	}

	set_marker_fd(recorder,
		      instance_open(recorder->source.buffers[0], "trace_marker", O_WRONLY));
	progress_set_state(progress, STATE_RECORDING);
	if (recorder->setup.settings->extract)
		progress_end(progress, END_STOPPED, NULL);
	if (watch_until_end(recorder, &error) < 0)
		progress_fail(progress, &error);

	set_marker_fd(recorder, -1);
	if (source_set_tracing(&recorder->source, false, &error) < 0) {
		progress_fail(progress, &error);
		progress_lose_count(progress);
	}

	progress_set_state(progress, STATE_FINISHING);
	if (recorder->ledger.facts.latency)
		recorder_take_latency(recorder);
	recorder_close_flow(recorder);
	return recorder_finish(recorder);
}
