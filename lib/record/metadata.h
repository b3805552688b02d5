/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The front of a session's files: what the kernel says about its events. A module takes its formats
 * and symbols with it when it goes, so these are watched during the recording and only ever added
 * to.
 */
#ifndef FLYREC_RECORD_METADATA_H
#define FLYREC_RECORD_METADATA_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#include "kernel/kallsyms.h"
#include "record/part.h"
#include "record/progress.h"
#include "record/source.h"

struct metadata {
	const struct source *source;
	enum symbol_choice symbols;
	struct kallsyms_cache *cache; /* or NULL */
	struct kallsyms *shared;      /* while the front's symbols are these, and not its own */
	pthread_mutex_t lock;
	struct header front;
	uint64_t edition;      /* changes with the front */
	struct strlist events; /* enabled at the last look */
	struct buffer modules;
};

void metadata_init(struct metadata *metadata, const struct source *source,
		   enum symbol_choice symbols);
void metadata_clear(struct metadata *metadata);

/*
 * Takes over what @description has of a front, and adds the rest. Without @all_formats, it takes
 * those of the events that are enabled.
 */
int metadata_collect(struct metadata *metadata, struct header *description, bool all_formats,
		     struct error *error);

/*
 * Adds what is new. Unless a file is about to be completed, it is cheap when nothing is, and does
 * nothing while another thread holds the front. Failures are warnings.
 */
void metadata_refresh(struct metadata *metadata, bool completing);

/* The front and its edition stay as they are between these two. */
const struct header *metadata_hold(struct metadata *metadata);
void metadata_release(struct metadata *metadata);

#endif
