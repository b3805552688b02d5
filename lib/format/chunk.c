/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/chunk.h"

#include "format/bytes.h"

void chunk_encode(struct codec *codec, int level, bool big_endian, const void *data, size_t size,
		  struct buffer *out)
{
	size_t start = out->size;

	buffer_extend(out, CHUNK_HEAD_SIZE);
	codec_pack(codec, level, data, size, out);
	if (out->failed)
		return;

	bytes_store(out->data + start, out->size - start - CHUNK_HEAD_SIZE, 4, big_endian);
	bytes_store(out->data + start + 4, size, 4, big_endian);
}

bool chunk_decode_head(const void *bytes, bool big_endian, struct chunk_head *head)
{
	head->packed_size = (uint32_t)bytes_load(bytes, 4, big_endian);
	head->size = (uint32_t)bytes_load((const char *)bytes + 4, 4, big_endian);
	return head->size && head->size <= CHUNK_MAX_SIZE && head->packed_size &&
	       head->packed_size <= 2 * CHUNK_MAX_SIZE;
}
