/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Keeps a session's bookmark up to date in shared memory. Only the session's thread calls this. */
#ifndef FLYREC_RECORDER_CARRY_H
#define FLYREC_RECORDER_CARRY_H

#include "recorder/mode.h"

/* Opens or makes the directory, and loads any bookmark. Without one, recording still works. */
void carry_open(struct carry *carry, uint64_t trace_id, bool create);
void carry_close(struct carry *carry, uint64_t trace_id, bool remove);

/*
 * Stores the bookmark, with the status and the kernel's settings as they are now, and whatever else
 * is missing. A failure stays in the status as a warning, until a later call succeeds.
 */
int carry_store(const struct mode_setup *mode, struct error *error);

/* Where the last recorder stood in each of @ring_count rings, or NULL if it did not say. */
const struct ring_position *carry_positions(const struct carry *carry, uint32_t ring_count);

#endif
