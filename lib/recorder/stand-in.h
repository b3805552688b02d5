/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Turns a session's settings into those of its dry run, which must touch nothing that is shared. */
#ifndef FLYREC_RECORDER_STAND_IN_H
#define FLYREC_RECORDER_STAND_IN_H

#include "options/settings.h"

/* A prefix for synthetic events, whose names are global and may be in use by a session. */
#define STAND_IN_PREFIX PROBE_GROUP_PREFIX "0_"

/* Leaves small private buffers, with no tracer, no -O, and kernel triggers that never fire. */
int stand_in_make(struct settings *settings, struct error *error);

/* Also leaves out the processes, cgroups and units. */
int stand_in_drop_tasks(struct settings *settings, struct error *error);

/* Also leaves out the CPUs and the functions. */
void stand_in_drop_fixed(struct settings *settings);

/* Takes what stand_in_make() has added out of a @message. */
void stand_in_restore_text(char *message);

#endif
