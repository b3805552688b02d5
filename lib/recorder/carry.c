/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "recorder/carry.h"

#include "base/io.h"
#include "base/thread.h"
#include "recorder/trigger-policy.h"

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

int carry_store(const struct mode_setup *mode, struct error *error)
{
	struct carry *carry = mode->carry;
	struct bookmark *bookmark = &carry->bookmark;
	int result = 0;

	if (carry->dir_fd < 0)
		return error_set(error, "it has no directory in /dev/shm");

	progress_get(mode->progress, &bookmark->status);
	if (!bookmark->status.started_at)
		bookmark->status.started_at = bookmark->status.resumed_from ?
						      bookmark->status.resumed_from :
						      monotonic_ms();
	if (mode->monitor)
		bookmark->fingerprint = monitor_fingerprint(mode->monitor);
	bookmark->gap_is_told = series_has_told_gap(mode->series);

	if (carryover_store_bookmark(carry->dir_fd, bookmark, &carry->stored) < 0)
		result = error_errno(error, "cannot write in /dev/shm");
	else if (mode->window && !window_is_shared(mode->window))
		result = error_set(error, "/dev/shm has no room for its window");

	progress_set_can_go_on(mode->progress, carry->has_plan && result == 0);
	return result;
}

const struct ring_position *carry_positions(const struct carry *carry, uint32_t ring_count)
{
	const struct bookmark *bookmark = &carry->bookmark;

	return bookmark->handed_over && bookmark->ring_count == ring_count ? bookmark->rings : NULL;
}
