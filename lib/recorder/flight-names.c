/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A history outlasts the kernel's ring of task names, and the kernel keeps no mappings, so those
 * are kept as the pages are.
 */
#include "recorder/flight-private.h"

#define FEWEST_TO_PRUNE 4096

/* A dump that waits needs older names; and those of an earlier recorder have no time. */
static bool may_forget(const struct flight *flight)
{
	const struct recorder *recorder = flight->recorder;

	return !flight->waiting_dumps &&
	       monotonic_ms() > flight->began + recorder->settings->history_ms &&
	       names_count(recorder->capture.names) > MAX(2 * flight->names_kept, FEWEST_TO_PRUNE);
}

static void forget_dead_tasks(struct flight *flight)
{
	struct recorder *recorder = flight->recorder;
	uint64_t since = monotonic_ns() - recorder->settings->history_ms * 1000000;
	struct counts *pids = calloc(1, sizeof(*pids));

	if (!pids)
		return;

	if (window_count_old_pids(recorder->window, pids) == 0)
		capture_forget_dead_tasks(&recorder->capture, since, pids);
	flight->names_kept = names_count(recorder->capture.names);
	counts_clear(pids);
	free(pids);
}

void flight_tend_names(struct flight *flight)
{
	struct recorder *recorder = flight->recorder;

	if (recorder->capture.tasks)
		tasks_collect(recorder->capture.tasks);
	if (may_forget(flight))
		forget_dead_tasks(flight);
	resume_dir_store_names(recorder->store.dir_fd, recorder->capture.names);
}

void flight_store_mappings(struct flight *flight)
{
	struct recorder *recorder = flight->recorder;
	uint64_t edition = names_history_edition(recorder->capture.names);

	if (recorder->capture.mappings && edition != flight->history_edition &&
	    resume_dir_store_names(recorder->store.dir_fd, recorder->capture.names) == 0)
		flight->history_edition = edition;
}
