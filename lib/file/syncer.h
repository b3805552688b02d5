/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Syncs a partial file beside its writer, which goes on writing meanwhile. From a request until it
 * is idle again, the syncer has the part's header and the streams' stats and synced sizes.
 */
#ifndef FLYREC_FILE_SYNCER_H
#define FLYREC_FILE_SYNCER_H

#include "file/part.h"

struct syncer;

/* Its thread has the identity of the one that starts it. It calls @before_header at a checkpoint.
 */
struct syncer *syncer_start(struct part *part, struct progress *progress,
			    void (*before_header)(void *context, uint64_t time), void *context,
			    struct error *error);
void syncer_stop(struct syncer *syncer);

bool syncer_is_idle(struct syncer *syncer);

/* For an idle syncer: syncs the pages written so far, and with a @checkpoint_time the header. */
void syncer_request(struct syncer *syncer, uint64_t checkpoint_time);

/* Waits until it is idle. Fails once if a request has, with the streams cut back to what lasts. */
int syncer_await(struct syncer *syncer, struct error *error);

#endif
