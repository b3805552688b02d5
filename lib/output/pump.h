/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The thread that empties the queue into the partial file and makes checkpoints. When it can write
 * no more, it asks for the session's end and goes on emptying the queue, so nothing waits for it.
 */
#ifndef FLYREC_OUTPUT_PUMP_H
#define FLYREC_OUTPUT_PUMP_H

#include "base/credentials.h"
#include "capture/queue.h"
#include "file/part.h"

struct writer_setup {
	struct part *part;
	const struct credentials *owner;
	uint64_t min_free;
	bool urgent; /* it goes ahead of ordinary tasks, if it may */
	struct queue *queue;
	struct progress *progress;

	/* Called first, in the writer's thread. */
	int (*prepare)(void *context, struct error *error);

	/* Called in the syncer's thread, once all that happened before @time is synced. */
	void (*checkpoint)(void *context, uint64_t time);
	/* Makes @part a new file, at a checkpoint that is a boundary. */
	int (*rotate)(void *context, const struct checkpoint *boundary, struct error *error);
	void *context;
};

struct writer;

struct writer *writer_start(const struct writer_setup *setup, struct error *error);

/* Closes the queue, waits until it is written and frees the writer. Accepts NULL. */
void writer_stop(struct writer *writer);

#endif
