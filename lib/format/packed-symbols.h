/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A table of symbols as a compressed file has it, kept so that it is packed once for all files. */
#ifndef FLYREC_FORMAT_PACKED_SYMBOLS_H
#define FLYREC_FORMAT_PACKED_SYMBOLS_H

#include <pthread.h>

#include "format/compression.h"

/* It belongs to one table, which must not change. Threads can share it. */
struct packed_symbols {
	pthread_mutex_t lock;
	enum compression compression;
	struct buffer bytes;
};

#define PACKED_SYMBOLS_EMPTY ((struct packed_symbols){ .lock = PTHREAD_MUTEX_INITIALIZER })

static inline void packed_symbols_clear(struct packed_symbols *packed)
{
	buffer_clear(&packed->bytes);
	pthread_mutex_destroy(&packed->lock);
}

#endif
