/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "recorder/resume-store.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/io.h"
#include "base/thread.h"
#include "trigger/policy.h"

#define COVERAGE_FILE "coverage"

void resume_store_open(struct recorder *recorder, bool create)
{
	CLEANUP(buffer_clear) struct buffer notes = { 0 };

	recorder->store.dir_fd = resume_dir_open(recorder->session_file.record.trace_id, create);
	if (!resume_dir_load_state(recorder->store.dir_fd, &recorder->resume))
		recorder->resume.trigger.due = TRIGGER_NEVER;
	if (lifecycle_state(recorder->lifecycle) == RECORDER_SETUP)
		return;

	resume_dir_load_text(recorder->store.dir_fd, COVERAGE_FILE, &notes);
	metadata_restore_notes(recorder->metadata, buffer_text(&notes));
}

void resume_store_close(struct recorder *recorder)
{
	io_close(&recorder->store.dir_fd);
	resume_state_clear(&recorder->resume);
	buffer_clear(&recorder->store.stored);
}

static int fail_to_write(struct error *error)
{
	return error_errno(error, "cannot write in " RESUME_DIR_PARENT);
}

/* Other threads use the descriptor, so it keeps its number. */
static int reopen(struct resume_store *store, uint64_t trace_id, struct error *error)
{
	CLEANUP(io_close) int fd = resume_dir_open(trace_id, true);

	if (fd < 0 && errno == ENOENT)
		return error_set(error, RESUME_DIR_PARENT " does not exist");
	if (fd < 0 && errno == EPERM)
		return error_set(error, "its directory in " RESUME_DIR_PARENT " is another user's");
	if (fd < 0)
		return fail_to_write(error);

	if (store->dir_fd < 0)
		store->dir_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	else if (dup3(fd, store->dir_fd, O_CLOEXEC) < 0)
		return fail_to_write(error);
	return store->dir_fd < 0 ? fail_to_write(error) : 0;
}

/* For a new session, and after someone has deleted its files or mounted over them. */
static int set_up_directory(struct recorder *recorder, struct error *error)
{
	struct resume_store *store = &recorder->store;

	if (reopen(store, recorder->session_file.record.trace_id, error) < 0)
		return -1;
	if (resume_dir_reserve(store->dir_fd, recorder->capture.rings.count,
			       recorder->capture.flight) < 0)
		return fail_to_write(error);

	buffer_clear(&store->stored);
	store->spec_is_stored = false;
	store->coverage_edition = 0;
	store->generation++;
	return 0;
}

static int store_coverage(struct resume_store *store, const struct metadata *metadata)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };
	uint64_t edition = metadata_notes_edition(metadata);

	if (edition == store->coverage_edition)
		return 0;

	metadata_save_notes(metadata, &text);
	if (resume_dir_store_text(store->dir_fd, COVERAGE_FILE, &text) < 0)
		return -1;
	store->coverage_edition = edition;
	return 0;
}

static int store_state(struct recorder *recorder, struct error *error)
{
	struct resume_store *store = &recorder->store;
	struct resume_state *state = &recorder->resume;

	if (!resume_dir_is_in_place(store->dir_fd, recorder->session_file.record.trace_id) &&
	    set_up_directory(recorder, error) < 0)
		return -1;

	state->status = progress_get(recorder->progress);
	if (!state->status.started_at)
		state->status.started_at =
			state->status.resumed_from ? state->status.resumed_from : monotonic_ms();
	if (recorder->monitor)
		state->fingerprint = monitor_fingerprint(recorder->monitor);
	state->gap_is_told = output_has_told_gap(recorder->output);

	if (store_coverage(store, recorder->metadata) < 0 ||
	    resume_dir_store_state(store->dir_fd, state, &store->stored) < 0)
		return fail_to_write(error);
	return 0;
}

/* Returns 1, and sets @error, if all is stored but the next dump may not be. */
static int store_all(struct recorder *recorder, struct error *error)
{
	struct resume_store *store = &recorder->store;
	int result;

	/* A stale resume state would mislead the next daemon. */
	if (store_state(recorder, error) < 0) {
		resume_dir_forget_state(store->dir_fd);
		return -1;
	}

	if (store->spec && !(store->spec_is_stored && resume_dir_has_spec(store->dir_fd))) {
		store->spec_is_stored = resume_dir_store_spec(store->dir_fd, store->spec) == 0;
		if (!store->spec_is_stored)
			return fail_to_write(error);
	}

	result = recorder->window ? window_share(recorder->window, store->dir_fd) : 0;
	if (result)
		error_errno(error, "cannot %s in " RESUME_DIR_PARENT,
			    result < 0 ? "keep its window" : "reserve room for its window");
	return result;
}

/* @fault says why the session is not stored, or is "". A new fault is also logged. */
static void show_result(struct progress *progress, bool can_resume, const char *fault)
{
	struct notice notice = { .kind = NOTICE_WARNING };
	struct status *status = progress_lock(progress);
	bool is_new = *fault && strcmp(status->storing_fault, fault) != 0;

	status->can_resume = can_resume;
	text_format(status->storing_fault, sizeof(status->storing_fault), "%s", fault);
	progress_unlock(progress);

	text_format(notice.text, sizeof(notice.text), "%s", fault);
	if (is_new)
		progress_post(progress, &notice);
}

int resume_store_update(struct recorder *recorder, struct error *error)
{
	const struct resume_store *store = &recorder->store;
	struct error cause, warning = { 0 };
	int result;

	/* In stream mode, a private daemon's session is never resumed, and stores nothing. */
	if (store->dir_fd < 0 && !store->spec && !recorder->window)
		return 0;

	result = store_all(recorder, &cause);
	if (result < 0 && store->spec)
		error_set(
			&warning,
			"the session cannot be changed, and would not outlast a restart or a crash of flyrecd: %s",
			cause.message);
	else if (result)
		error_set(&warning, "a crash of flyrecd could lose part of the recording: %s",
			  cause.message);
	show_result(recorder->progress, store->spec && result >= 0, warning.message);
	if (result >= 0)
		return 0;

	*error = cause;
	return -1;
}

const struct ring_position *resume_store_positions(const struct recorder *recorder)
{
	const struct resume_state *state = &recorder->resume;

	return state->handed_over && state->ring_count == recorder->capture.rings.count ?
		       state->rings :
		       NULL;
}
