/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "notify/index-sweep.h"

#include "core/job.h"
#include "state/file-index.h"

#define FILES_PER_SWEEP 64

static void sweep(void *context)
{
	const struct daemon *daemon = context;

	file_index_sweep(daemon->state_dir);
}

static void conclude(void *context)
{
	struct daemon *daemon = context;

	daemon->sweeping = false;
}

void index_sweep_notice_file(struct daemon *daemon)
{
	struct error ignored;

	if (daemon->file_count++ % FILES_PER_SWEEP == 0 && !daemon->sweeping)
		daemon->sweeping = job_start(daemon, sweep, conclude, daemon, &ignored) == 0;
}
