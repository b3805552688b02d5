/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Compressed pages in version 7: a count of chunks, and then each chunk with its packed size, its
 * unpacked size and the packed bytes. All three numbers have 32 bits.
 */
#ifndef FLYREC_FORMAT_CHUNK_H
#define FLYREC_FORMAT_CHUNK_H

#include "format/compression.h"

#define CHUNK_COUNT_SIZE 4
#define CHUNK_HEAD_SIZE 8

/* Larger chunks pack little better, and a reader holds one for each CPU. */
#define CHUNK_USUAL_SIZE (256 * KIB)

/* The most that a reader unpacks from one chunk. */
#define CHUNK_MAX_SIZE (16 * MIB)

struct chunk_head {
	uint32_t packed_size;
	uint32_t size;
};

/* Appends a chunk, which is also the form of a compressed section. */
void chunk_encode(struct codec *codec, int level, bool big_endian, const void *data, size_t size,
		  struct buffer *out);

/* Returns false for sizes that no chunk has. */
bool chunk_decode_head(const void *bytes, bool big_endian, struct chunk_head *head);

#endif
