/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The front of a session's files: what the kernel says about its events. A module takes its formats
 * and symbols with it when it goes, so these are watched during the recording, and what has gone
 * is kept for the files that began before it went.
 */
#ifndef FLYREC_CAPTURE_METADATA_H
#define FLYREC_CAPTURE_METADATA_H

#include "capture/source.h"
#include "capture/symbol-history.h"
#include "kernel/kallsyms.h"

struct metadata {
	const struct source *source;
	enum symbol_choice symbols;
	struct kallsyms_cache *cache; /* or NULL */
	struct kallsyms *live;	      /* as last read, or NULL */
	struct symbol_history history;
	bool borrows_symbols; /* the front's are the live ones, and not its own */
	bool collected;
	bool frozen; /* it describes another boot */
	atomic_bool formats_stale;
	pthread_mutex_t lock;
	struct header front;
	atomic_size_t symbols_size; /* these two can be read without the lock */
	atomic_size_t size_without_symbols;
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

/* For when events have come back with their module, which gives them new ids. */
void metadata_reread_formats(struct metadata *metadata);

/* Drops the symbols of what had gone before @time, by monotonic_ms(). */
void metadata_begin_file(struct metadata *metadata, uint64_t time);

/* Takes over the front of another boot's header, and keeps it as it is. */
void metadata_replace_front(struct metadata *metadata, struct header *header);

/* The front and its edition stay as they are between these two. */
const struct header *metadata_hold(struct metadata *metadata);
void metadata_release(struct metadata *metadata);

#endif
