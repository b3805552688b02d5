/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The steps of ADOPTING: what becomes of the instances and files that a dead daemon left. */
#ifndef FLYREC_RECORDER_RECOVERY_H
#define FLYREC_RECORDER_RECOVERY_H

#include "recorder/mode.h"

/* Takes the instances and stops tracing. Returns false if some are left for the next daemon. */
bool recovery_adopt_instances(const struct mode_setup *setup, const char *tracefs);

/* Completes or removes a dump, or the file that a rotation was making or completing. */
void recovery_finish_other(const struct mode_setup *setup);

/* Removes the empty file of a session that never recorded, and reports the failure. */
void recovery_discard_current(const struct mode_setup *setup);

/* Returns the streamed file, or NULL once the failure is reported. */
struct part *recovery_reopen_current(const struct mode_setup *setup);

/* Likewise, but a failure goes only to @error. */
struct part *recovery_reopen(const struct mode_setup *setup, struct error *error);

/* Whether the rings can continue the live @part. If not, warns that the rest is unknown. */
bool recovery_can_continue(const struct mode_setup *setup, const struct part *part);

#endif
