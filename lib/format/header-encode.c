/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "base/io.h"
#include "base/text.h"
#include "format/bytes.h"
#include "format/header-encode-private.h"

/* Trace Compass refuses a file in which either section is empty. */
#define NO_SYMBOLS "0000000000000001 t no_symbols\n"
#define NO_PRINTK "0x1 : \"no formats\"\n"

void encode_number(const struct encoder *encoder, uint64_t value, size_t width)
{
	char *room = buffer_extend(encoder->out, width);

	if (room)
		bytes_store(room, value, width, encoder->big_endian);
}

void encode_string(const struct encoder *encoder, const char *text)
{
	buffer_add(encoder->out, text, strlen(text) + 1);
}

static void encode_counted(const struct encoder *encoder, size_t width, const char *data,
			   size_t size)
{
	encode_number(encoder, size, width);
	buffer_add(encoder->out, data, size);
}

static void put_table(const struct encoder *encoder, const struct buffer *text,
		      const char *if_empty)
{
	if (text->size)
		encode_counted(encoder, 4, text->data, text->size);
	else
		encode_counted(encoder, 4, if_empty, strlen(if_empty));
}

static void put_system(const struct encoder *encoder, const struct header *header,
		       const char *system)
{
	uint32_t count = 0;

	for (size_t i = 0; i < header->format_count; i++)
		count += strcmp(header->formats[i].system, system) == 0;

	encode_number(encoder, count, 4);
	for (size_t i = 0; i < header->format_count; i++) {
		const struct event_format *format = &header->formats[i];

		if (strcmp(format->system, system) == 0)
			encode_counted(encoder, 8, format->text.data, format->text.size);
	}
}

static bool opens_named_system(const struct header *header, size_t index)
{
	const char *system = header->formats[index].system;

	return strcmp(system, HEADER_FTRACE_SYSTEM) != 0 &&
	       (index == 0 || strcmp(system, header->formats[index - 1].system) != 0);
}

static void put_formats(const struct encoder *encoder, const struct header *header)
{
	uint32_t systems = 0;

	for (size_t i = 0; i < header->format_count; i++)
		systems += opens_named_system(header, i);

	encode_number(encoder, systems, 4);
	for (size_t i = 0; i < header->format_count; i++) {
		if (opens_named_system(header, i)) {
			encode_string(encoder, header->formats[i].system);
			put_system(encoder, header, header->formats[i].system);
		}
	}
}

void encode_start(const struct encoder *encoder, const struct header *header)
{
	buffer_add_text(encoder->out, HEADER_MAGIC);
	encode_string(encoder, header_is_v7(header) ? "7" : "6");
	encode_number(encoder, header->big_endian, 1);
	encode_number(encoder, header->long_size, 1);
	encode_number(encoder, header->page_size, 4);
}

void encode_part(const struct encoder *encoder, const struct header *header,
		 enum header_option part)
{
	switch (part) {
	case HEADER_OPTION_HEADERS:
		encode_string(encoder, "header_page");
		encode_counted(encoder, 8, header->header_page.data, header->header_page.size);
		encode_string(encoder, "header_event");
		encode_counted(encoder, 8, header->header_event.data, header->header_event.size);
		break;
	case HEADER_OPTION_FTRACE_FORMATS:
		put_system(encoder, header, HEADER_FTRACE_SYSTEM);
		break;
	case HEADER_OPTION_FORMATS:
		put_formats(encoder, header);
		break;
	case HEADER_OPTION_SYMBOLS:
		put_table(encoder, &header->symbols, NO_SYMBOLS);
		break;
	default:
		put_table(encoder, &header->printk, NO_PRINTK);
		break;
	}
}

static void put_up_to(const struct encoder *encoder, const struct header *header,
		      enum header_option end)
{
	encode_start(encoder, header);
	for (enum header_option part = HEADER_OPTION_HEADERS; part < end; part++)
		encode_part(encoder, header, part);
}

void header_encode_metadata(const struct header *header, struct buffer *out)
{
	if (header_is_v7(header))
		encode_v7_metadata(header, out);
	else
		put_up_to(&(struct encoder){ out, header->big_endian }, header,
			  HEADER_OPTION_NAMES);
}

int header_write_metadata(const struct header *header, int fd, uint64_t *size,
			  struct file_range *left_out)
{
	const struct buffer *symbols = &header->symbols;
	CLEANUP(buffer_clear) struct buffer rest = { 0 };
	const struct encoder encoder = { &rest, header->big_endian };
	size_t apart = header_is_v7(header) ? 0 : symbols->size, split = 0;

	if (apart) {
		put_up_to(&encoder, header, HEADER_OPTION_SYMBOLS);
		encode_number(&encoder, apart, 4);
		split = rest.size;
		encode_part(&encoder, header, HEADER_OPTION_PRINTK);
	} else {
		header_encode_metadata(header, &rest);
	}
	*size = rest.size + apart;

	if (rest.failed)
		return io_fail(ENOMEM);
	if (io_write_at(fd, rest.data, split, 0) < 0)
		return -1;

	if (left_out && apart && fallocate(fd, 0, (off_t)split, (off_t)apart) == 0)
		*left_out = (struct file_range){ split, apart };
	else if (io_write_at(fd, symbols->data, apart, split) < 0)
		return -1;
	return io_write_at(fd, rest.data + split, rest.size - split, split + apart);
}

uint64_t header_metadata_size(const struct header *header)
{
	uint64_t size = KIB + header->header_page.size + header->header_event.size +
			header->symbols.size + header->printk.size + header->btf.size +
			header->modules.size;

	for (size_t i = 0; i < header->format_count; i++)
		size += header->formats[i].text.size + strlen(header->formats[i].system) + 16;
	return size;
}

void header_encode_names(const struct header *header, uint64_t file_offset, struct buffer *out)
{
	const struct encoder encoder = { out, header->big_endian };

	if (header_is_v7(header))
		encode_v7_names_prefix(header, file_offset, out);
	encode_counted(&encoder, 8, header->names.data, header->names.size);
}

void header_encode_option(uint64_t id, const char *data, size_t size, bool big_endian,
			  struct buffer *out)
{
	const struct encoder encoder = { out, big_endian };

	encode_number(&encoder, id, 2);
	encode_counted(&encoder, 4, data, size);
}

static void put_text_option(const struct encoder *encoder, enum header_option id, const char *text)
{
	if (*text)
		header_encode_option(id, text, strlen(text) + 1, encoder->big_endian, encoder->out);
}

static void put_number_option(const struct encoder *encoder, enum header_option id, int64_t value)
{
	if (value)
		put_text_option(encoder, id, text_printf("%" PRId64, value).text);
}

static void put_note(const struct encoder *encoder, const char *label, const char *note)
{
	if (*note)
		put_text_option(encoder, HEADER_OPTION_CPUSTAT,
				text_printf("%s%s\n", label, note).text);
}

static void put_trigger(const struct encoder *encoder, const struct firing *trigger)
{
	put_note(encoder, HEADER_TRIGGER, trigger->text);
	if (trigger->time)
		put_note(encoder, HEADER_TRIGGER_TIME, text_printf("%" PRIu64, trigger->time).text);
}

static void put_wall_clock(const struct encoder *encoder, const struct header *header)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };

	wall_clock_encode(&header->wall_clock, header_is_partial(header), &text);
	put_text_option(encoder, HEADER_OPTION_CPUSTAT, buffer_text(&text));
	encoder->out->failed |= text.failed;
}

static void put_stats(const struct encoder *encoder, const struct header *header)
{
	put_trigger(encoder, &header->trigger);
	put_note(encoder, HEADER_REMARK, header->remark);
	put_note(encoder, HEADER_BOOT, header->boot_id);
	put_note(encoder, HEADER_DISKS, header->disks);
	put_wall_clock(encoder, header);
	for (uint32_t i = 0; i < header->stream_count; i++) {
		const char *buffer = header_buffer_name(header, i);

		if (i && i % header->cpu_count == 0)
			put_text_option(
				encoder, HEADER_OPTION_CPUSTAT,
				text_printf(HEADER_BUFFER_STATS "%.*s\n\n", NAME_MAX, buffer).text);
		put_text_option(encoder, HEADER_OPTION_CPUSTAT, header->streams[i].stats);
	}
}

/* These come after all other CPUSTATs, since trace-cmd prints those as one string. */
static void put_lines(const struct encoder *encoder, const struct header *header, const char *label,
		      const struct header_text *lines)
{
	size_t size = MAX(lines->text.size, header_is_partial(header) ? lines->room : 0);

	encoder->out->failed |= lines->text.failed;
	if (!size)
		return;

	encode_number(encoder, HEADER_OPTION_CPUSTAT, 2);
	encode_number(encoder, strlen(label) + size + 2, 4);
	encode_string(encoder, "");
	buffer_add_text(encoder->out, label);
	buffer_add_text(encoder->out, buffer_text(&lines->text));
	buffer_fill(encoder->out, 0, size - lines->text.size + 1);
}

void encode_options(const struct encoder *encoder, const struct header *header)
{
	put_stats(encoder, header);
	put_lines(encoder, header, HEADER_COVERAGE, &header->coverage);
	put_lines(encoder, header, HEADER_TASK_HISTORY, &header->task_history);
	put_text_option(encoder, HEADER_OPTION_TRACECLOCK, header->latency ? "" : header->clocks);
	put_text_option(encoder, HEADER_OPTION_UNAME, header->uname);
	put_text_option(encoder, HEADER_OPTION_VERSION, header->version);
	put_number_option(encoder, HEADER_OPTION_DATE, header->date_us);
	put_number_option(encoder, HEADER_OPTION_OFFSET, header->offset_ns);
	put_text_option(encoder, HEADER_OPTION_TGIDS, buffer_text(&header->tgids));
	buffer_add(encoder->out, header->other_options.data, header->other_options.size);

	encode_number(encoder, HEADER_OPTION_TRACEID, 2);
	encode_number(encoder, sizeof(header->trace_id), 4);
	encode_number(encoder, header->trace_id, sizeof(header->trace_id));
}

/* The BUFFER options come first; put_v6_trailer() fills in their offsets. */
static void put_v6_options(const struct encoder *encoder, const struct header *header)
{
	for (size_t i = 0; i < header->buffers.count; i++) {
		encode_number(encoder, HEADER_OPTION_BUFFER, 2);
		encode_number(encoder, 8 + strlen(header->buffers.items[i]) + 1, 4);
		encode_number(encoder, 0, 8);
		encode_string(encoder, header->buffers.items[i]);
	}

	encode_options(encoder, header);
	encode_number(encoder, HEADER_OPTION_END, 2);
}

/* Readers expect "[clock]" after a CPU table whenever the clock option is there. */
static void put_cpu_table(const struct encoder *encoder, const struct header *header, size_t buffer)
{
	const struct header_stream *streams = &header->streams[buffer * header->cpu_count];
	char clock[64], in_brackets[sizeof(clock) + 2];

	encode_string(encoder, HEADER_TAG_FLYRECORD);
	for (uint32_t cpu = 0; cpu < header->cpu_count; cpu++) {
		encode_number(encoder, streams[cpu].offset, 8);
		encode_number(encoder, streams[cpu].size, 8);
	}

	header_clock(header, clock, sizeof(clock));
	text_format(in_brackets, sizeof(in_brackets), "[%s]", clock);
	if (header->clocks[0])
		encode_counted(encoder, 8, in_brackets, strlen(in_brackets));
}

static size_t put_v6_trailer(const struct header *header, uint64_t file_offset, struct buffer *out)
{
	const struct encoder encoder = { out, header->big_endian };
	size_t start = out->size, option, first_table;

	encode_number(&encoder, header->cpu_count, 4);
	encode_string(&encoder, HEADER_TAG_OPTIONS);
	option = out->size;
	put_v6_options(&encoder, header);

	first_table = out->size;
	if (header->latency)
		encode_string(&encoder, HEADER_TAG_LATENCY);
	else
		put_cpu_table(&encoder, header, 0);

	for (size_t i = 0; i < header->buffers.count && !out->failed; i++) {
		size_t passed = out->size - first_table;

		buffer_fill(out, 0, (size_t)round_up(passed, HEADER_TABLE_ENTRY_SIZE) - passed);
		bytes_store(out->data + option + 6, file_offset + out->size - start, 8,
			    header->big_endian);
		option += 6 + 8 + strlen(header->buffers.items[i]) + 1;
		put_cpu_table(&encoder, header, i + 1);
	}

	return first_table + HEADER_TAG_SIZE - start;
}

size_t header_encode_trailer(const struct header *header, uint64_t file_offset, struct buffer *out)
{
	if (header_is_v7(header))
		return encode_v7_trailer(header, file_offset, out);
	return put_v6_trailer(header, file_offset, out);
}
