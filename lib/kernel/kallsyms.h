/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The kernel's symbols. Reading them takes tens of milliseconds, so sessions share one table for as
 * long as no module or BPF program comes or goes.
 */
#ifndef FLYREC_KERNEL_KALLSYMS_H
#define FLYREC_KERNEL_KALLSYMS_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/buffer.h"
#include "format/packed-symbols.h"

struct kallsyms {
	atomic_uint holders;
	struct buffer text;	     /* empty if the kernel hides the addresses */
	struct buffer circumstances; /* kptr_restrict and the modules */
	struct buffer bpf_areas;
	struct packed_symbols packed;
};

struct kallsyms_cache {
	pthread_mutex_t lock;
	struct kallsyms *latest;
};

#define KALLSYMS_CACHE_EMPTY ((struct kallsyms_cache){ .lock = PTHREAD_MUTEX_INITIALIZER })

void kallsyms_cache_clear(struct kallsyms_cache *cache);

/* Without a @cache, the symbols are read afresh. Returns NULL with errno set. */
struct kallsyms *kallsyms_get(struct kallsyms_cache *cache);

/* The cached table, if only BPF programs can have changed; else NULL. Takes microseconds. */
struct kallsyms *kallsyms_presume(struct kallsyms_cache *cache);
void kallsyms_release(struct kallsyms *symbols);

/* Appends text that changes when a module comes or goes. */
void kallsyms_describe_modules(struct buffer *out);

/* The kernel's own symbols come first and never change. Returns where the others begin. */
const char *kallsyms_of_modules(const char *text);

/* Readers take a symbol to end where the next begins, so a table needs an end symbol. */
void kallsyms_add_end_symbol(struct buffer *text);
size_t kallsyms_size_without_end(const char *text);

/* A table of only the symbol that readers print before a marker; "" if it cannot be had. */
const char *kallsyms_for_markers(void);

#endif
