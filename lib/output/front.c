/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "output/front.h"

#include "format/symbols.h"

struct scan {
	struct symbols *symbols;
	const struct page_layout *layout;
};

static void scan_snapshot(struct symbols *symbols, const struct page_layout *layout,
			  const struct snapshot *snapshot)
{
	for (uint32_t index = 0; index < snapshot->stream_count; index++)
		for (size_t i = 0; i < snapshot->streams[index].count; i++)
			symbols_scan_page(symbols, layout,
					  snapshot->streams[index].pages[i]->bytes);
}

static int scan_page(void *context, const uint8_t *page)
{
	const struct scan *scan = context;

	symbols_scan_page(scan->symbols, scan->layout, page);
	return 0;
}

static int scan_file(struct symbols *symbols, const struct part *part)
{
	struct scan scan = { symbols, &part->layout };

	for (uint32_t index = 0; index < part->header.stream_count; index++)
		if (part_walk_pages(part, &part->streams[index], 0, part->streams[index].size,
				    scan_page, &scan) < 0)
			return -1;
	return 0;
}

static bool reduce(struct front *front, const struct header *whole, const struct part *part,
		   const struct snapshot *snapshot)
{
	struct symbols *symbols = symbols_new(whole);
	bool scanned = symbols && (snapshot || scan_file(symbols, part) == 0);

	front->reduced = *whole;
	front->reduced.symbols = (struct buffer){ 0 };
	if (scanned && snapshot)
		scan_snapshot(symbols, &part->layout, snapshot);
	if (scanned)
		symbols_encode(symbols, &front->reduced.symbols);

	symbols_free(symbols);
	return scanned && !front->reduced.symbols.failed;
}

void front_attach(struct front *front, struct metadata *metadata, struct part *part,
		  const struct snapshot *snapshot)
{
	const struct header *whole = metadata_hold(metadata);
	bool reducible = metadata->symbols == SYMBOLS_USED && whole->symbols.size &&
			 (snapshot || part->live);

	*front = (struct front){ 0 };
	if (reducible && reduce(front, whole, part, snapshot))
		part->front = &front->reduced;
	else if (snapshot || part->front_edition != metadata->edition)
		part->front = whole;

	if (part->front)
		front->metadata = metadata;
	else
		metadata_release(metadata);
}

void front_detach(struct front *front, struct part *part)
{
	part->front = NULL;
	buffer_clear(&front->reduced.symbols);
	if (front->metadata)
		metadata_release(front->metadata);
}
