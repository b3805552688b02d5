/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Writes a long output on all CPUs. Threads take turns to fill a batch, convert their batches side
 * by side, and take turns again to write them. So the output does not depend on how many there are.
 */
#ifndef FLYREC_RENDER_PIPELINE_H
#define FLYREC_RENDER_PIPELINE_H

#include <stdio.h>

#include "base/buffer.h"
#include "base/error.h"

/* Filling and writing are serial, so more would only wait. */
#define PIPELINE_WORKERS 8

struct pipeline {
	void *context;
	/* Returns 1 if more may follow, or else 0 or -1. The batch is written in any case. */
	int (*fill)(void *context, struct buffer *batch, struct error *error);
	/* Appends to @out. No two calls at a time have the same number of a @worker. */
	void (*convert)(void *context, size_t worker, const struct buffer *batch,
			struct buffer *out);
	FILE *out;
	const char *name; /* of the output, for an error */
};

int pipeline_run(const struct pipeline *pipeline, struct error *error);

#endif
