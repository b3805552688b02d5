/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "recorder/carry.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/io.h"
#include "base/thread.h"
#include "trigger/policy.h"

void carry_open(struct carry *carry, uint64_t trace_id, bool create)
{
	carry->dir_fd = carryover_open(trace_id, create);
	if (!carryover_load_bookmark(carry->dir_fd, &carry->bookmark))
		carry->bookmark.trigger.due = TRIGGER_NEVER;
}

void carry_close(struct carry *carry, uint64_t trace_id, bool remove)
{
	if (remove)
		carryover_remove(carry->dir_fd, trace_id);
	io_close(&carry->dir_fd);
	bookmark_clear(&carry->bookmark);
	buffer_clear(&carry->stored);
}

static int fail_to_write(struct error *error)
{
	return error_errno(error, "cannot write in " CARRYOVER_PARENT);
}

/* Other threads use the descriptor, so it keeps its number. */
static int reopen(struct carry *carry, uint64_t trace_id, struct error *error)
{
	CLEANUP(io_close) int fd = carryover_open(trace_id, true);

	if (fd < 0 && errno == ENOENT)
		return error_set(error, CARRYOVER_PARENT " does not exist");
	if (fd < 0 && errno == EPERM)
		return error_set(error, "its directory in " CARRYOVER_PARENT " is another user's");
	if (fd < 0)
		return fail_to_write(error);

	if (carry->dir_fd < 0)
		carry->dir_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	else if (dup3(fd, carry->dir_fd, O_CLOEXEC) < 0)
		return fail_to_write(error);
	return carry->dir_fd < 0 ? fail_to_write(error) : 0;
}

/* For a new session, and after someone has deleted its files or mounted over them. */
static int set_up_directory(const struct mode_setup *mode, struct error *error)
{
	struct carry *carry = mode->carry;

	if (reopen(carry, mode->session_file->record.trace_id, error) < 0)
		return -1;
	if (carryover_reserve(carry->dir_fd, mode->source->rings.count, mode->source->flight) < 0)
		return fail_to_write(error);

	buffer_clear(&carry->stored);
	carry->plan_is_stored = false;
	carry->coverage_edition = 0;
	carry->generation++;
	return 0;
}

static int store_coverage(struct carry *carry, const struct metadata *metadata)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };
	uint64_t edition = metadata_notes_edition(metadata);

	if (edition == carry->coverage_edition)
		return 0;

	metadata_save_notes(metadata, &text);
	if (carryover_store_text(carry->dir_fd, CARRIED_COVERAGE, &text) < 0)
		return -1;
	carry->coverage_edition = edition;
	return 0;
}

static int store_bookmark(const struct mode_setup *mode, struct error *error)
{
	struct carry *carry = mode->carry;
	struct bookmark *bookmark = &carry->bookmark;

	if (!carryover_is_in_place(carry->dir_fd, mode->session_file->record.trace_id) &&
	    set_up_directory(mode, error) < 0)
		return -1;

	progress_get(mode->progress, &bookmark->status);
	if (!bookmark->status.started_at)
		bookmark->status.started_at = bookmark->status.resumed_from ?
						      bookmark->status.resumed_from :
						      monotonic_ms();
	if (mode->monitor)
		bookmark->fingerprint = monitor_fingerprint(mode->monitor);
	bookmark->gap_is_told = output_has_told_gap(mode->output);

	if (store_coverage(carry, mode->metadata) < 0 ||
	    carryover_store_bookmark(carry->dir_fd, bookmark, &carry->stored) < 0)
		return fail_to_write(error);
	return 0;
}

/* Returns 1, and sets @error, if all is stored but the next dump may not be. */
static int store_all(const struct mode_setup *mode, struct error *error)
{
	struct carry *carry = mode->carry;
	int result;

	/* A stale bookmark would mislead the next daemon. */
	if (store_bookmark(mode, error) < 0) {
		carryover_forget_bookmark(carry->dir_fd);
		return -1;
	}

	if (carry->plan && !(carry->plan_is_stored && carryover_has_plan(carry->dir_fd))) {
		carry->plan_is_stored = carryover_store_plan(carry->dir_fd, carry->plan) == 0;
		if (!carry->plan_is_stored)
			return fail_to_write(error);
	}

	result = mode->window ? window_share(mode->window, carry->dir_fd) : 0;
	if (result)
		error_errno(error, "cannot %s in " CARRYOVER_PARENT,
			    result < 0 ? "keep its window" : "reserve room for its window");
	return result;
}

/* @fault says why the session is not stored, or is "". A new fault is also logged. */
static void show_result(struct progress *progress, bool can_go_on, const char *fault)
{
	struct notice notice = { .kind = NOTICE_WARNING };
	struct status *status = progress_lock(progress);
	bool is_new = *fault && strcmp(status->storing_fault, fault) != 0;

	status->can_go_on = can_go_on;
	text_format(status->storing_fault, sizeof(status->storing_fault), "%s", fault);
	progress_unlock(progress);

	text_format(notice.text, sizeof(notice.text), "%s", fault);
	if (is_new)
		progress_post(progress, &notice);
}

int carry_store(const struct mode_setup *mode, struct error *error)
{
	const struct carry *carry = mode->carry;
	struct error cause, warning = { 0 };
	int result;

	/* A private daemon's stream has no successor, and nothing to save. */
	if (carry->dir_fd < 0 && !carry->plan && !mode->window)
		return 0;

	result = store_all(mode, &cause);
	if (result < 0 && carry->plan)
		error_set(
			&warning,
			"the session cannot be changed, and would not outlast a restart or a crash of flyrecd: %s",
			cause.message);
	else if (result)
		error_set(&warning, "a crash of flyrecd could lose part of the recording: %s",
			  cause.message);
	show_result(mode->progress, carry->plan && result >= 0, warning.message);
	if (result >= 0)
		return 0;

	*error = cause;
	return -1;
}

const struct ring_position *carry_positions(const struct carry *carry, uint32_t ring_count)
{
	const struct bookmark *bookmark = &carry->bookmark;

	return bookmark->handed_over && bookmark->ring_count == ring_count ? bookmark->rings : NULL;
}
