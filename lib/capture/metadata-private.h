/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the files of the metadata share. */
#ifndef FLYREC_CAPTURE_METADATA_PRIVATE_H
#define FLYREC_CAPTURE_METADATA_PRIVATE_H

#include "base/thread.h"
#include "capture/metadata.h"
#include "capture/symbol-table.h"

struct metadata {
	struct metadata_setup setup;
	struct time_of_day *time_of_day;
	struct process_maps *process_maps;
	struct header description;
	struct page_layout layout;
	atomic_bool formats_stale;

	pthread_mutex_t lock; /* for the rest; the atomic fields can be read without it */
	struct header header; /* formats and symbols */
	atomic_size_t edition;
	atomic_size_t symbols_size;
	atomic_size_t used_symbols_size; /* in the last file, with --kallsyms used */
	atomic_size_t size_without_symbols;
	struct kallsyms_cache *cache; /* or NULL */
	struct symbol_table symbol_table;
	bool collected;
	bool frozen;	       /* it describes another boot */
	struct strlist events; /* enabled at the last refresh */
	struct buffer modules;
};

#endif
