/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "convert/decoder.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <trace-seq.h>

#include "base/table.h"
#include "base/text.h"

struct type {
	const struct event_format *format;
	struct tep_event *parsed;
	bool was_parsed;
	bool prints_symbols;
};

struct decoder {
	const struct header *header;
	struct tep_handle *tep;
	struct tep_plugin_list *plugins;
	struct trace_seq text;
	bool has_symbols;
	bool has_constants;
	struct table constants; /* of struct buffer, by address */
	struct type types[EVENT_IDS];
};

/* libtraceevent gives up at the first line that it cannot read. */
static void register_names(struct decoder *decoder)
{
	for (struct line line = { 0 };
	     text_next_line(buffer_text(&decoder->header->names), &line);) {
		char *rest, name[64];
		long pid = isdigit((unsigned char)*line.start) ? strtol(line.start, &rest, 10) : 0;

		if (pid <= 0 || pid > INT32_MAX || *rest != ' ')
			continue;

		rest += strspn(rest, " ");
		text_format(name, sizeof(name), "%.*s", (int)strcspn(rest, "\n"), rest);
		tep_register_comm(decoder->tep, name, (int)pid);
	}
}

struct decoder *decoder_new(const struct header *header, const struct page_layout *layout,
			    bool plugins, struct error *error)
{
	struct decoder *decoder = alloc_zeroed(sizeof(*decoder), error);
	uint32_t id;

	if (!decoder)
		return NULL;

	decoder->header = header;
	decoder->constants.value_size = sizeof(struct buffer);
	decoder->tep = tep_alloc();
	trace_seq_init(&decoder->text);
	if (!decoder->tep) {
		decoder_free(decoder);
		error_no_memory(error);
		return NULL;
	}

	tep_set_loglevel(TEP_LOG_NONE);
	tep_set_file_bigendian(decoder->tep,
			       header->big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	tep_set_long_size(decoder->tep, (int)layout->commit_size);
	tep_set_page_size(decoder->tep, (int)header->page_size);
	tep_set_cpus(decoder->tep, (int)header->cpu_count);
	tep_parse_printk_formats(decoder->tep, buffer_text(&header->printk));
	register_names(decoder);
	if (plugins)
		decoder->plugins = tep_load_plugins(decoder->tep);

	for (size_t i = 0; i < header->format_count; i++)
		if (event_format_id(&header->formats[i], &id))
			decoder->types[id].format = &header->formats[i];
	return decoder;
}

void decoder_free(struct decoder *decoder)
{
	if (!decoder)
		return;

	for (struct buffer *text = table_first(&decoder->constants); text; text = table_next(text))
		buffer_clear(text);
	table_clear(&decoder->constants);
	trace_seq_destroy(&decoder->text);
	tep_unload_plugins(decoder->plugins, decoder->tep);
	tep_free(decoder->tep);
	free(decoder);
}

static void load_symbols(struct decoder *decoder)
{
	if (!decoder->has_symbols)
		tep_parse_kallsyms(decoder->tep, buffer_text(&decoder->header->symbols));
	decoder->has_symbols = true;
}

struct tep_event *decoder_type(struct decoder *decoder, uint32_t id)
{
	struct type *type = &decoder->types[id];
	const char *text;

	if (type->was_parsed || !type->format)
		return type->parsed;

	/* If only its way of printing cannot be parsed, the event is there all the same. */
	text = buffer_text(&type->format->text);
	tep_parse_event(decoder->tep, text, type->format->text.size, type->format->system);
	type->parsed = tep_find_event(decoder->tep, (int)id);
	type->was_parsed = true;
	type->prints_symbols = strstr(text, "%p") || strstr(text, "call_site") ||
			       strstr(text, "_stext") || strstr(text, " function;") ||
			       strcmp(type->format->system, HEADER_FTRACE_SYSTEM) == 0;
	return type->parsed;
}

struct tep_event *decoder_type_named(struct decoder *decoder, const char *name)
{
	const struct header *header = decoder->header;
	char own[256];
	uint32_t id;

	for (size_t i = 0; i < header->format_count; i++)
		if (text_starts_with(name, header->formats[i].system) &&
		    event_format_name(&header->formats[i], own, sizeof(own)) &&
		    strcmp(own, name) == 0 && event_format_id(&header->formats[i], &id))
			return decoder_type(decoder, id);
	return NULL;
}

int decoder_list_types(const struct decoder *decoder, struct strlist *names)
{
	char name[256];

	for (size_t i = 0; i < decoder->header->format_count; i++)
		if (event_format_name(&decoder->header->formats[i], name, sizeof(name)) &&
		    strlist_add(names, name) < 0)
			return -1;
	return 0;
}

const char *decoder_task(struct decoder *decoder, int32_t pid)
{
	return tep_data_comm_from_pid(decoder->tep, pid);
}

const char *decoder_symbol(struct decoder *decoder, uint64_t address)
{
	load_symbols(decoder);
	return tep_find_function(decoder->tep, address);
}

/* Each line is `0xADDRESS : "TEXT"`. libtraceevent keeps its own table of them to itself. */
static void load_constants(struct decoder *decoder)
{
	for (struct line line = { 0 };
	     text_next_line(buffer_text(&decoder->header->printk), &line);) {
		uint64_t address = strtoull(line.start, NULL, 16);
		size_t start = strcspn(line.start, "\"\n") + 1;
		struct buffer *text = NULL;

		if (start < (size_t)line.length)
			text = table_add(&decoder->constants, &address, sizeof(address));
		if (text && !text->size)
			buffer_add(text, line.start + start, (size_t)line.length - start - 1);
	}
	decoder->has_constants = true;
}

const char *decoder_constant(struct decoder *decoder, uint64_t address)
{
	const struct buffer *text;

	if (!decoder->has_constants)
		load_constants(decoder);
	text = table_find(&decoder->constants, &address, sizeof(address));
	return text ? buffer_text(text) : NULL;
}

struct line decoder_print(struct decoder *decoder, const struct trace_event *event, bool raw)
{
	struct trace_seq *text = &decoder->text;
	struct tep_record record = {
		.ts = header_shown_time(decoder->header, event->time),
		.size = (int)event->size,
		.data = without_const(event->data),
		.cpu = (int)(event->stream % decoder->header->cpu_count),
	};

	trace_seq_reset(text);
	if (!decoder_type(decoder, event->id)) {
		trace_seq_printf(text, "[the file has no format for id %" PRIu32 "]", event->id);
	} else {
		if (decoder->types[event->id].prints_symbols)
			load_symbols(decoder);
		tep_print_event(decoder->tep, text, &record, "%s",
				raw ? TEP_PRINT_INFO_RAW : TEP_PRINT_INFO);
	}

	if (text->len && text->buffer[text->len - 1] == '\n')
		text->len--;
	trace_seq_terminate(text);
	return (struct line){ text->buffer, (int)strlen(text->buffer) };
}
