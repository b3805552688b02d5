/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Writes made-up traces as a script on standard input says. Times are in nanoseconds.
 *
 *   shape big|little LONG_SIZE PAGE_SIZE CPUS BUFFERS   must come first
 *   boot TEXT | id NUMBER | clocks TEXT | compression NAME | first-id NUMBER | symbol LINE
 *   disks TEXT
 *   foreign                                             the files are another writer's
 *   date TIME DATE | trigger TIME TEXT                  these two lines are for the next file only
 *   coverage LINE | history LINE | waiting STREAM COUNT | wrapped STREAM
 *   lose STREAM COUNT                                   0 is an unknown number
 *   kind SYSTEM NAME FIELD...                           adds to kinds[], or replaces a row
 *   event STREAM TIME PID[:FLAGS] NAME VALUE...         see kinds[]; only added ones have flags
 *   rotate PATH | dump PATH                             write the events since the last file
 */
#include <ctype.h>
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../support/sample.h"
#include "base/io.h"
#include "base/text.h"
#include "format/bytes.h"
#include "format/page-builder.h"
#include "format/trace-writer.h"

#define MOST_STREAMS 64
#define MOST_KINDS 48
#define TEXT_SIZE 16

/* A field is a signed number of 8 bytes; or text after '$'; or the rest of the line after '*';
 * or a stack after '@'. */
static struct kind {
	const char *system;
	const char *name;
	const char *fields[8];
	const char *print;
	bool has_flags;
} kinds[MOST_KINDS] = {
	{ "ftrace", "print", { "ip", "*buf" }, .print = "\"%ps: %s\", (void *)REC->ip, REC->buf" },
	{ "sample",
	  "tick",
	  { "number", "$word" },
	  .print = "\"number=%lld word=%s\", REC->number, REC->word" },
	{ "sched", "sched_waking", { "pid" }, .print = "\"pid=%lld\", REC->pid" },
	{ "sched",
	  "sched_switch",
	  { "$prev_comm", "prev_pid", "prev_state", "$next_comm", "next_pid" },
	  .print = "\"\"" },
	{ "block",
	  "block_rq_issue",
	  { "dev", "sector", "nr_sector", "$rwbs", "$comm" },
	  .print = "\"\"" },
	{ "block", "block_rq_complete", { "dev", "sector", "nr_sector" }, .print = "\"\"" },
	{ "block", "block_rq_requeue", { "dev", "sector", "nr_sector" }, .print = "\"\"" },
	{ "sched", "sched_wakeup", { "pid", "target_cpu" }, .print = "\"pid=%lld\", REC->pid" },
	{ "ftrace", "funcgraph_entry", { "func", "depth" }, .print = "\"\"" },
	{ "ftrace", "funcgraph_exit", { "func", "depth", "calltime", "rettime" }, .print = "\"\"" },
};

static struct stream {
	struct page_builder builder;
	struct buffer pages;
	struct cpustat stat;
	bool follows_loss;
	uint64_t lost;
	uint64_t waiting;
	uint64_t overrun; /* since the first file, as the kernel counts */
	uint8_t page[64 * KIB];
} streams[MOST_STREAMS];

static struct header header;
static struct page_layout layout;
static uint32_t first_id = 20;
static bool is_foreign;
static struct error error;

static char *word(char **line)
{
	return *line ? strsep(line, " ") : (errx(2, "a word is missing"), NULL);
}

static uint64_t number(char **line)
{
	return strtoull(word(line), NULL, 0);
}

static void add_format(struct header *to, const struct kind *kind)
{
	static const char flags[] =
		"\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n";
	struct buffer text = { 0 };
	size_t offset = EVENT_HEAD_SIZE;

	buffer_add_text(
		&text,
		text_printf("name: %s\nID: %td\nformat:\n"
			    "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
			    "%s\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n",
			    kind->name, first_id + (kind - kinds), kind->has_flags ? flags : "")
			.text);
	for (const char *const *field = kind->fields; *field; field++) {
		bool is_number = isalpha((unsigned char)**field);
		size_t size = is_number ? 8 : (**field == '$') * TEXT_SIZE;
		const char *bounds = size ? "[16]" : "[]";

		if (**field == '@') {
			buffer_printf(
				&text,
				"\tfield:int size;\toffset:%zu;\tsize:4;\tsigned:1;\n"
				"\tfield:unsigned long %s[8];\toffset:%zu;\tsize:64;\tsigned:0;\n",
				offset, *field + 1, offset + 8);
			continue;
		}
		buffer_add_text(&text,
				text_printf("\tfield:%s %s%s;\toffset:%zu;\tsize:%zu;\tsigned:1;\n",
					    is_number ? "long long" : "char", *field + !is_number,
					    is_number ? "" : bounds, offset, size)
					.text);
		offset += size;
	}
	buffer_add_text(&text, text_printf("\nprint fmt: %s\n", kind->print).text);
	header_add_format(to, kind->system, &text);
}

static void end_page(struct stream *stream)
{
	if (page_builder_finish(&stream->builder))
		buffer_add(&stream->pages, stream->page, layout.size);
}

/* Returns the first free row if there is none of that name. */
static struct kind *find_kind(const char *name)
{
	struct kind *kind = kinds;

	while (kind->name && strcmp(kind->name, name) != 0)
		if (++kind == kinds + MOST_KINDS - 1)
			errx(2, "too many kinds");
	return kind;
}

static void add_kind(const char *text)
{
	static char texts[MOST_KINDS][256];
	static size_t count;
	struct kind added = { .print = "\"\"", .has_flags = true };
	char *line = texts[count++ % MOST_KINDS];

	text_format(line, sizeof(*texts), "%s", text ? text : "");
	added.system = word(&line);
	added.name = word(&line);
	for (size_t i = 0; line && i < ARRAY_SIZE(added.fields) - 1; i++)
		added.fields[i] = word(&line);
	*find_kind(added.name) = added;
}

static void encode_stack(char *line, struct buffer *data)
{
	size_t start = data->size, depth = 0;

	buffer_fill(data, 0, 8);
	for (; line; depth++)
		bytes_store(buffer_extend(data, 8), number(&line), 8, layout.big_endian);
	bytes_store(data->data + start, depth, 4, layout.big_endian);
}

static void encode_event(char *line, struct buffer *data)
{
	char *flags;
	uint64_t pid = strtoull(word(&line), &flags, 0);
	const char *name = word(&line);
	const struct kind *kind = find_kind(name);

	if (!kind->name)
		errx(2, "no such event %s", name);

	buffer_fill(data, 0, EVENT_HEAD_SIZE);
	bytes_store(data->data, first_id + (uint64_t)(kind - kinds), 2, layout.big_endian);
	bytes_store(data->data + 2, *flags ? strtoull(flags + 1, NULL, 0) : 0, 1,
		    layout.big_endian);
	bytes_store(data->data + 4, pid, 4, layout.big_endian);
	for (const char *const *field = kind->fields; *field; field++) {
		if (**field == '*')
			buffer_add_text(data, line);
		else if (**field == '@')
			encode_stack(line, data);
		else if (**field == '$')
			strncpy(buffer_extend(data, TEXT_SIZE), word(&line), TEXT_SIZE);
		else
			bytes_store(buffer_extend(data, 8), number(&line), 8, layout.big_endian);
	}
	buffer_fill(data, 0, 4 - data->size % 4);
}

static void add_event(char *line)
{
	CLEANUP(buffer_clear) struct buffer data = { 0 };
	struct stream *stream = &streams[number(&line) % MOST_STREAMS];
	struct trace_event event = { .timestamp = number(&line) };

	encode_event(line, &data);
	event.data = (const uint8_t *)data.data;
	event.size = (uint32_t)data.size;
	if (stream->follows_loss) {
		end_page(stream);
		page_builder_mark_loss(&stream->builder, stream->lost);
	}
	if (!page_builder_add(&stream->builder, &event)) {
		end_page(stream);
		page_builder_add(&stream->builder, &event);
	}

	stream->stat.events++;
	stream->stat.lost += stream->lost;
	stream->overrun += stream->lost;
	stream->stat.lost_exact &= stream->lost || !stream->follows_loss;
	stream->follows_loss = false;
	stream->lost = 0;
}

static void add_loss(char *line)
{
	struct stream *stream = &streams[number(&line) % MOST_STREAMS];

	stream->follows_loss = true;
	stream->lost = number(&line);
}

static void describe_stream(struct stream *stream, uint32_t cpu, char text[CPUSTAT_SIZE])
{
	struct cpustat *stat = &stream->stat;

	stat->bytes = stream->pages.size;
	text_format(stat->kernel, sizeof(stat->kernel),
		    "entries: %" PRIu64 "\noverrun: %" PRIu64 "\n", stream->waiting,
		    is_foreign ? stat->lost + stat->wrapped : stream->overrun);
	if (is_foreign)
		text_format(text, CPUSTAT_SIZE, "CPU: %" PRIu32 "\n%s", cpu, stat->kernel);
	else
		cpustat_encode(stat, cpu, false, text);
	stream->waiting = 0;
}

static void describe(struct header *file, bool rotates)
{
	if (header_copy_description(file, &header) < 0)
		errx(1, "no memory");

	file->trigger = header.trigger;
	text_format(file->version, sizeof(file->version), is_foreign ? "3.1.6" : PACKAGE_STRING);
	buffer_move(&file->coverage.text, &header.coverage.text);
	buffer_move(&file->task_history.text, &header.task_history.text);
	buffer_add_text(&file->header_page, header.header_page.data);
	buffer_add_text(&file->header_event, header.header_event.data);
	buffer_add_text(&file->symbols, header.symbols.data);
	for (int pid = 1; pid < 10; pid++)
		buffer_add_text(&file->names, text_printf("%d task%d\n", pid, pid).text);
	for (size_t i = 0; kinds[i].name; i++)
		add_format(file, &kinds[i]);

	for (uint32_t i = 0; i < file->stream_count; i++) {
		struct cpustat *stat = &streams[i].stat;

		end_page(&streams[i]);
		describe_stream(&streams[i], i % file->cpu_count, file->streams[i].stats);
		streams[i].overrun *= rotates;
		*stat = (struct cpustat){
			.lost_exact = true,
			.earlier = rotates ? stat->earlier + stat->events + stat->lost : 0
		};
	}
}

static void write_file(const char *path, bool rotates)
{
	CLEANUP(io_close) int fd = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
	CLEANUP(header_clear) struct header file = { 0 };
	struct trace_writer *writer;

	describe(&file, rotates);
	writer = trace_writer_new(fd, &file, &error);
	for (uint32_t i = 0; writer && i < file.stream_count; i++) {
		for (size_t at = 0; at < streams[i].pages.size; at += layout.size)
			trace_writer_add_page(writer, i, (uint8_t *)streams[i].pages.data + at,
					      &error);
		buffer_clear(&streams[i].pages);
	}
	if (error_is_set(&error) || trace_writer_finish(writer, NULL, &error) < 0)
		errx(1, "%s: %s", path, error.message);

	trace_writer_free(writer);
	wall_clock_clear(&header.wall_clock);
	header.trigger = (struct firing){ 0 };
}

static void set_shape(char *line)
{
	struct sample_shape shape = { .big_endian = strcmp(word(&line), "big") == 0 };

	shape.kernel_long_size = shape.long_size = (uint8_t)number(&line);
	shape.page_size = (uint32_t)number(&line);
	shape.cpu_count = (uint32_t)number(&line);
	shape.further_buffers = (uint32_t)number(&line) - 1;
	sample_header(&shape, &header, &layout);
	buffer_truncate(&header.symbols, 0);
	buffer_add_text(&header.symbols,
			"1000 T first\n2000 T second\n3000 T unused\nf000 T _etext\n");

	for (size_t i = 0; i < MOST_STREAMS; i++) {
		page_builder_init(&streams[i].builder, &layout, streams[i].page);
		streams[i].stat.lost_exact = true;
	}
}

static void add_date(char *line)
{
	uint64_t time = number(&line);

	wall_clock_add(&header.wall_clock, (struct wall_point){ time, number(&line) });
}

static void obey(char *line)
{
	const char *verb = word(&line);

	if (strcmp(verb, "event") == 0) {
		add_event(line);
	} else if (strcmp(verb, "kind") == 0) {
		add_kind(line);
	} else if (strcmp(verb, "disks") == 0) {
		text_format(header.disks, sizeof(header.disks), "%s", line ? line : "");
	} else if (strcmp(verb, "lose") == 0) {
		add_loss(line);
	} else if (strcmp(verb, "shape") == 0) {
		set_shape(line);
	} else if (strcmp(verb, "date") == 0) {
		add_date(line);
	} else if (strcmp(verb, "rotate") == 0 || strcmp(verb, "dump") == 0) {
		write_file(word(&line), *verb == 'r');
	} else if (strcmp(verb, "boot") == 0) {
		text_format(header.boot_id, sizeof(header.boot_id), "%s", word(&line));
	} else if (strcmp(verb, "clocks") == 0) {
		text_format(header.clocks, sizeof(header.clocks), "%s\n", word(&line));
	} else if (strcmp(verb, "symbol") == 0) {
		buffer_add_text(&header.symbols, text_printf("%s\n", line ? line : "").text);
	} else if (strcmp(verb, "coverage") == 0) {
		buffer_add_text(&header.coverage.text, text_printf("%s\n", line ? line : "").text);
	} else if (strcmp(verb, "history") == 0) {
		buffer_add_text(&header.task_history.text,
				text_printf("%s\n", line ? line : "").text);
	} else if (strcmp(verb, "waiting") == 0) {
		struct stream *stream = &streams[number(&line) % MOST_STREAMS];

		stream->waiting = number(&line);
	} else if (strcmp(verb, "wrapped") == 0) {
		streams[number(&line) % MOST_STREAMS].stat.wrapped = true;
	} else if (strcmp(verb, "foreign") == 0) {
		is_foreign = true;
	} else if (strcmp(verb, "id") == 0) {
		header.trace_id = number(&line);
	} else if (strcmp(verb, "first-id") == 0) {
		first_id = (uint32_t)number(&line);
	} else if (strcmp(verb, "trigger") == 0) {
		header.trigger.time = number(&line);
		text_format(header.trigger.text, sizeof(header.trigger.text), "%s",
			    line ? line : "");
	} else if (strcmp(verb, "compression") != 0 ||
		   storage_parse_compression(&header.storage, word(&line), &error) < 0) {
		errx(2, "cannot obey %s", verb);
	}
}

int main(void)
{
	static char line[8192];

	while (fgets(line, sizeof(line), stdin)) {
		line[strcspn(line, "\n")] = '\0';
		obey(line);
	}
	return 0;
}
