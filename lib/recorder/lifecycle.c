/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "recorder/lifecycle.h"

#include <stdatomic.h>

#define TO(state) (1U << RECORDER_##state)

struct lifecycle {
	_Atomic(enum recorder_state) state;
	enum recorder_outcome outcome;
	bool recovering;
	struct session_file *session_file;
	struct progress *progress;
	lifecycle_enter_fn *enter;
	void *context;
};

static const struct {
	const char *name;
	unsigned int moves;
	enum session_state shown;
} states[RECORDER_STATES] = {
	[RECORDER_SETUP] = { "SETUP", TO(ARMED) | TO(RUNNING) | TO(PAUSED) | TO(CLEANUP),
			     STATE_STARTING },
	[RECORDER_ADOPTING] = { "ADOPTING", TO(DRAINING) | TO(CLEANUP), STATE_RECOVERING },
	[RECORDER_RESUMING] = { "RESUMING", TO(ARMED) | TO(RUNNING) | TO(PAUSED) | TO(DETACHING),
				STATE_STARTING },
	[RECORDER_ARMED] = { "ARMED", TO(RUNNING) | TO(DETACHING) | TO(DRAINING), STATE_WAITING },
	[RECORDER_RUNNING] = { "RUNNING", TO(PAUSED) | TO(DETACHING) | TO(DRAINING),
			       STATE_RECORDING },
	[RECORDER_PAUSED] = { "PAUSED", TO(RUNNING) | TO(DETACHING) | TO(DRAINING), STATE_PAUSED },
	[RECORDER_DETACHING] = { "DETACHING", TO(DRAINING) | TO(DONE), STATE_RECORDING },
	[RECORDER_DRAINING] = { "DRAINING", TO(FINISHING), STATE_FINISHING },
	[RECORDER_FINISHING] = { "FINISHING", TO(CLEANUP), STATE_FINISHING },
	[RECORDER_CLEANUP] = { "CLEANUP", TO(DONE), STATE_COMPLETE },
	[RECORDER_DONE] = { "DONE", 0, STATE_COMPLETE },
};

struct lifecycle *lifecycle_new(enum recorder_state first, struct session_file *session_file,
				struct progress *progress, lifecycle_enter_fn *enter, void *context,
				struct error *error)
{
	struct lifecycle *lifecycle = alloc_zeroed(sizeof(*lifecycle), error);

	if (!lifecycle)
		return NULL;

	lifecycle->recovering = first == RECORDER_ADOPTING;
	atomic_init(&lifecycle->state, first);
	lifecycle->session_file = session_file;
	lifecycle->progress = progress;
	lifecycle->enter = enter;
	lifecycle->context = context;
	return lifecycle;
}

void lifecycle_free(struct lifecycle *lifecycle)
{
	free(lifecycle);
}

enum recorder_state lifecycle_state(const struct lifecycle *lifecycle)
{
	return lifecycle->state;
}

void lifecycle_set_outcome(struct lifecycle *lifecycle, enum recorder_outcome outcome)
{
	lifecycle->outcome = outcome;
}

/* A recovery shows as "recovering" until its result, and a session that is left shows as it did. */
static void show(const struct lifecycle *lifecycle, enum recorder_state from,
		 enum recorder_state to)
{
	bool failed = lifecycle->outcome == OUTCOME_FAILED;

	if (to == RECORDER_DONE && from == RECORDER_DETACHING) {
		progress_lock(lifecycle->progress)->released = true;
		progress_unlock_and_notify(lifecycle->progress);
	} else if (to == RECORDER_DONE) {
		progress_set_state(lifecycle->progress, failed ? STATE_FAILED : STATE_COMPLETE,
				   true);
	} else if (!lifecycle->recovering && to != RECORDER_DETACHING &&
		   (to != RECORDER_CLEANUP || lifecycle->outcome == OUTCOME_SETTLED)) {
		progress_set_state(lifecycle->progress, states[to].shown, false);
	}
}

int lifecycle_move(struct lifecycle *lifecycle, enum recorder_state to, struct error *error)
{
	enum recorder_state from = lifecycle->state;

	if (!(states[from].moves & 1U << to))
		return error_set(error, "a recorder cannot go from %s to %s", states[from].name,
				 states[to].name);

	/* From here on the file may hold events, so a recovery must keep it. */
	if (from == RECORDER_SETUP && to != RECORDER_CLEANUP) {
		lifecycle->session_file->record.started = true;
		if (session_file_update(lifecycle->session_file, false, error) < 0)
			return -1;
	}

	if (lifecycle->enter(lifecycle->context, from, to, error) < 0)
		return -1;

	lifecycle->state = to;
	show(lifecycle, from, to);
	return 0;
}
