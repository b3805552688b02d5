/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Which firings of a session's triggers count, and when to act on them. Times are the caller's. */
#ifndef FLYREC_RECORDER_TRIGGER_POLICY_H
#define FLYREC_RECORDER_TRIGGER_POLICY_H

#include "state/carryover.h"

#define TRIGGER_NEVER UINT64_MAX

/* Only trigger-policy.c touches the fields. */
struct trigger_policy {
	const struct settings *settings;
	struct trigger_timing timing;
};

void trigger_policy_init(struct trigger_policy *policy, const struct settings *settings);

/* For a session that goes on under another recorder. */
struct trigger_timing trigger_policy_save(const struct trigger_policy *policy);
void trigger_policy_restore(struct trigger_policy *policy, const struct trigger_timing *timing);

/* Counts a new --trigger-delay and --trigger-interval from the last firing. */
void trigger_timing_change(struct trigger_timing *timing, const struct settings *before,
			   const struct settings *after);

/* False during --trigger-delay and --trigger-interval, and for good after a start or a stop. */
bool trigger_policy_accepts(const struct trigger_policy *policy, uint64_t time);

/* For a firing that is accepted. Returns whether its action is delayed. */
bool trigger_policy_fire(struct trigger_policy *policy, enum trigger_kind kind,
			 const struct firing *firing, uint64_t time);

/* When the next action is due, or TRIGGER_NEVER. */
uint64_t trigger_policy_deadline(const struct trigger_policy *policy);

/* Returns the action that is due at @now, once, and describes its file; or else ACTION_UNCHOSEN. */
enum trigger_action trigger_policy_take_action(struct trigger_policy *policy, uint64_t now,
					       struct file_order *order);

/* The trigger that has fired and has no file of its own yet. Its text may be "". */
const struct firing *trigger_policy_pending(const struct trigger_policy *policy);

#endif
