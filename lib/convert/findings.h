/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The longest waits in a trace. */
#ifndef FLYREC_CONVERT_FINDINGS_H
#define FLYREC_CONVERT_FINDINGS_H

#include "convert/excerpt.h"

#define FINDINGS_KEPT 5

enum wait_kind {
	WAIT_WAKEUP, /* from a task's wakeup until it runs */
	WAIT_SLEEP,  /* from an uninterruptible sleep's start until the wakeup */
	WAIT_BLOCK,  /* from a request's issue to the driver until it is complete */
	WAIT_KINDS
};

struct wait {
	uint64_t start;
	uint64_t length;
	int32_t pid;
	char task[32];
	char request[64]; /* "8:0 W 2048+8" */
};

struct findings {
	struct wait longest[WAIT_KINDS][FINDINGS_KEPT]; /* the longest first */
	size_t counts[WAIT_KINDS];
};

/* A wait that a loss or a pause may have lengthened is left out. What it found stays on failure. */
int findings_collect(struct excerpt *excerpt, struct findings *findings, struct error *error);

#endif
