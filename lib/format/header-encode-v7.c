/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/text.h"
#include "base/thread.h"
#include "format/bytes.h"
#include "format/chunk.h"
#include "format/header-encode-private.h"

/*
 * Each of a header's three pieces has its own section of options, which points to the next. So the
 * later pieces can be written again without touching the earlier ones.
 */
/* Readers walk from section to section up to the end of the file, which must not mean its holes. */
#define UNBOUNDED_SECTION (UINT64_C(1) << 61)

#define OFFSET_OPTION_SIZE (HEADER_OPTION_HEAD_SIZE + sizeof(uint64_t))

static const struct {
	enum header_option id;
	const char *description;
} sections[] = {
	{ HEADER_OPTION_END, "options" },
	{ HEADER_OPTION_BUFFER, "pages" },
	{ HEADER_OPTION_STRINGS, "strings" },
	{ HEADER_OPTION_HEADERS, "page and event headers" },
	{ HEADER_OPTION_FTRACE_FORMATS, "ftrace formats" },
	{ HEADER_OPTION_FORMATS, "event formats" },
	{ HEADER_OPTION_SYMBOLS, "symbols" },
	{ HEADER_OPTION_PRINTK, "printk formats" },
	{ HEADER_OPTION_NAMES, "task names" },
	{ HEADER_OPTION_TEXT, "latency trace" },
	{ HEADER_OPTION_BTF, "BTF" },
	{ HEADER_OPTION_MODULES, "modules" },
};

static void put_section_head(const struct encoder *encoder, enum header_option id, bool compressed,
			     uint64_t size)
{
	size_t description = 0;

	for (size_t i = 0; sections[i].id != id; i++)
		description += strlen(sections[i].description) + 1;

	encode_number(encoder, id, 2);
	encode_number(encoder, compressed ? HEADER_SECTION_COMPRESSED : 0, 2);
	encode_number(encoder, description, 4);
	encode_number(encoder, size, 8);
}

static void store_at(const struct encoder *encoder, size_t at, uint64_t value)
{
	if (!encoder->out->failed)
		bytes_store(encoder->out->data + at, value, 8, encoder->big_endian);
}

/* Gives the section that began at @start its size. */
static void end_section(const struct encoder *encoder, size_t start)
{
	store_at(encoder, start + HEADER_SECTION_HEAD_SIZE - 8,
		 encoder->out->size - start - HEADER_SECTION_HEAD_SIZE);
}

static void put_offset_option(const struct encoder *encoder, enum header_option id, uint64_t offset)
{
	encode_number(encoder, id, 2);
	encode_number(encoder, sizeof(offset), 4);
	encode_number(encoder, offset, sizeof(offset));
}

/* Without a @codec the contents are stored as they are. */
static void put_section(const struct encoder *encoder, struct codec *codec, int level,
			enum header_option id, const struct buffer *contents)
{
	size_t start = encoder->out->size;

	put_section_head(encoder, id, codec, 0);
	if (codec)
		chunk_encode(codec, level, encoder->big_endian, contents->data, contents->size,
			     encoder->out);
	else
		buffer_add(encoder->out, contents->data, contents->size);
	encoder->out->failed |= contents->failed;
	end_section(encoder, start);
}

/* The symbols are most of a daemon's memory, so they are not copied behind their length. */
static void put_packed_symbols(const struct encoder *encoder, struct codec *codec,
			       const struct header *header)
{
	CLEANUP(packed_symbols_clear) struct packed_symbols own = PACKED_SYMBOLS_EMPTY;
	CLEANUP(buffer_clear) struct buffer length = { 0 };
	struct packed_symbols *packed = header->packed_symbols ?: &own;

	GUARD(&packed->lock);
	encode_number(&(struct encoder){ &length, encoder->big_endian }, header->symbols.size, 4);
	if (packed->compression != header->storage.compression || packed->bytes.failed) {
		packed->compression = header->storage.compression;
		buffer_clear(&packed->bytes);
		codec_pack_after(codec, header->storage.level, &length, &header->symbols,
				 &packed->bytes);
		packed->bytes.failed |= length.failed;
	}

	put_section_head(encoder, HEADER_OPTION_SYMBOLS, true,
			 CHUNK_HEAD_SIZE + packed->bytes.size);
	encode_number(encoder, packed->bytes.size, 4);
	encode_number(encoder, length.size + header->symbols.size, 4);
	buffer_add(encoder->out, packed->bytes.data, packed->bytes.size);
	encoder->out->failed |= length.failed || packed->bytes.failed;
}

static void put_strings(const struct encoder *encoder)
{
	size_t start = encoder->out->size;

	put_section_head(encoder, HEADER_OPTION_STRINGS, false, 0);
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		encode_string(encoder, sections[i].description);
	end_section(encoder, start);
}

/* @options gets the option that points to each section. */
static void put_metadata_sections(const struct encoder *encoder, const struct header *header,
				  const struct encoder *options)
{
	enum compression compression = header->storage.compression;
	struct codec *codec = compression ? codec_new(compression) : NULL;
	int level = header->storage.level;

	encoder->out->failed |= compression && !codec;
	for (enum header_option id = HEADER_OPTION_HEADERS; id < HEADER_OPTION_NAMES; id++) {
		CLEANUP(buffer_clear) struct buffer contents = { 0 };

		put_offset_option(options, id, encoder->out->size);
		if (id == HEADER_OPTION_SYMBOLS && codec && header->symbols.size) {
			put_packed_symbols(encoder, codec, header);
			continue;
		}

		encode_part(&(struct encoder){ &contents, encoder->big_endian }, header, id);
		put_section(encoder, codec, level, id, &contents);
	}

	/* trace-cmd refuses a file in which these two are not compressed. */
	if (codec && header->btf.size) {
		put_offset_option(options, HEADER_OPTION_BTF, encoder->out->size);
		put_section(encoder, codec, level, HEADER_OPTION_BTF, &header->btf);
	}
	if (codec && header->modules.size) {
		put_offset_option(options, HEADER_OPTION_MODULES, encoder->out->size);
		put_section(encoder, codec, level, HEADER_OPTION_MODULES, &header->modules);
	}
	codec_free(codec);
}

void encode_v7_metadata(const struct header *header, struct buffer *out)
{
	CLEANUP(buffer_clear) struct buffer list = { 0 };
	const struct encoder encoder = { out, header->big_endian };
	const struct encoder options = { &list, header->big_endian };
	size_t pointer;

	encode_start(&encoder, header);
	encode_string(&encoder, compression_name(header->storage.compression));
	encode_string(&encoder, compression_library_version(header->storage.compression));
	pointer = out->size;
	encode_number(&encoder, 0, 8);

	put_strings(&encoder);
	put_metadata_sections(&encoder, header, &options);
	store_at(&encoder, pointer, out->size);
	put_offset_option(&options, HEADER_OPTION_END,
			  out->size + HEADER_SECTION_HEAD_SIZE + list.size + OFFSET_OPTION_SIZE);
	put_section(&encoder, NULL, 0, HEADER_OPTION_END, &list);
}

void encode_v7_names_prefix(const struct header *header, uint64_t file_offset, struct buffer *out)
{
	const struct encoder encoder = { out, header->big_endian };

	put_section_head(&encoder, HEADER_OPTION_END, false, 2 * OFFSET_OPTION_SIZE);
	put_offset_option(&encoder, HEADER_OPTION_NAMES,
			  file_offset + HEADER_SECTION_HEAD_SIZE + 2 * OFFSET_OPTION_SIZE);
	put_offset_option(&encoder, HEADER_OPTION_END,
			  file_offset + header_names_prefix(header) + header->names.size);
	put_section_head(&encoder, HEADER_OPTION_NAMES, false,
			 sizeof(uint64_t) + header->names.size);
}

/* Returns where the first CPU's offset is in the output. */
static size_t put_buffer(const struct encoder *encoder, const struct header *header, size_t buffer,
			 uint64_t section)
{
	const struct header_stream *streams = &header->streams[buffer * header->cpu_count];
	const char *name = buffer ? header->buffers.items[buffer - 1] : "";
	size_t table_size = header->latency ? 0 : 8 + 20 * (size_t)header->cpu_count, table;
	char clock[64];

	header_clock(header, clock, sizeof(clock));
	if (!clock[0])
		text_format(clock, sizeof(clock), "local");

	encode_number(encoder, header->latency ? HEADER_OPTION_TEXT : HEADER_OPTION_BUFFER, 2);
	encode_number(encoder, sizeof(section) + strlen(name) + strlen(clock) + 2 + table_size, 4);
	encode_number(encoder, section, sizeof(section));
	encode_string(encoder, name);
	encode_string(encoder, clock);
	if (header->latency)
		return encoder->out->size;

	encode_number(encoder, header->page_size, 4);
	encode_number(encoder, header->cpu_count, 4);
	table = encoder->out->size + 4;
	for (uint32_t cpu = 0; cpu < header->cpu_count; cpu++) {
		encode_number(encoder, cpu, 4);
		encode_number(encoder, streams[cpu].offset, 8);
		encode_number(encoder, header_listed_size(header, streams[cpu].size), 8);
	}
	return table;
}

static size_t put_trailer_options(const struct encoder *encoder, const struct header *header,
				  uint64_t section)
{
	size_t start = encoder->out->size, table;

	put_section_head(encoder, HEADER_OPTION_END, false, 0);
	encode_number(encoder, HEADER_OPTION_CPU_COUNT, 2);
	encode_number(encoder, 4, 4);
	encode_number(encoder, header->cpu_count, 4);
	encode_options(encoder, header);

	table = put_buffer(encoder, header, 0, section);
	for (size_t i = 1; i <= header->buffers.count && !header->latency; i++)
		put_buffer(encoder, header, i, section);
	put_offset_option(encoder, HEADER_OPTION_END, 0);
	end_section(encoder, start);
	return table - start;
}

static uint64_t size_of_last_section(const struct header *header, uint64_t start)
{
	uint64_t end = start;

	if (header->latency)
		return header->text_size;
	if (header_is_partial(header))
		return UNBOUNDED_SECTION;

	for (uint32_t i = 0; i < header->stream_count; i++)
		end = MAX(end, header->streams[i].offset + header->streams[i].size);
	return round_up(end, header->page_size) - start;
}

/* All buffers share one section, which follows the options. So those are encoded twice. */
size_t encode_v7_trailer(const struct header *header, uint64_t file_offset, struct buffer *out)
{
	const struct encoder encoder = { out, header->big_endian };
	size_t start = out->size, table;
	uint64_t section;

	put_trailer_options(&encoder, header, 0);
	section = file_offset + (out->size - start);
	buffer_truncate(out, start);
	table = put_trailer_options(&encoder, header, section);

	put_section_head(&encoder, header->latency ? HEADER_OPTION_TEXT : HEADER_OPTION_BUFFER,
			 header->storage.compression && !header->latency,
			 size_of_last_section(header, section + HEADER_SECTION_HEAD_SIZE));
	return table;
}
