/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The front of a part's header: the formats and symbols that it gets, and their writing. */
#include <errno.h>

#include "base/io.h"
#include "file/part-private.h"

/* A start and a rotation wait while the metadata is compressed. */
#define METADATA_LEVEL 1

static struct header metadata_for(const struct part *part, struct metadata_view view,
				  const struct buffer *symbols)
{
	struct header metadata = *view.header;

	metadata.storage = part->header.storage;
	metadata.storage.level = METADATA_LEVEL;
	if (symbols)
		metadata.symbols = *symbols;
	else
		metadata.packed_symbols = view.packed_symbols;
	return metadata;
}

void part_choose_metadata(struct part *part, struct metadata_view metadata,
			  const struct buffer *symbols)
{
	part->has_new_metadata = true;
	part->metadata = metadata_for(part, metadata, symbols);
	buffer_clear(&part->packed_metadata);
	if (part->header.storage.compression)
		header_encode_metadata(&part->metadata, &part->packed_metadata);
}

uint64_t part_metadata_size(const struct part *part)
{
	return part->header.storage.compression ? part->packed_metadata.size :
						  header_metadata_size(&part->metadata);
}

void part_encode_metadata(const struct part *part, struct buffer *out)
{
	if (!part->header.storage.compression)
		header_encode_metadata(&part->metadata, out);
	buffer_add(out, part->packed_metadata.data, part->packed_metadata.size);
	out->failed |= part->packed_metadata.failed;
}

/* All symbols are kept for a power cut, unless they would crowd out the events. */
bool part_leaves_symbols_out(const struct part *part, struct metadata_view metadata)
{
	uint64_t room = MIN(io_free_space(part->location.dir_fd),
			    part->max_size ? part->max_size : UINT64_MAX);

	return metadata.only_used_symbols &&
	       storage_guess_size(&part->header.storage, metadata.header->symbols.size) > room / 4;
}

void part_pack_metadata(const struct part *part, struct metadata_view metadata,
			struct packed_metadata *packed)
{
	bool left_out = part_leaves_symbols_out(part, metadata);
	const struct header header =
		metadata_for(part, metadata, left_out ? &(struct buffer){ 0 } : NULL);

	buffer_clear(&packed->bytes);
	header_encode_metadata(&header, &packed->bytes);
	packed->edition = metadata.edition - left_out;
}

int part_write_metadata(struct part *part)
{
	CLEANUP(buffer_clear) struct buffer packed = { 0 };

	part->has_new_metadata = false;
	if (!part->header.storage.compression)
		return header_write_metadata(&part->metadata, part->fd, &part->map.names,
					     part->defers_symbols ? &part->missing_symbols : NULL);

	buffer_move(&packed, &part->packed_metadata);
	part->map.names = packed.size;
	errno = ENOMEM;
	return packed.failed ? -1 : io_write_at(part->fd, packed.data, packed.size, 0);
}

void part_defer_symbols(struct part *part)
{
	part->defers_symbols = true;
}

/* Of a table that has grown meanwhile, the lines that fit. The next checkpoint brings the rest. */
int part_write_symbols(struct part *part, struct metadata_view metadata, struct error *error)
{
	const struct buffer *symbols = &metadata.header->symbols;
	size_t size = (size_t)MIN(symbols->size, part->missing_symbols.size);

	while (size && symbols->data[size - 1] != '\n')
		size--;
	if (io_write_at(part->fd, symbols->data, size, part->missing_symbols.offset) < 0)
		return part_error(part, "write", error);
	return 0;
}
