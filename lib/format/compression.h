/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How a trace is stored: its file version, and the compression that version 7 allows. */
#ifndef FLYREC_FORMAT_COMPRESSION_H
#define FLYREC_FORMAT_COMPRESSION_H

#include <stddef.h>

#include "base/buffer.h"
#include "base/error.h"

enum compression { COMPRESSION_NONE, COMPRESSION_ZSTD, COMPRESSION_ZLIB };

/* As the user has asked for it. A zeroed struct is version 6. */
struct storage {
	uint8_t version; /* 0 if it is to follow from the compression */
	enum compression compression;
	int level;
};

/* These take the values of --file-version and --compression. */
int storage_parse_version(struct storage *storage, const char *text, struct error *error);
int storage_parse_compression(struct storage *storage, const char *text, struct error *error);
int storage_check(const struct storage *storage, struct error *error);
uint8_t storage_version(const struct storage *storage);

/* About what @size bytes of symbols or formats take in such a file. */
uint64_t storage_guess_size(const struct storage *storage, uint64_t size);

const char *compression_name(enum compression compression);
const char *compression_library_version(enum compression compression);

/* Finds the compression that a file names, if this build has it. */
int compression_find(const char *name, enum compression *compression, struct error *error);

/* Appends @data in zlib's format. Only for a build that has zlib. */
void compression_deflate(const struct buffer *data, struct buffer *out);

/* Keeps a library's working memory between calls. For one thread at a time. */
struct codec;

/* Returns NULL without memory. */
struct codec *codec_new(enum compression compression);
void codec_free(struct codec *codec);

/* Appends the packed form of @data. Only zstd is written; a negative @level is faster. */
void codec_pack(struct codec *codec, int level, const void *data, size_t size, struct buffer *out);

/* Likewise for @prefix followed by @data, which need not be copied together. */
void codec_pack_after(struct codec *codec, int level, const struct buffer *prefix,
		      const struct buffer *data, struct buffer *out);

/* Returns whether @packed is intact, and unpacks to exactly @size bytes. */
bool codec_unpack(struct codec *codec, const void *packed, size_t packed_size, void *out,
		  size_t size);

#endif
