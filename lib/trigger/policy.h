/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Which firings of a session's triggers count, and when to act on them. Times are the caller's. */
#ifndef FLYREC_TRIGGER_POLICY_H
#define FLYREC_TRIGGER_POLICY_H

#include "options/settings.h"
#include "status/status.h"

#define TRIGGER_NEVER UINT64_MAX

struct trigger_timing {
	struct firing fired;  /* the trigger that has no file of its own yet; its text may be "" */
	uint64_t due;	      /* when its action is, or TRIGGER_NEVER */
	uint64_t quiet_until; /* the end of --trigger-interval */
};

/* Counts a new --trigger-delay and --trigger-interval from the last firing. */
void trigger_timing_change(struct trigger_timing *timing, const struct settings *before,
			   const struct settings *after);

/* False during --trigger-delay and --trigger-interval, and for good after a start or a stop. */
bool trigger_timing_accepts(const struct trigger_timing *timing, uint64_t time);

/* Whether a program's firing must end its delay now, so that the firing with @text counts too. */
bool trigger_timing_gives_way(const struct trigger_timing *timing, const char *text, uint64_t time);

/*
 * For a firing that is accepted. Returns whether its action is delayed. A program's firing starts
 * no interval here, since app-inbox.h keeps one for each user.
 */
bool trigger_timing_fire(struct trigger_timing *timing, const struct settings *settings,
			 enum trigger_kind kind, const struct firing *firing, uint64_t time);

/* Returns the action that is due at @now, once, and describes its file; or else ACTION_UNCHOSEN. */
enum trigger_action trigger_timing_take_action(struct trigger_timing *timing,
					       const struct settings *settings, uint64_t now,
					       struct file_order *order);

#endif
