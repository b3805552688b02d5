/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a recorder lends to its modes and helpers. All of it outlives them. */
#ifndef FLYREC_RECORDER_MODE_H
#define FLYREC_RECORDER_MODE_H

#include "capture/monitor.h"
#include "output/output.h"
#include "state/carryover.h"
#include "stream/sender.h"

#include <stdatomic.h>

#define CARRIED_COVERAGE "coverage"

/* See carry.h. */
struct carry {
	int dir_fd;			 /* or -1 */
	const struct session_plan *plan; /* NULL until it is in force, and if nobody is to go on */
	bool plan_is_stored;
	uint64_t coverage_edition; /* that is stored, or 0 */
	atomic_uint generation;	   /* goes up when the files have to be stored again */
	struct bookmark bookmark;
	struct buffer stored;
};

struct mode_setup {
	const char *name;
	const struct settings *settings;
	const struct credentials *owner;
	struct progress *progress;
	struct session_file *session_file;
	struct source *source;
	struct metadata *metadata;
	struct output *output;
	struct account *account;
	struct carry *carry;
	struct monitor *monitor; /* NULL for `extract` and in a recovery */
	struct window *window;	 /* NULL unless in flight mode */
	struct sender *sender;	 /* NULL unless the files are sent */
};

#endif
