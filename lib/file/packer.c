/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "file/packer.h"

#include "base/thread.h"
#include "format/chunk.h"

/* A packer's times of packing and of waiting cover about this long. */
#define RECENT_NS 1000000000

struct packer {
	struct codec *codec;
	int chosen_level;
	int level;
	bool big_endian;
	size_t page_size;
	size_t capacity;
	uint8_t *spare;
	const uint8_t *pages; /* those that were last taken */
	struct buffer chunk;
	uint64_t packing_ns;
	uint64_t waiting_ns;
};

struct packer *packer_new(const struct header *header)
{
	struct packer *packer = calloc(1, sizeof(*packer));

	if (!packer)
		return NULL;

	packer->codec = codec_new(header->storage.compression);
	packer->chosen_level = header->storage.level;
	packer->big_endian = header->big_endian;
	packer->page_size = header->page_size;
	packer->capacity = MAX(CHUNK_USUAL_SIZE, header->page_size);
	packer->spare = malloc(packer->capacity);
	if (packer->codec && packer->spare)
		return packer;

	packer_free(packer);
	return NULL;
}

void packer_free(struct packer *packer)
{
	if (!packer)
		return;

	codec_free(packer->codec);
	free(packer->spare);
	buffer_clear(&packer->chunk);
	free(packer);
}

/*
 * Levels below 1 save a third of zstd's time on scheduler events, and next to nothing on markers.
 * The last step gives up most of the compression, for less than twice the speed.
 */
static int level_for(int chosen, unsigned int backlog_percent)
{
	static const struct {
		unsigned int backlog_percent;
		int level;
	} steps[] = { { 75, -32 }, { 25, -2 }, { 10, 1 }, { 1, 3 } };

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
		if (backlog_percent >= steps[i].backlog_percent)
			return MIN(chosen, steps[i].level);
	return chosen;
}

ssize_t packer_take(struct packer *packer, const struct pages *pages)
{
	size_t size = MIN(pages->size, packer->capacity);

	/* If it is the disk that is slow, larger chunks would only make things worse. */
	packer->level = level_for(packer->chosen_level, pages->backlog_percent);
	if (packer->waiting_ns > packer->packing_ns)
		packer->level = MAX(packer->level, 1);

	packer->pages = pages_take(pages, size, packer->spare);
	return packer->pages ? (ssize_t)size : -1;
}

static void add_time(struct packer *packer, uint64_t *sum, uint64_t nanoseconds)
{
	*sum += nanoseconds;
	while (packer->packing_ns + packer->waiting_ns > RECENT_NS) {
		packer->packing_ns /= 2;
		packer->waiting_ns /= 2;
	}
}

struct buffer *packer_pack(struct packer *packer, size_t size)
{
	uint64_t start = monotonic_ns();

	buffer_truncate(&packer->chunk, 0);
	chunk_encode(packer->codec, packer->level, packer->big_endian, packer->pages, size,
		     &packer->chunk);
	add_time(packer, &packer->packing_ns, monotonic_ns() - start);
	return &packer->chunk;
}

void packer_note_wait(struct packer *packer, uint64_t nanoseconds)
{
	add_time(packer, &packer->waiting_ns, nanoseconds);
}
