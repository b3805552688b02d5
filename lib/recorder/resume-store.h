/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Keeps a session's resume state up to date in shared memory. For the session's thread only. */
#ifndef FLYREC_RECORDER_RESUME_STORE_H
#define FLYREC_RECORDER_RESUME_STORE_H

#include "recorder/fields-private.h"

/* Opens or makes the directory, and loads what is there. Recording works without the directory. */
void resume_store_open(struct recorder *recorder, bool create);
void resume_store_close(struct recorder *recorder);

/*
 * Stores the resume state, with the status and the kernel's settings as they are now, and any file
 * that is missing. A failure stays in the status as a warning, until a later call succeeds.
 */
int resume_store_update(struct recorder *recorder, struct error *error);

/* Where the last recorder stood in each ring, or NULL if it did not say. */
const struct ring_position *resume_store_positions(const struct recorder *recorder);

#endif
