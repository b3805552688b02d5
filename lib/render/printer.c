/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/printer.h"

#include <inttypes.h>
#include <trace-seq.h>

#include "base/table.h"
#include "base/thread.h"
#include "format/address-table.h"
#include "render/conversion.h"
#include "render/print-guard.h"

/* The kernel's limit. */
#define LONGEST_SYMBOL 512

/* Most events are the same to the byte as one a little earlier, and then so is their text. */
#define MEMOS 4096
#define LARGEST_MEMO KIB

/* libtraceevent's parser and its plugins' lists are global. */
static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;

struct memo {
	uint32_t event_size;
	bool is_raw;
	struct buffer bytes; /* the event's, and then its text */
};

struct printed_type {
	struct guarded_type guarded;
	const char *fault; /* why libtraceevent gets none of its events, or NULL */
};

struct printer {
	const struct trace_set *set;
	struct tep_handle *tep;
	struct tep_plugin_list *plugins;
	struct print_guard guard;
	struct trace_seq text;
	struct buffer constant;
	uint8_t *data;
	bool has_symbols;

	/* Of trace_printk()'s events. */
	struct tep_format_field *printk_format;
	struct tep_format_field *printk_arguments;

	/* The first event that libtraceevent could not be given. */
	const struct event_type *refused;
	const char *refusal;
	uint64_t refused_at;

	const struct event_type *function, *instruction; /* or NULL */
	struct memo memos[MEMOS];
	struct printed_type *types[EVENT_IDS];
};

/* Once libtraceevent has searched its own table, no symbols can be added to it. */
static char *find_no_symbol(UNUSED void *context, UNUSED unsigned long long *address,
			    UNUSED char **module)
{
	return NULL;
}

/* Sets @printer->constant to the kernel's string at @address, without a last newline. */
static void find_constant(struct printer *printer, uint64_t address)
{
	struct line found = trace_set_constant(printer->set, address);
	struct buffer *text = &printer->constant;

	buffer_truncate(text, 0);
	buffer_add(text, found.start ? found.start : "", (size_t)found.length);
	if (text_ends_with(buffer_text(text), "\\n"))
		buffer_truncate(text, text->size - 2);
}

/* libtraceevent takes the quotes and a newline off a string, and reads before one that is short. */
static void add_constants(struct printer *printer)
{
	const char *lines = buffer_text(&trace_set_header(printer->set)->printk);
	CLEANUP(buffer_clear) struct buffer quoted = { 0 };

	for (struct line line = { 0 }; text_next_line(lines, &line);) {
		uint64_t address = strtoull(line.start, NULL, 16);
		const char *text = constant_text(line).start;

		if (!text || trace_set_constant(printer->set, address).start != text)
			continue;

		find_constant(printer, address);
		buffer_truncate(&quoted, 0);
		buffer_printf(&quoted, "\"%s\\n\"", buffer_text(&printer->constant));
		if (!quoted.failed)
			tep_register_print_string(printer->tep, quoted.data, address);
	}
}

static void add_symbols(struct printer *printer)
{
	const char *lines = buffer_text(&trace_set_header(printer->set)->symbols);
	char copy[LONGEST_SYMBOL + 1];

	for (struct line line = { 0 }; text_next_line(lines, &line);) {
		struct line name = symbol_name(line);

		if (!name.start)
			continue;

		*(char *)mempcpy(copy, name.start, (size_t)MIN(name.length, LONGEST_SYMBOL)) = '\0';
		tep_register_function(printer->tep, copy, strtoull(line.start, NULL, 16), NULL);
	}
	tep_reset_function_resolver(printer->tep);
	printer->has_symbols = true;
}

static int set_up(struct printer *printer, bool plugins)
{
	const struct header *header = trace_set_header(printer->set);
	struct tep_handle *tep = printer->tep = tep_alloc();
	GUARD(&library_lock);

	printer->data = calloc(1, PRINT_GUARD_REACH(header->page_size));
	if (!tep || !printer->data)
		return -1;

	tep_set_loglevel(TEP_LOG_NONE);
	tep_set_file_bigendian(tep, header->big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	tep_set_long_size(tep, (int)trace_set_layout(printer->set)->commit_size);
	tep_set_page_size(tep, (int)header->page_size);
	tep_set_cpus(tep, (int)header->cpu_count);
	add_constants(printer);

	/* Until the first search for a task, it would store a name anew for every event. */
	tep_is_pid_registered(tep, 1);
	if (plugins)
		printer->plugins = tep_load_plugins(tep);
	if (tep_set_function_resolver(tep, find_no_symbol, NULL) < 0)
		return -1;
	return print_guard_init(&printer->guard, tep);
}

struct printer *printer_new(const struct trace_set *set, bool plugins, struct error *error)
{
	struct printer *printer = alloc_zeroed(sizeof(*printer), error);

	if (!printer)
		return NULL;

	printer->set = set;
	printer->function = trace_set_find_type(set, "ftrace:function");
	printer->instruction = trace_set_find_type(set, "kvm:kvm_emulate_insn");
	trace_seq_init(&printer->text);
	if (set_up(printer, plugins) == 0)
		return printer;

	printer_free(printer);
	error_no_memory(error);
	return NULL;
}

void printer_free(struct printer *printer)
{
	const struct event_type *const *types;
	size_t count;

	if (!printer)
		return;

	types = trace_set_types(printer->set, &count);
	for (size_t i = 0; i < count; i++)
		if (types[i] == trace_set_type(printer->set, types[i]->id))
			free(printer->types[types[i]->id]);

	for (size_t i = 0; i < MEMOS; i++)
		buffer_clear(&printer->memos[i].bytes);

	trace_seq_destroy(&printer->text);
	tep_unload_plugins(printer->plugins, printer->tep);
	tep_free(printer->tep);
	buffer_clear(&printer->constant);
	free(printer->data);
	free(printer);
}

static bool prints_symbols(const struct event_type *type)
{
	const char *text = buffer_text(&type->format->text);

	return strstr(text, "%p") || strstr(text, "call_site") || strstr(text, "_stext") ||
	       strstr(text, " function;") || strcmp(type->system, HEADER_FTRACE_SYSTEM) == 0;
}

static bool is_printk(const struct printed_type *type)
{
	return type->guarded.parsed &&
	       (unsigned int)type->guarded.parsed->flags & TEP_EVENT_FL_ISBPRINT;
}

/* libtraceevent remembers these fields from the first such format that it prints. */
static const char *find_printk_fields(struct printer *printer, struct tep_event *parsed)
{
	struct tep_format_field *format = tep_find_field(parsed, "fmt");
	struct tep_format_field *arguments = tep_find_field(parsed, "buf");

	if (printer->printk_format || !format || !arguments || arguments->offset % 4 ||
	    !tep_find_field(parsed, "ip"))
		return "its fields are not those of trace_printk()";

	printer->printk_format = format;
	printer->printk_arguments = arguments;
	return NULL;
}

static const struct printed_type *parse_type(struct printer *printer, const struct event_type *type)
{
	static const struct printed_type without_memory = { .fault = "there is no memory" };
	struct printed_type *printed = printer->types[type->id] = calloc(1, sizeof(*printed));

	if (!printed)
		return &without_memory;

	pthread_mutex_lock(&library_lock);
	printed->fault = print_guard_parse(&printer->guard, type, &printed->guarded);
	pthread_mutex_unlock(&library_lock);
	if (!printed->fault && is_printk(printed))
		printed->fault = find_printk_fields(printer, printed->guarded.parsed);
	if (!printer->has_symbols && prints_symbols(type))
		add_symbols(printer);
	return printed;
}

static bool printk_fits(struct printer *printer, const struct trace_event *event)
{
	const struct tep_format_field *format = printer->printk_format;
	size_t start = MIN((size_t)printer->printk_arguments->offset, event->size);
	const struct field_array arguments = { event->data + start, event->size - start, 1,
					       .big_endian = tep_is_file_bigendian(printer->tep) };

	find_constant(printer,
		      tep_read_number(printer->tep, printer->data + format->offset, format->size));
	return !printer->constant.failed &&
	       conversions_fit(buffer_text(&printer->constant), &arguments,
			       (size_t)tep_get_long_size(printer->tep));
}

/* Returns why libtraceevent has not printed @event, or NULL. */
static const char *print_by_format(struct printer *printer, const struct event_type *type,
				   const struct trace_event *event, bool raw)
{
	const struct printed_type *printed = printer->types[type->id];
	struct tep_record record = {
		.ts = header_shown_time(trace_set_header(printer->set), event->time),
		.size = (int)event->size,
		.data = memcpy(printer->data, event->data, event->size),
		.cpu = (int)event->cpu,
	};

	printer->data[event->size] = '\0';
	if (!printed)
		printed = parse_type(printer, type);
	if (printed->fault)
		return printed->fault;

	if ((is_printk(printed) && !raw && !printk_fits(printer, event)) ||
	    !print_guard_print(&printer->guard, &printed->guarded, &record, raw, &printer->text))
		return "an event has a value that its format cannot print";
	return NULL;
}

static void print_number(struct trace_seq *text, const struct event_field *field, uint64_t value)
{
	if (field->is_signed)
		trace_seq_printf(text, "%" PRId64, (int64_t)value);
	else if ((field->kind == FIELD_NUMBER || field->kind == FIELD_ARRAY) &&
		 !strchr(field->type, '*'))
		trace_seq_printf(text, "%" PRIu64, value);
	else
		trace_seq_printf(text, "0x%" PRIx64, value);
}

static void print_field(struct trace_seq *text, const struct event_field *field,
			const struct trace_event *event)
{
	trace_seq_printf(text, " %s=", field->name);
	if (field->kind == FIELD_STRING) {
		struct line string = field_string(field, event);

		trace_seq_printf(text, "%.*s", string.length, string.start);
	} else if (field->kind == FIELD_ARRAY || field->kind == FIELD_STACK) {
		struct field_array array = field_array(field, event);

		trace_seq_puts(text, "ARRAY[");
		for (size_t i = 0; i < array.count; i++) {
			trace_seq_puts(text, i ? ", " : "");
			print_number(text, field, field_element(&array, i));
		}
		trace_seq_puts(text, "]");
	} else {
		print_number(text, field, field_integer(field, event));
	}
}

static void print_known(struct printer *printer, const struct event_type *type,
			const struct trace_event *event, bool raw)
{
	const char *refusal = print_by_format(printer, type, event, raw);

	if (!refusal)
		return;

	if (!printer->refused) {
		printer->refused = type;
		printer->refusal = refusal;
		printer->refused_at = event->time;
	}
	trace_seq_reset(&printer->text);

	/* Damaged fields can each claim the whole event. */
	for (size_t i = type->common_count;
	     i < type->field_count && printer->text.len < 64 * KIB + 8 * event->size; i++)
		print_field(&printer->text, &type->fields[i], event);
}

static struct line print_anew(struct printer *printer, const struct trace_event *event, bool raw)
{
	const struct event_type *type = trace_set_type(printer->set, event->id);
	struct trace_seq *text = &printer->text;

	trace_seq_reset(text);
	if (type)
		print_known(printer, type, event, raw);
	else
		trace_seq_printf(text, "[the file has no format for id %" PRIu32 "]", event->id);

	if (text->len && text->buffer[text->len - 1] == '\n')
		text->len--;
	trace_seq_terminate(text);
	return line_of(text->buffer);
}

bool printer_keeps_state(const struct printer *printer, const struct trace_event *event)
{
	return event_is(event, printer->function) || event_is(event, printer->instruction);
}

struct line printer_print(struct printer *printer, const struct trace_event *event, bool raw)
{
	struct memo *memo;
	struct line text;

	if (event->size > LARGEST_MEMO || printer_keeps_state(printer, event))
		return print_anew(printer, event, raw);

	memo = &printer->memos[table_hash(event->data, event->size) % MEMOS];
	if (memo->event_size == event->size && memo->is_raw == raw &&
	    memcmp(memo->bytes.data, event->data, event->size) == 0)
		return (struct line){ memo->bytes.data + event->size,
				      (int)(memo->bytes.size - event->size) };

	text = print_anew(printer, event, raw);
	if ((size_t)text.length > 4 * LARGEST_MEMO)
		return text;

	buffer_truncate(&memo->bytes, 0);
	buffer_add(&memo->bytes, event->data, event->size);
	buffer_add(&memo->bytes, text.start, (size_t)text.length);
	memo->event_size = memo->bytes.failed ? 0 : event->size;
	memo->is_raw = raw;
	return text;
}

uint64_t printer_refused_at(const struct printer *printer)
{
	return printer && printer->refused ? MIN(printer->refused_at, UINT64_MAX - 1) : UINT64_MAX;
}

void printer_warn(const struct printer *printer, struct sources *sources)
{
	if (printer && printer->refused)
		sources_warn(sources, "%s is shown as raw fields: %s", printer->refused->full_name,
			     printer->refusal);
}

const char *printer_task_name(struct printer *printer, const struct trace_event *event)
{
	const char *name = trace_set_task_name(printer->set, event);

	return strcmp(name, TASK_NO_NAME) != 0 ? name :
						 tep_data_comm_from_pid(printer->tep, event->pid);
}
