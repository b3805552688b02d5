/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "recorder/dry-run.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/io.h"
#include "base/mistakes.h"
#include "base/scheduling.h"
#include "base/thread.h"
#include "base/worker.h"
#include "recorder/stand-in.h"
#include "trigger/triggers.h"
#include "options/options.h"

/* Dry runs share these names under a lock, so their leftovers are found without a session file. */
#define SCRATCH_SESSION "+check"
#define SCRATCH_TRACE_ID 0
#define SCRATCH_GROUP PROBE_GROUP_PREFIX "0000000000000000"

#define LOCK_TIMEOUT_MS 60000

struct dry_run {
	const struct strlist *options;
	enum dry_run_purpose purpose;
	const char *tracefs;
};

/* Returns the descriptor that holds the lock, or -1. */
static int lock_scratch_names(const struct tracing *tracing, uint64_t timeout_ms)
{
	uint64_t deadline = monotonic_ms() + timeout_ms;
	int fd = -1;

	if (faccessat(tracing->fd, "instances", W_OK, 0) == 0)
		fd = openat(tracing->fd, "instances", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	while (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) < 0) {
		if (errno == EWOULDBLOCK && monotonic_ms() < deadline)
			sleep_ms(20);
		else
			io_close(&fd);
	}
	return fd;
}

/* A line begins with "KIND:SYSTEM/NAME". Probes on other events come later, and must go first. */
static void remove_scratch_events(const struct tracing *tracing)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };
	CLEANUP(strlist_clear) struct strlist lines = { 0 };

	if (tracing_read(tracing, "dynamic_events", &text, IGNORE_ERROR) < 0 ||
	    strlist_add_split(&lines, buffer_text(&text), "\n") < 0)
		return;

	for (size_t i = lines.count; i--;) {
		const char *event = strchrnul(lines.items[i], ':');

		if (text_starts_with(event, ":" SCRATCH_GROUP "/") ||
		    text_starts_with(event, ":" SYNTHETIC_SYSTEM "/" SCRATCH_GROUP) ||
		    text_starts_with(event, ":" SYNTHETIC_SYSTEM "/" STAND_IN_PREFIX))
			tracing_write(
				tracing, "dynamic_events",
				text_printf("-%.*s\n", (int)strcspn(event, " \t"), event).text,
				true);
	}
}

static void remove_leftovers(const struct tracing *tracing)
{
	CLEANUP(strlist_clear) struct strlist names = { 0 };

	io_list_directory(tracing->fd, "instances", &names);
	for (size_t i = 0; i < names.count; i++)
		if (text_starts_with(names.items[i], INSTANCE_PREFIX SCRATCH_SESSION))
			unlinkat(tracing->fd, text_printf("instances/%s", names.items[i]).text,
				 AT_REMOVEDIR);
	remove_scratch_events(tracing);
}

void dry_run_clean_up(const char *tracefs)
{
	CLEANUP(tracing_close) struct tracing tracing = { .fd = -1 };
	CLEANUP(io_close) int lock_fd = -1;

	if (tracing_open(&tracing, tracefs, IGNORE_ERROR) == 0)
		lock_fd = lock_scratch_names(&tracing, 0);
	if (lock_fd >= 0)
		remove_leftovers(&tracing);
}

/* Some options are global, so none is set. The top level lists those of every tracer. */
static void check_options(const struct buffer_settings *buffer, const struct tracing *tracing,
			  struct mistakes *mistakes)
{
	for (size_t i = 0; i < buffer->options.count; i++) {
		const char *option = buffer->options.items[i];
		const char *negated = text_starts_with(option, "no") ? option + 2 : option;

		if (!tracing_has(tracing, text_printf("options/%s", option).text) &&
		    !tracing_has(tracing, text_printf("options/%s", negated).text))
			mistakes_add(mistakes,
				     "no such option '%s'; `flyrec list options` shows them",
				     option);
	}
}

/* Checks what the stand-in leaves out. */
static int check_shared(const struct settings *settings, enum dry_run_purpose purpose,
			const struct tracing *tracing, struct error *error)
{
	struct mistakes mistakes = { 0 };

	for (size_t i = 0; i < settings->buffer_count; i++)
		check_options(&settings->buffers[i], tracing, &mistakes);

	if (purpose == DRY_RUN_START && settings->adopt &&
	    strcmp(settings->adopt, ADOPT_TOP) != 0 &&
	    !tracing_has(tracing, text_printf("instances/%s", settings->adopt).text))
		mistakes_add(&mistakes, "adopt: there is no tracefs instance %s", settings->adopt);

	mistakes_note(&mistakes, scheduling_set_cpus(settings->recorder_cpus, false, error), error);
	return mistakes_report(&mistakes, error);
}

static int store_nothing(UNUSED void *context, UNUSED struct error *error)
{
	return 0;
}

static int set_up(const struct dry_run *run, const struct settings *settings,
		  struct capture *capture, struct error *error)
{
	CLEANUP(setup_clear) struct setup setup = { .name = SCRATCH_SESSION,
				     .capture = capture,
				     .settings = settings,
				     .privileged = true,
				     .dry_run = true };
	struct triggers *triggers;

	if (setup_check(&setup, run->tracefs, SCRATCH_TRACE_ID, error) < 0)
		return -1;

	/* A running session keeps its probes, even if their program or module has gone. */
	if (setup_obtain_buffers(&setup, error) < 0)
		return run->purpose == DRY_RUN_CHANGE ? 0 : -1;
	if (setup_configure_buffers(&setup, error) < 0)
		return -1;

	triggers = triggers_open(&setup, NULL, error);
	if (!triggers)
		return -1;
	triggers_close(triggers);
	return 0;
}

static int set_up_and_remove(const struct dry_run *run, const struct settings *settings,
			     struct error *error)
{
	struct holdings holdings = { .undo.store = store_nothing };
	struct progress *progress = progress_new(STATE_STARTING, NULL, NULL, error);
	struct capture capture;
	int result;

	if (!progress)
		return -1;

	capture_init(&capture, &holdings, NULL, false, progress);
	result = set_up(run, settings, &capture, error);
	capture_remove(&capture, IGNORE_ERROR);
	undo_clear(&holdings.undo);
	progress_free(progress);
	return result;
}

static int try_options(void *context, struct error *error)
{
	const struct dry_run *run = context;
	CLEANUP(tracing_close) struct tracing tracing = { .fd = -1 };
	CLEANUP(settings_clear) struct settings settings;
	CLEANUP(io_close) int lock_fd = -1;

	settings_init(&settings);
	if (options_apply(&settings, run->options, error) < 0)
		return -1;
	if (run->purpose == DRY_RUN_CHANGE && !settings.trigger_count &&
	    !options_last(run->options, "filter"))
		return 0;

	if (tracing_open(&tracing, run->tracefs, IGNORE_ERROR) == 0)
		lock_fd = lock_scratch_names(&tracing, LOCK_TIMEOUT_MS);
	if (lock_fd < 0)
		return 0;

	remove_leftovers(&tracing);
	if ((run->purpose != DRY_RUN_CHANGE &&
	     check_shared(&settings, run->purpose, &tracing, error) < 0) ||
	    stand_in_make(&settings, error) < 0 ||
	    (run->purpose != DRY_RUN_START && stand_in_drop_tasks(&settings, error) < 0))
		return -1;
	if (run->purpose == DRY_RUN_CHANGE)
		stand_in_drop_fixed(&settings);
	return set_up_and_remove(run, &settings, error);
}

/* A dry run has a thread of its own, which --recorder-cpus can move. */
int dry_run(const struct strlist *options, enum dry_run_purpose purpose, const char *tracefs,
	    struct error *error)
{
	struct dry_run run = { options, purpose, tracefs };
	struct error cause;

	if (worker_call_once("flyrec-dry-run", try_options, &run, &cause) == 0)
		return 0;

	*error = cause;
	stand_in_restore_text(error->message);
	return -1;
}
