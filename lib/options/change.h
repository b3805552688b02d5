/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Which options can change while a session records, and how `set` merges them in. */
#ifndef FLYREC_OPTIONS_CHANGE_H
#define FLYREC_OPTIONS_CHANGE_H

#include "options/settings.h"

/* In `set`, this value empties the list of --pid, --cgroup, --unit or --trigger. */
#define CHANGE_TO_NONE "none"

/* Fails unless a session can go from @before to @after without starting again. */
int change_check(const struct strlist *before, const struct settings *running,
		 const struct strlist *after, const struct settings *changed, struct error *error);

/*
 * Gives the options that result from `set`. Its events come after the main buffer's, and its pids,
 * cgroups, units and triggers replace the earlier ones.
 */
int change_merge(const struct strlist *before, const struct settings *running,
		 const struct strlist *change, struct strlist *after, struct error *error);

#endif
