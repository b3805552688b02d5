/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/bundle.h"

#include <stdatomic.h>
#include <string.h>

#include "format/compression.h"
#include "format/page-noise.h"

#define ZSTD_LEVEL 1

/* Only a damaged head claims more. */
#define LARGEST_BUNDLE (64 * MIB)

/* As it lies before the compressed pages. */
struct bundle_head {
	uint64_t begins_at;
	uint32_t pages;
	uint32_t packed_size;
};

/* Before each frame: the pages', and then that of each plane of their noise. */
struct frame_head {
	uint32_t size;
	uint32_t packed_size;
};

struct bundle {
	atomic_uint holders;
	struct bundle_extent extent;
	size_t slot_count;
	struct stored_page *slots[];
};

struct bundler {
	struct page_layout layout;
	struct codec *codec;
	struct buffer pages;
	struct buffer planes[NOISE_PLANES];
	struct buffer packed; /* with its head */
};

struct bundler *bundler_new(const struct page_layout *layout)
{
	struct bundler *bundler = calloc(1, sizeof(*bundler));

	if (!bundler)
		return NULL;

	*bundler = (struct bundler){ *layout, .codec = codec_new(COMPRESSION_ZSTD) };
	if (bundler->codec)
		return bundler;
	free(bundler);
	return NULL;
}

void bundler_free(struct bundler *bundler)
{
	if (!bundler)
		return;

	codec_free(bundler->codec);
	buffer_clear(&bundler->pages);
	for (enum noise_plane plane = 0; plane < NOISE_PLANES; plane++)
		buffer_clear(&bundler->planes[plane]);
	buffer_clear(&bundler->packed);
	free(bundler);
}

/* One failed allocation must not fail all later bundles. */
static void empty_buffer(struct buffer *buffer)
{
	if (buffer->failed)
		buffer_clear(buffer);
	buffer_truncate(buffer, 0);
}

static void empty_bundler(struct bundler *bundler)
{
	empty_buffer(&bundler->pages);
	for (enum noise_plane plane = 0; plane < NOISE_PLANES; plane++)
		empty_buffer(&bundler->planes[plane]);
	empty_buffer(&bundler->packed);
}

static void pack_frame(struct bundler *bundler, const struct buffer *plain)
{
	struct buffer *packed = &bundler->packed;
	struct frame_head head = { .size = (uint32_t)plain->size };
	size_t start = packed->size;

	buffer_fill(packed, 0, sizeof(head));
	codec_pack(bundler->codec, ZSTD_LEVEL, plain->data, plain->size, packed);
	packed->failed |= plain->failed;
	if (packed->failed)
		return;

	head.packed_size = (uint32_t)(packed->size - start - sizeof(head));
	memcpy(packed->data + start, &head, sizeof(head));
}

/* Moves *@at past the frame. */
static bool unpack_frame(struct bundler *bundler, size_t *at, struct buffer *plain)
{
	const struct buffer *packed = &bundler->packed;
	struct frame_head head;

	if (packed->size - *at < sizeof(head))
		return false;

	memcpy(&head, packed->data + *at, sizeof(head));
	*at += sizeof(head);
	if (head.size > LARGEST_BUNDLE || head.packed_size > packed->size - *at ||
	    !buffer_extend(plain, head.size))
		return false;

	*at += head.packed_size;
	return codec_unpack(bundler->codec, packed->data + *at - head.packed_size, head.packed_size,
			    plain->data, head.size);
}

static size_t count_slots(const struct bundle_head *head, size_t slot_size)
{
	return (size_t)(round_up(sizeof(*head) + (uint64_t)head->packed_size, slot_size) /
			slot_size);
}

/* It has room for its slots, and holds none yet. */
static struct bundle *new_bundle(const struct bundle_head *head, struct page_label label,
				 size_t slot_size)
{
	size_t slots = count_slots(head, slot_size);
	struct bundle *bundle = calloc(1, sizeof(*bundle) + slots * sizeof(struct stored_page *));

	if (!bundle)
		return NULL;

	bundle->holders = 1;
	bundle->extent = (struct bundle_extent){ label.first, label.last, head->begins_at,
						 head->pages, (uint64_t)slots * slot_size };
	return bundle;
}

static void free_bundle(struct bundle *bundle)
{
	for (size_t i = 0; i < bundle->slot_count; i++)
		stored_page_release(bundle->slots[i]);
	free(bundle);
}

/* A slot is labelled once it is filled, so a bundle with all of its labels is whole. */
static bool fill_slots(struct bundle *bundle, struct page_store *store, struct page_label label,
		       const struct bundler *bundler)
{
	const struct buffer *packed = &bundler->packed;

	for (size_t at = 0; at < packed->size; at += bundler->layout.size) {
		struct stored_page *slot = page_store_take(store);

		if (!slot)
			return false;

		memcpy(stored_page_bytes(slot), packed->data + at,
		       MIN(packed->size - at, bundler->layout.size));
		label.read_before = bundle->slot_count;
		stored_page_set_label(slot, label);
		bundle->slots[bundle->slot_count++] = slot;
	}
	return true;
}

struct bundle *bundle_pack(struct bundler *bundler, struct page_store *store,
			   struct stored_page *const *pages, size_t count)
{
	struct page_label first = stored_page_label(pages[0]);
	struct page_label label = { first.first, stored_page_label(pages[count - 1]).last,
				    .ring = first.ring, .is_bundle = true };
	struct page_cursor oldest;
	struct bundle_head head;
	struct bundle *bundle;

	empty_bundler(bundler);
	for (size_t i = 0; i < count; i++)
		buffer_add(&bundler->pages, stored_page_bytes(pages[i]), bundler->layout.size);
	page_noise_take(&bundler->layout, (uint8_t *)bundler->pages.data, bundler->pages.size,
			bundler->planes);

	buffer_fill(&bundler->packed, 0, sizeof(head));
	pack_frame(bundler, &bundler->pages);
	for (enum noise_plane plane = 0; plane < NOISE_PLANES; plane++)
		pack_frame(bundler, &bundler->planes[plane]);
	if (bundler->packed.failed)
		return NULL;

	page_open(&oldest, &bundler->layout, stored_page_bytes(pages[0]));
	head = (struct bundle_head){ oldest.timestamp, (uint32_t)count,
				     (uint32_t)(bundler->packed.size - sizeof(head)) };
	memcpy(bundler->packed.data, &head, sizeof(head));

	bundle = new_bundle(&head, label, bundler->layout.size);
	if (!bundle || fill_slots(bundle, store, label, bundler))
		return bundle;
	free_bundle(bundle);
	return NULL;
}

const uint8_t *bundle_unpack(struct bundler *bundler, const struct bundle *bundle)
{
	size_t at = sizeof(struct bundle_head);
	struct buffer *pages = &bundler->pages;

	empty_bundler(bundler);
	for (size_t i = 0; i < bundle->slot_count; i++)
		buffer_add(&bundler->packed, stored_page_bytes(bundle->slots[i]),
			   bundler->layout.size);
	if (bundler->packed.failed || !unpack_frame(bundler, &at, pages) ||
	    pages->size != bundle->extent.pages * bundler->layout.size)
		return NULL;

	for (enum noise_plane plane = 0; plane < NOISE_PLANES; plane++)
		if (!unpack_frame(bundler, &at, &bundler->planes[plane]))
			return NULL;
	if (!page_noise_restore(&bundler->layout, (uint8_t *)pages->data, pages->size,
				bundler->planes))
		return NULL;
	return (const uint8_t *)pages->data;
}

/* Returns NULL unless @slots begin with all the slots of one bundle. */
static struct bundle *load_bundle(struct stored_page *const *slots, size_t count, size_t slot_size)
{
	struct page_label label = stored_page_label(slots[0]);
	struct bundle_head head;
	struct bundle *bundle;
	size_t needed;

	memcpy(&head, stored_page_bytes(slots[0]), sizeof(head));
	needed = count_slots(&head, slot_size);
	if (!head.pages || head.pages > LARGEST_BUNDLE / slot_size || needed > count)
		return NULL;

	for (size_t i = 0; i < needed; i++) {
		struct page_label other = stored_page_label(slots[i]);

		if (other.first != label.first || other.last != label.last ||
		    other.read_before != i)
			return NULL;
	}

	bundle = new_bundle(&head, label, slot_size);
	for (; bundle && bundle->slot_count < needed; bundle->slot_count++) {
		bundle->slots[bundle->slot_count] = slots[bundle->slot_count];
		stored_page_hold(slots[bundle->slot_count]);
	}
	return bundle;
}

struct bundle *bundle_find(struct page_store *store, const struct page_layout *layout,
			   uint32_t ring, uint64_t least, uint64_t most)
{
	size_t count;
	struct stored_page *const *slots = page_store_find_bundles(store, ring, most, &count);
	struct bundle *bundle = NULL;

	for (size_t i = 0; i < count && !bundle && stored_page_label(slots[i]).last >= least; i++)
		bundle = load_bundle(slots + i, count - i, layout->size);
	return bundle;
}

struct bundle_extent bundle_extent(const struct bundle *bundle)
{
	return bundle->extent;
}

void bundle_hold(struct bundle *bundle)
{
	bundle->holders++;
}

void bundle_release(struct bundle *bundle)
{
	if (!--bundle->holders)
		free_bundle(bundle);
}

bool bundle_is_shared(const struct bundle *bundle)
{
	return bundle->holders > 1;
}
