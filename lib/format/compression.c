/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/compression.h"

#include <string.h>
#include <strings.h>

#include "base/units.h"

#ifdef HAVE_ZSTD
#include <zstd.h>
#endif
#ifdef HAVE_ZLIB
#include <zlib.h>
#endif

#define DEFAULT_LEVEL 1
#define HIGHEST_LEVEL 19

static const char *const names[] = { "none", "zstd", "zlib" };

const char *compression_name(enum compression compression)
{
	return names[compression];
}

/* NULL for a library that this build lacks. */
const char *compression_library_version(enum compression compression)
{
	switch (compression) {
	case COMPRESSION_NONE:
		return "";
#ifdef HAVE_ZSTD
	case COMPRESSION_ZSTD:
		return ZSTD_versionString();
#endif
#ifdef HAVE_ZLIB
	case COMPRESSION_ZLIB:
		return zlibVersion();
#endif
	default:
		return NULL;
	}
}

int compression_find(const char *name, enum compression *compression, struct error *error)
{
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (strcmp(name, names[i]) != 0)
			continue;

		*compression = (enum compression)i;
		if (!compression_library_version(*compression))
			return error_set(error, "this flyrec was built without %s", name);
		return 0;
	}

	return error_set(error, "the compression '%.32s' is unknown", name);
}

int storage_parse_version(struct storage *storage, const char *text, struct error *error)
{
	if (strcmp(text, "6") != 0 && strcmp(text, "7") != 0)
		return error_usage(error, "'%.64s' is not 6 or 7", text);

	storage->version = (uint8_t)(*text - '0');
	return 0;
}

int storage_parse_compression(struct storage *storage, const char *text, struct error *error)
{
	static const char leveled[] = "zstd:";
	bool has_zstd = compression_library_version(COMPRESSION_ZSTD) != NULL;
	int64_t level = DEFAULT_LEVEL;
	struct error cause;

	if (strcasecmp(text, "none") == 0 || (strcasecmp(text, "any") == 0 && !has_zstd)) {
		storage->compression = COMPRESSION_NONE;
		return 0;
	}

	if (strncasecmp(text, leveled, strlen(leveled)) == 0) {
		if (value_number(text + strlen(leveled), 1, HIGHEST_LEVEL, &level, &cause) < 0)
			return error_usage(error, "zstd's level: %s", cause.message);
	} else if (strcasecmp(text, "zstd") != 0 && strcasecmp(text, "any") != 0) {
		return error_usage(error, "'%.64s' is not zstd, zstd:LEVEL, any or none", text);
	}
	if (!has_zstd)
		return error_usage(error, "this flyrec was built without zstd");

	storage->compression = COMPRESSION_ZSTD;
	storage->level = (int)level;
	return 0;
}

int storage_check(const struct storage *storage, struct error *error)
{
	if (storage->version == 6 && storage->compression)
		return error_usage(error, "--compression needs --file-version 7");
	return 0;
}

uint8_t storage_version(const struct storage *storage)
{
	if (storage->version)
		return storage->version;
	return storage->compression ? 7 : 6;
}

uint64_t storage_guess_size(const struct storage *storage, uint64_t size)
{
	return storage->compression ? size / 4 : size;
}

void compression_deflate(UNUSED const struct buffer *data, struct buffer *out)
{
#ifdef HAVE_ZLIB
	uLongf size = compressBound(data->size);
	char *room = buffer_room(out, size);

	if (room && compress2((Bytef *)room, &size, (const Bytef *)buffer_text(data), data->size,
			      Z_BEST_SPEED) == Z_OK) {
		buffer_end_at(out, room + size);
		return;
	}
#endif
	out->failed = true;
}

struct codec {
	enum compression compression;
#ifdef HAVE_ZSTD
	ZSTD_CCtx *packer;
	ZSTD_DCtx *unpacker;
#endif
};

struct codec *codec_new(enum compression compression)
{
	struct codec *codec = calloc(1, sizeof(*codec));

	if (!codec)
		return NULL;

	codec->compression = compression;
#ifdef HAVE_ZSTD
	codec->packer = ZSTD_createCCtx();
	codec->unpacker = ZSTD_createDCtx();
	if (!codec->packer || !codec->unpacker) {
		codec_free(codec);
		return NULL;
	}

	/* With a checksum, damage is an error and never other events. */
	ZSTD_CCtx_setParameter(codec->packer, ZSTD_c_checksumFlag, 1);
#endif
	return codec;
}

void codec_free(struct codec *codec)
{
#ifdef HAVE_ZSTD
	if (codec) {
		ZSTD_freeCCtx(codec->packer);
		ZSTD_freeDCtx(codec->unpacker);
	}
#endif
	free(codec);
}

void codec_pack(UNUSED struct codec *codec, UNUSED int level, UNUSED const void *data,
		UNUSED size_t size, struct buffer *out)
{
#ifdef HAVE_ZSTD
	size_t start = out->size, bound = ZSTD_compressBound(size), packed;
	char *room = buffer_extend(out, bound);

	if (!room)
		return;

	ZSTD_CCtx_setParameter(codec->packer, ZSTD_c_compressionLevel, level);
	packed = ZSTD_compress2(codec->packer, room, bound, data, size);
	if (!ZSTD_isError(packed)) {
		buffer_truncate(out, start + packed);
		return;
	}
#endif
	out->failed = true;
}

void codec_pack_after(UNUSED struct codec *codec, UNUSED int level,
		      UNUSED const struct buffer *prefix, UNUSED const struct buffer *data,
		      struct buffer *out)
{
#ifdef HAVE_ZSTD
	size_t start = out->size, bound = ZSTD_compressBound(prefix->size + data->size);
	ZSTD_outBuffer room = { buffer_extend(out, bound), bound, 0 };
	ZSTD_inBuffer first = { prefix->data, prefix->size, 0 },
		      rest = { data->data, data->size, 0 };

	if (!room.dst)
		return;

	ZSTD_CCtx_reset(codec->packer, ZSTD_reset_session_only);
	ZSTD_CCtx_setParameter(codec->packer, ZSTD_c_compressionLevel, level);
	ZSTD_CCtx_setPledgedSrcSize(codec->packer, prefix->size + data->size);
	if (!ZSTD_isError(ZSTD_compressStream2(codec->packer, &room, &first, ZSTD_e_continue)) &&
	    ZSTD_compressStream2(codec->packer, &room, &rest, ZSTD_e_end) == 0) {
		buffer_truncate(out, start + room.pos);
		return;
	}
#endif
	out->failed = true;
}

bool codec_unpack(struct codec *codec, UNUSED const void *packed, UNUSED size_t packed_size,
		  UNUSED void *out, UNUSED size_t size)
{
	switch (codec->compression) {
#ifdef HAVE_ZSTD
	case COMPRESSION_ZSTD:
		return ZSTD_decompressDCtx(codec->unpacker, out, size, packed, packed_size) == size;
#endif
#ifdef HAVE_ZLIB
	case COMPRESSION_ZLIB: {
		uLongf unpacked = size;

		return uncompress(out, &unpacked, packed, packed_size) == Z_OK && unpacked == size;
	}
#endif
	default:
		return false;
	}
}
