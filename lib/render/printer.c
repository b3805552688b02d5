/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/printer.h"

#include <event-parse.h>
#include <inttypes.h>
#include <trace-seq.h>

/* libtraceevent follows any 16-bit offset and length in an event. */
#define SLACK (128 * KIB)

struct printer {
	const struct trace_set *set;
	struct tep_handle *tep;
	struct tep_plugin_list *plugins;
	struct trace_seq text;
	uint8_t *data;
	bool has_symbols;
	bool is_parsed[EVENT_IDS];
};

struct printer *printer_new(const struct trace_set *set, bool plugins, struct error *error)
{
	const struct header *header = trace_set_header(set);
	struct printer *printer = alloc_zeroed(sizeof(*printer), error);

	if (!printer)
		return NULL;

	printer->set = set;
	printer->tep = tep_alloc();
	printer->data = calloc(1, header->page_size + SLACK);
	trace_seq_init(&printer->text);
	if (!printer->tep || !printer->data) {
		printer_free(printer);
		error_no_memory(error);
		return NULL;
	}

	tep_set_loglevel(TEP_LOG_NONE);
	tep_set_file_bigendian(printer->tep,
			       header->big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	tep_set_long_size(printer->tep, (int)trace_set_layout(set)->commit_size);
	tep_set_page_size(printer->tep, (int)header->page_size);
	tep_set_cpus(printer->tep, (int)header->cpu_count);
	tep_parse_printk_formats(printer->tep, buffer_text(&header->printk));
	if (plugins)
		printer->plugins = tep_load_plugins(printer->tep);
	return printer;
}

void printer_free(struct printer *printer)
{
	if (!printer)
		return;

	trace_seq_destroy(&printer->text);
	tep_unload_plugins(printer->plugins, printer->tep);
	tep_free(printer->tep);
	free(printer->data);
	free(printer);
}

static bool prints_symbols(const struct event_type *type)
{
	const char *text = buffer_text(&type->format->text);

	return strstr(text, "%p") || strstr(text, "call_site") || strstr(text, "_stext") ||
	       strstr(text, " function;") || strcmp(type->system, HEADER_FTRACE_SYSTEM) == 0;
}

/* If only its way of printing cannot be parsed, the event is there all the same. */
static void parse_type(struct printer *printer, const struct event_type *type)
{
	const struct buffer *text = &type->format->text;

	printer->is_parsed[type->id] = true;
	tep_parse_event(printer->tep, buffer_text(text), text->size, type->format->system);
	if (!printer->has_symbols && prints_symbols(type)) {
		tep_parse_kallsyms(printer->tep,
				   buffer_text(&trace_set_header(printer->set)->symbols));
		printer->has_symbols = true;
	}
}

struct line printer_print(struct printer *printer, const struct trace_event *event, bool raw)
{
	const struct event_type *type = trace_set_type(printer->set, event->id);
	struct trace_seq *text = &printer->text;
	struct tep_record record = {
		.ts = header_shown_time(trace_set_header(printer->set), event->time),
		.size = (int)event->size,
		.data = memcpy(printer->data, event->data, event->size),
		.cpu = (int)event->cpu,
	};

	printer->data[event->size] = '\0';
	trace_seq_reset(text);
	if (type && !printer->is_parsed[type->id])
		parse_type(printer, type);
	if (type)
		tep_print_event(printer->tep, text, &record, "%s",
				raw ? TEP_PRINT_INFO_RAW : TEP_PRINT_INFO);
	else
		trace_seq_printf(text, "[the file has no format for id %" PRIu32 "]", event->id);

	if (text->len && text->buffer[text->len - 1] == '\n')
		text->len--;
	trace_seq_terminate(text);
	return line_of(text->buffer);
}

const char *printer_task_name(struct printer *printer, const struct trace_event *event)
{
	const char *name = trace_set_task_name(printer->set, event);

	return strcmp(name, TASK_NO_NAME) != 0 ? name :
						 tep_data_comm_from_pid(printer->tep, event->pid);
}
