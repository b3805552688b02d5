/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Fills a header with what the kernel says about its events. A module takes its formats and
 * symbols with it when it goes, so these are watched during the recording and only ever added to.
 */
#ifndef FLYREC_RECORD_METADATA_H
#define FLYREC_RECORD_METADATA_H

#include <stdbool.h>

#include "record/part.h"
#include "record/progress.h"
#include "record/source.h"

struct metadata {
	const struct source *source;
	struct part *part;
	struct progress *progress;
	bool symbols;

	struct strlist events; /* enabled at the last look */
	struct buffer modules;
};

/* For a new part. Without @all_formats, it takes those of the events that are enabled. */
int metadata_collect(struct metadata *metadata, bool all_formats, struct error *error);

/* Adds what is new. Cheap when nothing is, unless it is the @last time. Failures are warnings. */
void metadata_refresh(struct metadata *metadata, bool last);

void metadata_clear(struct metadata *metadata);

#endif
