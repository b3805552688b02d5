/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Keeps one wanted file up to date from a job, so that the event loop never waits for the disk. */
#ifndef FLYREC_SESSIONS_WANTED_STORE_H
#define FLYREC_SESSIONS_WANTED_STORE_H

#include "sessions/runtime.h"
#include "state/wanted-file.h"

struct wanted_store;

/* It borrows @name. @on_idle is called whenever all is written, and may free the store. */
struct wanted_store *wanted_store_new(struct runtime *runtime, const char *name,
				      void (*on_idle)(void *), void *context);
void wanted_store_free(struct wanted_store *store);

/* NULL removes the file. @record is read when the job before has ended, and must last until then.
 */
void wanted_store_write(struct wanted_store *store, const struct wanted_record *record);
bool wanted_store_is_busy(const struct wanted_store *store);

#endif
