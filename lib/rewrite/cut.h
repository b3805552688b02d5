/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Writes selected events as a trace of their own, with only the formats, names and symbols they
 * need. */
#ifndef FLYREC_REWRITE_CUT_H
#define FLYREC_REWRITE_CUT_H

#include "format/meter.h"
#include "query/selection.h"

struct cut_job {
	const struct trace_set *set; /* with a lead-in */
	const struct selection *selection;
	struct storage storage;
	int fd; /* a new regular file */
	const struct meter *meter;
};

int cut_write(const struct cut_job *job, uint64_t *events, struct error *error);

#endif
