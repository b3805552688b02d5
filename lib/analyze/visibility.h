/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * What a trace can vouch for at each moment: from its holes, from its stated scope, and from what
 * its events show of a scope that it does not state. It follows one cursor, which has a lead-in.
 */
#ifndef FLYREC_ANALYZE_VISIBILITY_H
#define FLYREC_ANALYZE_VISIBILITY_H

#include "analyze/known-events.h"
#include "format/meter.h"

/* What holds now. In a hole, it has neither switches nor requests. */
struct sight {
	uint64_t since;	      /* nothing has been missed from then on */
	uint64_t blind_until; /* the end of the last hole; the scope may have changed since */
	uint64_t holds_until; /* unless a hole comes */
	bool has_switches;    /* on the CPUs that are recorded */
	bool has_all_cpus;    /* and so a wait that is seen has no unseen end */
	bool has_all_tasks;
	bool has_wakings;
	bool has_wakeups; /* of either kind */
	bool has_requests;
	bool has_every_completion;
	bool hides_recorder; /* but for its switches with other tasks */
	bool follows_cgroup;
};

/* Limits that the file does not state. */
struct hidden_limits {
	bool is_scope_stated;
	bool of_tasks;
	bool of_cpus;
	uint64_t missing_switches; /* places where a switch is missing, and no limit explains it */
};

struct visibility;

/* This reads the set once if it has to infer anything. */
struct visibility *visibility_new(const struct trace_set *set, const struct meter *meter,
				  struct error *error);
void visibility_free(struct visibility *visibility);

/* True of nearly every item, and visibility_breaks() can then be left out. */
static inline bool sight_holds_for(const struct sight *sight, const struct item *item)
{
	return (item->kind == ITEM_EVENT || item->kind == ITEM_LEAD_IN) &&
	       item->time < sight->holds_until;
}

/*
 * Takes every item. Returns true, and the time, if what was known before it ends there. Then the
 * sight is still the old one, and the caller gives the item again.
 */
bool visibility_breaks(struct visibility *visibility, const struct item *item, uint64_t *time);

/* For the same item. Returns false for a hole, and for an event that says nothing to go by. */
bool visibility_read(const struct visibility *visibility, const struct item *item,
		     struct known_event *known);

const struct sight *visibility_sight(const struct visibility *visibility);
/* Whether all of the task's switches and wakeups are recorded now. */
bool visibility_has_task(const struct visibility *visibility, int32_t pid);

struct hidden_limits visibility_hidden_limits(const struct visibility *visibility);

#endif
