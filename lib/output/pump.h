/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Feeds a sink from the queue, in a thread of its own. */
#ifndef FLYREC_OUTPUT_PUMP_H
#define FLYREC_OUTPUT_PUMP_H

#include "capture/queue.h"
#include "output/sink.h"

struct pump_setup {
	struct queue *queue;
	struct sink *sink;
	struct metadata *metadata;
	struct progress *progress;
	const struct credentials *owner;
	bool urgent; /* the thread goes ahead of ordinary tasks, if it may */
};

struct pump;

/*
 * When the sink fails or is full, the pump asks for the session's end. It keeps emptying the
 * queue, so that the drain never waits for it.
 */
struct pump *pump_start(const struct pump_setup *setup, struct error *error);

/* Closes the queue, waits until it is empty and frees the pump. Accepts NULL. */
void pump_stop(struct pump *pump);

#endif
