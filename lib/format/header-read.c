/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/io.h"
#include "base/text.h"
#include "format/bytes.h"
#include "format/page.h"

/* Event ids have 16 bits. */
#define MAX_FORMATS 65536
#define MAX_BUFFERS 1024
#define LONGEST_CLOCK_LIST 256
#define MAX_OPTIONS (2 * HEADER_MAX_STREAMS)

/* After the first error every read returns zeros, so the parser checks only in its loops. */
struct reader {
	int fd;
	uint64_t position;
	uint64_t limit;
	uint64_t file_size;
	bool big_endian;
	bool clock_follows;
	bool failed;
	size_t format_count;
	struct error *error;
};

static void reject(struct reader *reader, const char *cause)
{
	if (!reader->failed)
		error_set(reader->error, "%s at offset %" PRIu64, cause, reader->position);
	reader->failed = true;
}

static void run_out_of_memory(struct reader *reader)
{
	error_no_memory(reader->error);
	reader->failed = true;
}

static bool has_left(struct reader *reader, uint64_t size)
{
	if (size > reader->limit - reader->position)
		reject(reader, "the header is cut short");
	return !reader->failed;
}

static void get_bytes(struct reader *reader, void *out, size_t size)
{
	memset(out, 0, size);
	if (!has_left(reader, size))
		return;

	if (io_read_at(reader->fd, out, size, reader->position) < 0) {
		error_errno(reader->error, "cannot read offset %" PRIu64, reader->position);
		reader->failed = true;
	}
	reader->position += size;
}

static uint64_t get_number(struct reader *reader, size_t width)
{
	uint8_t bytes[8];

	get_bytes(reader, bytes, width);
	return bytes_load(bytes, width, reader->big_endian);
}

static void get_string(struct reader *reader, char *out, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		get_bytes(reader, &out[i], 1);
		if (!out[i])
			return;
	}

	out[0] = '\0';
	reject(reader, "a name does not end");
}

static void expect_string(struct reader *reader, const char *expected)
{
	char found[16];

	get_string(reader, found, sizeof(found));
	if (strcmp(found, expected) != 0)
		reject(reader, "a section has the wrong name");
}

static void get_section(struct reader *reader, size_t width, struct buffer *out)
{
	uint64_t size = get_number(reader, width);
	char *room;

	if (!has_left(reader, size))
		return;

	room = buffer_extend(out, (size_t)size);
	if (room)
		get_bytes(reader, room, (size_t)size);
	else
		run_out_of_memory(reader);
}

static void get_start(struct reader *reader, struct header *header)
{
	char magic[sizeof(HEADER_MAGIC)] = "", version[16];
	uint64_t order;

	if (reader->limit >= strlen(HEADER_MAGIC))
		get_bytes(reader, magic, strlen(HEADER_MAGIC));
	if (!reader->failed && strcmp(magic, HEADER_MAGIC) != 0) {
		error_set(reader->error, "not a trace.dat file");
		reader->failed = true;
	}

	get_string(reader, version, sizeof(version));
	if (!reader->failed && strcmp(version, "6") != 0) {
		error_set(reader->error,
			  "this is a version %s file; `trace-cmd convert --file-version 6` makes a "
			  "version 6 one",
			  version);
		reader->failed = true;
	}

	order = get_number(reader, 1);
	header->big_endian = reader->big_endian = order == 1;
	header->long_size = (uint8_t)get_number(reader, 1);
	header->page_size = (uint32_t)get_number(reader, 4);
	if (order > 1 || (header->long_size != 4 && header->long_size != 8) ||
	    !page_size_is_valid(header->page_size))
		reject(reader, "the byte order, long size or page size is impossible");
}

static void get_system(struct reader *reader, struct header *header, const char *system)
{
	for (uint64_t left = get_number(reader, 4); left && !reader->failed; left--) {
		CLEANUP(buffer_clear) struct buffer text = { 0 };

		get_section(reader, 8, &text);
		if (++reader->format_count > MAX_FORMATS)
			reject(reader, "there are too many event formats");
		if (!reader->failed &&
		    header_insert_format(header, header->format_count, system, &text) < 0)
			run_out_of_memory(reader);
	}
}

static void get_formats(struct reader *reader, struct header *header)
{
	uint64_t systems;

	get_system(reader, header, HEADER_FTRACE_SYSTEM);

	systems = get_number(reader, 4);
	if (systems > MAX_FORMATS)
		reject(reader, "there are too many event systems");

	for (; systems && !reader->failed; systems--) {
		char system[256];

		get_string(reader, system, sizeof(system));
		get_system(reader, header, system);
	}
}

/* Option contents that can be applied only after all options have been read. */
struct pending {
	struct buffer tables; /* each further buffer's table offset, as a uint64_t */
	struct strlist stats;
};

static void keep_buffer(struct reader *reader, struct header *header, struct pending *pending,
			const struct buffer *payload)
{
	uint64_t table;

	if (payload->size <= sizeof(table)) {
		reject(reader, "a buffer has no name");
		return;
	}

	table = bytes_load(payload->data, sizeof(table), header->big_endian);
	buffer_add(&pending->tables, &table, sizeof(table));
	if (pending->tables.failed ||
	    strlist_add(&header->buffers, payload->data + sizeof(table)) < 0)
		run_out_of_memory(reader);
}

/* Repeated DATE or OFFSET options add up. */
static void add_offset(int64_t *sum, const char *text)
{
	*sum = (int64_t)((uint64_t)*sum + (uint64_t)strtoll(text, NULL, 0));
}

static void keep_time_shift(struct reader *reader, struct header *header,
			    const struct buffer *payload)
{
	if (timebase_read_time_shift(&header->timebase, payload, header->big_endian) == 0)
		return;

	if (errno == ENOMEM)
		run_out_of_memory(reader);
	else
		reject(reader, "the TIME_SHIFT option is cut short");
}

static void keep_option(struct reader *reader, struct header *header, struct pending *pending,
			uint64_t id, struct buffer *payload)
{
	const char *text = buffer_text(payload);

	switch (id) {
	case HEADER_OPTION_DATE:
		add_offset(&header->date_us, text);
		break;
	case HEADER_OPTION_OFFSET:
		add_offset(&header->offset_ns, text);
		break;
	case HEADER_OPTION_TIME_SHIFT:
		keep_time_shift(reader, header, payload);
		break;
	case HEADER_OPTION_TSC2NSEC:
		timebase_read_tsc2nsec(&header->timebase, payload, header->big_endian);
		break;
	case HEADER_OPTION_CPUSTAT:
		if (strlist_add(&pending->stats, text) < 0)
			run_out_of_memory(reader);
		break;
	case HEADER_OPTION_BUFFER:
		keep_buffer(reader, header, pending, payload);
		break;
	case HEADER_OPTION_TRACECLOCK:
		text_format(header->clocks, sizeof(header->clocks), "%s", text);
		reader->clock_follows = true;
		break;
	case HEADER_OPTION_UNAME:
		text_format(header->uname, sizeof(header->uname), "%s", text);
		break;
	case HEADER_OPTION_VERSION:
		text_format(header->version, sizeof(header->version), "%s", text);
		break;
	case HEADER_OPTION_TRACEID:
		if (payload->size == sizeof(header->trace_id))
			header->trace_id = bytes_load(text, payload->size, header->big_endian);
		break;
	case HEADER_OPTION_TGIDS:
		buffer_truncate(payload, strlen(text));
		buffer_move(&header->tgids, payload);
		break;
	default:
		break;
	}
}

static void get_options(struct reader *reader, struct header *header, struct pending *pending)
{
	size_t count = 0;
	uint64_t id;

	while ((id = get_number(reader, 2)) != HEADER_OPTION_END) {
		CLEANUP(buffer_clear) struct buffer payload = { 0 };

		get_section(reader, 4, &payload);
		if (++count > MAX_OPTIONS || header->buffers.count >= MAX_BUFFERS)
			reject(reader, "there are too many options");
		if (!reader->failed)
			keep_option(reader, header, pending, id, &payload);
	}
}

/* Returns a number past the last buffer's for a name that is unknown. */
static size_t find_buffer(const struct header *header, const char *name)
{
	size_t length = strcspn(name, "\n"), i = 0;

	while (i < header->buffers.count && (strncmp(header->buffers.items[i], name, length) != 0 ||
					     header->buffers.items[i][length]))
		i++;
	return i + 1;
}

static void keep_note(const char *text, const char *label, char *note, size_t size)
{
	if (!text_starts_with(text, label))
		return;

	text += strlen(label);
	text_format(note, size, "%.*s", (int)strcspn(text, "\n"), text);
}

static void assign_stats(struct header *header, const struct strlist *stats)
{
	size_t buffer = 0;
	uint64_t cpu;

	for (size_t i = 0; i < stats->count; i++) {
		const char *text = stats->items[i];

		keep_note(text, HEADER_TRIGGER, header->trigger.text, HEADER_NOTE_SIZE);
		keep_note(text, HEADER_REMARK, header->remark, HEADER_NOTE_SIZE);
		keep_note(text, HEADER_BOOT, header->boot_id, BOOT_ID_SIZE);
		text_find_number(text, HEADER_TRIGGER_TIME, &header->trigger.time);
		wall_clock_decode(text, &header->wall_clock);
		if (text_starts_with(text, HEADER_BUFFER_STATS))
			buffer = find_buffer(header, text + strlen(HEADER_BUFFER_STATS));
		else if (buffer <= header->buffers.count && text_find_number(text, "CPU: ", &cpu) &&
			 cpu < header->cpu_count)
			text_format(header->streams[buffer * header->cpu_count + cpu].stats,
				    CPUSTAT_SIZE, "%s", text);
	}
}

static void get_table(struct reader *reader, struct header *header, size_t buffer)
{
	for (uint32_t cpu = 0; cpu < header->cpu_count; cpu++) {
		struct header_stream *stream = &header->streams[buffer * header->cpu_count + cpu];

		stream->entry = reader->position;
		stream->offset = get_number(reader, 8);
		stream->size = get_number(reader, 8);
	}
}

/* Some writers leave the clock option empty, and give the clock only here. */
static void get_clock_in_use(struct reader *reader, struct header *header)
{
	CLEANUP(buffer_clear) struct buffer in_use = { 0 };

	get_section(reader, 8, &in_use);
	if (!strchr(header->clocks, '['))
		text_format(header->clocks, sizeof(header->clocks), "%s", buffer_text(&in_use));
}

/* Not every writer repeats the clock after a further table, so its absence is no fault. */
static void skip_clock_in_use(struct reader *reader)
{
	uint64_t size;

	if (!reader->clock_follows || reader->limit - reader->position <= 8)
		return;

	size = get_number(reader, 8);
	if (size && size <= MIN(LONGEST_CLOCK_LIST, reader->limit - reader->position))
		reader->position += size;
	else
		reader->position -= 8;
}

static void get_further_tables(struct reader *reader, struct header *header, struct header_map *map,
			       const struct pending *pending)
{
	for (size_t i = 0; i < header->buffers.count && !reader->failed; i++) {
		uint64_t table;

		memcpy(&table, buffer_text(&pending->tables) + i * sizeof(table), sizeof(table));
		reader->limit = reader->file_size;
		reader->position = MIN(table, reader->limit);
		expect_string(reader, HEADER_TAG_FLYRECORD);
		get_table(reader, header, i + 1);

		/* A table that directly follows the header counts as part of the header. */
		if (table - map->end < HEADER_TABLE_ENTRY_SIZE && !reader->failed) {
			if (reader->clock_follows && reader->limit - reader->position > 8)
				get_clock_in_use(reader, header);
			map->end = reader->position;
		} else if (!reader->failed) {
			skip_clock_in_use(reader);
		}
		map->tables_end = MAX(map->tables_end, reader->position);
	}
}

static void get_trailer(struct reader *reader, struct header *header, struct header_map *map)
{
	uint64_t cpu_count = get_number(reader, 4);
	struct pending pending = { 0 };
	char tag[HEADER_TAG_SIZE];

	if (cpu_count == 0 || cpu_count > HEADER_MAX_CPUS)
		reject(reader, "the CPU count is impossible");

	get_string(reader, tag, sizeof(tag));
	if (strcmp(tag, HEADER_TAG_OPTIONS) == 0) {
		get_options(reader, header, &pending);
		get_string(reader, tag, sizeof(tag));
	}

	header->latency = strcmp(tag, HEADER_TAG_LATENCY) == 0;
	if (strcmp(tag, HEADER_TAG_OPTIONS) == 0)
		reject(reader, "there is a second block of options");
	if (!header->latency && strcmp(tag, HEADER_TAG_FLYRECORD) != 0)
		reject(reader, "there is neither a CPU table nor a latency trace");
	if (cpu_count * (1 + header->buffers.count) > HEADER_MAX_STREAMS)
		reject(reader, "there are too many buffers for so many CPUs");
	if (!header->latency)
		has_left(reader, cpu_count * HEADER_TABLE_ENTRY_SIZE);
	if (!reader->failed && header_set_cpu_count(header, (uint32_t)cpu_count) < 0)
		run_out_of_memory(reader);

	assign_stats(header, &pending.stats);
	if (!header->latency)
		get_table(reader, header, 0);
	if (!header->latency && reader->clock_follows)
		get_clock_in_use(reader, header);
	map->end = map->tables_end = reader->position;
	if (!header->latency)
		get_further_tables(reader, header, map, &pending);

	buffer_clear(&pending.tables);
	strlist_clear(&pending.stats);
}

int header_read(int fd, struct header *header, struct header_map *map, struct error *error)
{
	struct reader reader = { .fd = fd, .error = error };

	*map = (struct header_map){ 0 };
	if (io_size(fd, &reader.file_size) < 0)
		return error_errno(error, "cannot tell the size");
	reader.limit = MIN(reader.file_size, HEADER_MAX_SIZE);

	get_start(&reader, header);
	expect_string(&reader, "header_page");
	get_section(&reader, 8, &header->header_page);
	expect_string(&reader, "header_event");
	get_section(&reader, 8, &header->header_event);
	get_formats(&reader, header);
	get_section(&reader, 4, &header->symbols);
	get_section(&reader, 4, &header->printk);

	map->names = reader.position;
	get_section(&reader, 8, &header->names);

	map->trailer = reader.position;
	get_trailer(&reader, header, map);

	return reader.failed ? -1 : 0;
}
