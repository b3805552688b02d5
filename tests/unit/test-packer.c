/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <unistd.h>
#include <string.h>

#include "unit.h"
#include "base/io.h"
#include "base/text.h"
#include "file/packer.h"
#include "format/chunk.h"

#define RUN_SIZE (32 * KIB)

static struct packer *new_packer(int level)
{
	const struct header header = { .page_size = 4096,
				       .storage = { 7, COMPRESSION_ZSTD, level } };

	if (!compression_library_version(COMPRESSION_ZSTD))
		skip();
	return packer_new(&header);
}

/* Packs the same text each time, and checks that it unpacks. Returns the chunk's size. */
static size_t pack(struct packer *packer, unsigned int backlog_percent)
{
	static char text[RUN_SIZE], unpacked[RUN_SIZE];
	struct codec *codec = codec_new(COMPRESSION_ZSTD);
	struct pages pages = { .size = RUN_SIZE, .backlog_percent = backlog_percent };
	const struct buffer *chunk;
	struct chunk_head head;
	int ends[2];

	for (size_t at = 0; at < RUN_SIZE - 1; at += strlen(text + at))
		text_format(text + at, RUN_SIZE - at, "task %zu woke %zu ", at % 97,
			    at * at % 1009);
	assert_int_equal(pipe(ends), 0);
	assert_int_equal(io_write(ends[1], text, RUN_SIZE), 0);
	pages.pipe_fd = ends[0];

	assert_int_equal(packer_take(packer, &pages), RUN_SIZE);
	chunk = packer_pack(packer, RUN_SIZE);
	assert_true(chunk_decode_head(chunk->data, false, &head));
	assert_int_equal(CHUNK_HEAD_SIZE + head.packed_size, chunk->size);
	assert_true(codec_unpack(codec, chunk->data + CHUNK_HEAD_SIZE, head.packed_size, unpacked,
				 head.size));
	assert_memory_equal(unpacked, text, RUN_SIZE);

	codec_free(codec);
	io_close(&ends[0]);
	io_close(&ends[1]);
	return chunk->size;
}

TEST(a_backlog_lowers_the_level_for_as_long_as_it_lasts)
{
	struct packer *packer = new_packer(19);
	size_t best = pack(packer, 0), fast = pack(packer, 10), faster = pack(packer, 25);

	assert_true(best < fast && fast < faster && faster < pack(packer, 75));
	assert_int_equal(pack(packer, 0), best);
	packer_free(packer);
}

TEST(a_backlog_that_the_disk_causes_does_not)
{
	struct packer *packer = new_packer(1);
	size_t usual = pack(packer, 0);

	packer_note_wait(packer, 100 * UINT64_C(1000000000));
	assert_int_equal(pack(packer, 100), usual);
	packer_free(packer);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_backlog_lowers_the_level_for_as_long_as_it_lasts),
		cmocka_unit_test(a_backlog_that_the_disk_causes_does_not),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
