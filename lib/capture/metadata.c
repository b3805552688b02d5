/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/metadata-private.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/utsname.h>

#include "base/io.h"
#include "base/text.h"
#include "format/address-table.h"
#include "format/bytes.h"
#include "kernel/catalog.h"
#include "kernel/controls.h"
#include "kernel/events.h"

#define BTF_PATH "/sys/kernel/btf/vmlinux"

static int add_buffer(struct header *header, const struct instance *instance, const char *name,
		      struct error *error)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };
	struct page_layout layout;

	if (instance_read_layout(instance, &text, &layout, error) < 0)
		return -1;
	if (layout.size != header->page_size)
		return error_set(error,
				 "the buffers of one file must have sub-buffers of one size");

	return strlist_add(&header->buffers, name) < 0 ? error_no_memory(error) : 0;
}

static int describe_time(struct metadata *metadata, struct error *error)
{
	struct header *header = &metadata->description;
	struct wall_point now;

	if (read_boot_id(header->boot_id, error) < 0 ||
	    time_of_day_follow(metadata->time_of_day, metadata->setup.capture->buffers[0], error) <
		    0)
		return -1;

	now = time_of_day_measure(metadata->time_of_day);
	time_of_day_get(metadata->time_of_day, false, &header->wall_clock);
	if (metadata->setup.date && !now.time)
		return error_usage(error, "--date needs a clock that counts nanoseconds");
	if (metadata->setup.date)
		header->date_us = wall_point_offset(now) / 1000;
	return 0;
}

/* Describes the machine and the capture's first @buffer_count buffers. */
static int read_description(struct metadata *metadata, size_t buffer_count, struct error *error)
{
	const struct capture *capture = metadata->setup.capture;
	const struct instance *main_buffer = capture->buffers[0];
	struct header *header = &metadata->description;
	CLEANUP(buffer_clear) struct buffer clocks = { 0 };
	struct utsname machine;
	uint32_t cpus;

	if (instance_read(main_buffer, "trace_clock", &clocks, error) < 0 ||
	    instance_read_layout(main_buffer, &header->header_page, &metadata->layout, error) < 0 ||
	    instance_read(main_buffer, "events/header_event", &header->header_event, error) < 0)
		return -1;

	uname(&machine);
	text_format(header->uname, sizeof(header->uname), "%s %s %s %s", machine.sysname,
		    machine.nodename, machine.release, machine.machine);
	text_format(header->clocks, sizeof(header->clocks), "%s", buffer_text(&clocks));
	header->big_endian = HOST_IS_BIG_ENDIAN;
	header->long_size = sizeof(long);
	header->page_size = metadata->layout.size;
	for (size_t i = 1; i < buffer_count; i++)
		if (add_buffer(header, capture->buffers[i], capture->buffer_names[i], error) < 0)
			return -1;

	if (instance_count_cpus(main_buffer, &cpus, error) < 0)
		return -1;
	if (cpus * (1 + header->buffers.count) > HEADER_MAX_STREAMS)
		return error_usage(error, "too many buffers for a machine with so many CPUs");
	if (header_set_cpu_count(header, cpus) < 0)
		return error_no_memory(error);

	return describe_time(metadata, error);
}

/* The kernel reuses the id of a removed event, and a file can hold only one format for an id. */
static void drop_format_with_id(struct metadata *metadata, const struct buffer *text)
{
	const struct event_format added = { .text = *text };
	struct header *header = &metadata->header;
	uint32_t id, other;

	if (!metadata->collected || !event_format_id(&added, &id))
		return;

	for (size_t i = 0; i < header->format_count; i++) {
		struct event_format *format = &header->formats[i];
		char name[2 * NAME_MAX] = "";

		if (!event_format_id(format, &other) || other != id ||
		    buffer_equal(&format->text, text))
			continue;

		event_format_name(format, name, sizeof(name));
		progress_warn(
			metadata->setup.capture->progress,
			"another event has got the id of %s, so any earlier ones of those are misread",
			name);
		free(format->system);
		buffer_clear(&format->text);
		memmove(format, format + 1, (--header->format_count - i) * sizeof(*format));
		return;
	}
}

/* An event that has vanished since it was listed is skipped. */
static int add_format(struct metadata *metadata, const char *event, struct error *error)
{
	struct formatted system = text_printf("%.*s", (int)strcspn(event, ":"), event);
	struct buffer text = { 0 };
	int added;

	if (tracing_read(&metadata->setup.capture->tracing, event_path("", event, "format").text,
			 &text, error) < 0) {
		buffer_clear(&text);
		return error->code == ENOENT || error->code == ENOTDIR || error->code == ENODEV ?
			       0 :
			       -1;
	}

	drop_format_with_id(metadata, &text);
	added = header_add_format(&metadata->header, system.text, &text);
	metadata->edition += added > 0;
	return added < 0 ? error_no_memory(error) : 0;
}

/* Markers, stack traces and the tracers' records need no enabling. */
static int add_ftrace_formats(struct metadata *metadata, struct error *error)
{
	CLEANUP(strlist_clear) struct strlist names = { 0 };
	int result = io_list_directory(metadata->setup.capture->tracing.fd,
				       "events/" HEADER_FTRACE_SYSTEM, &names);

	if (result < 0)
		error_errno(error, "cannot list events/" HEADER_FTRACE_SYSTEM " in tracefs");

	for (size_t i = 0; i < names.count && result == 0; i++)
		result = add_format(metadata,
				    text_printf(HEADER_FTRACE_SYSTEM ":%s", names.items[i]).text,
				    error);

	return result;
}

static int add_formats(struct metadata *metadata, const struct strlist *events,
		       const struct strlist *known, struct error *error)
{
	for (size_t i = 0; i < events->count; i++)
		if (!strlist_sorted_contains(known, events->items[i]) &&
		    add_format(metadata, events->items[i], error) < 0)
			return -1;

	return 0;
}

/* The kernel erases a ring when an event that was enabled in it ceases to exist. */
static void notice_erasure(struct metadata *metadata, const struct strlist *enabled)
{
	for (size_t i = 0; i < metadata->events.count; i++) {
		const char *event = metadata->events.items[i];

		if (!strlist_sorted_contains(enabled, event) &&
		    !tracing_has(&metadata->setup.capture->tracing,
				 event_path("", event, "format").text))
			capture_report_erasure(metadata->setup.capture->progress);
	}
}

static int add_enabled_formats(struct metadata *metadata, struct error *error)
{
	const struct capture *capture = metadata->setup.capture;
	const struct strlist none = { 0 };
	const struct strlist *known =
		atomic_exchange(&metadata->formats_stale, false) ? &none : &metadata->events;
	struct strlist enabled = { 0 };
	int result = 0;

	for (size_t i = 0; i < capture->buffer_count && result == 0; i++)
		result = events_get_enabled(capture->buffers[i], &enabled, error);

	if (result < 0 || add_formats(metadata, &enabled, known, error) < 0) {
		metadata->formats_stale = true;
		strlist_clear(&enabled);
		return -1;
	}

	notice_erasure(metadata, &enabled);
	strlist_clear(&metadata->events);
	metadata->events = enabled;
	return 0;
}

static int add_printk_formats(struct metadata *metadata, struct error *error)
{
	struct buffer *table = &metadata->header.printk;
	CLEANUP(buffer_clear) struct buffer text = { 0 };

	if (tracing_read(&metadata->setup.capture->tracing, "printk_formats", &text, error) < 0)
		return error->code == ENOENT ? 0 : -1;

	/* Old formats stay, unless their address has another one now. */
	if (address_lines_merge(&text, table) < 0)
		return error_no_memory(error);
	if (!buffer_equal(&text, table)) {
		buffer_move(table, &text);
		metadata->edition++;
	}

	return 0;
}

static int add_symbols(struct metadata *metadata, struct error *error)
{
	int changed = symbol_table_refresh(&metadata->symbol_table, metadata->cache,
					   metadata->setup.capture->progress, error);

	metadata->edition += changed > 0;
	return changed < 0 ? -1 : 0;
}

static int add_what_is_new(struct metadata *metadata, enum refresh depth, struct error *error)
{
	bool completing = depth == REFRESH_TO_COMPLETE;
	/* Look for new BPF programs only at a dump, where the delay holds nothing up. */
	bool finds_bpf = metadata->symbol_table.presumed ||
			 (completing && metadata->cache && metadata->setup.capture->flight);
	CLEANUP(buffer_clear) struct buffer modules = { 0 };
	bool changed;
	int result = 0;

	kallsyms_describe_modules(&modules);
	changed = !metadata->collected || !buffer_equal(&modules, &metadata->modules);
	if (changed)
		metadata->formats_stale = true;
	if (metadata->symbol_table.presumed && !metadata->symbol_table.live &&
	    modules.size < metadata->modules.size)
		progress_warn(
			metadata->setup.capture->progress,
			"a module was unloaded at the very start, so its symbols are missing");

	if (metadata->formats_stale || depth != REFRESH_MODULES)
		result = add_enabled_formats(metadata, error);
	if (result == 0 && (changed || finds_bpf) && metadata->setup.symbols != SYMBOLS_NONE)
		result = add_symbols(metadata, error);
	if (result == 0 && (changed || completing))
		result = add_printk_formats(metadata, error);
	if (result == 0)
		buffer_move(&metadata->modules, &modules);

	metadata->collected = true;
	metadata->symbols_size = metadata->header.symbols.size;
	metadata->size_without_symbols =
		(size_t)header_metadata_size(&metadata->header) - metadata->header.symbols.size;
	return result;
}

/* BTF is megabytes, and readers use it only for the arguments of functions. */
static void add_btf(struct metadata *metadata)
{
	const struct capture *capture = metadata->setup.capture;
	bool has_arguments = false;

	for (size_t i = 0; i < capture->buffer_count; i++)
		has_arguments |= controls_record_arguments(capture->buffers[i]);
	if (!has_arguments || !metadata->description.storage.compression ||
	    io_read_file(AT_FDCWD, BTF_PATH, &metadata->header.btf, HEADER_MAX_SIZE / 4) == 0)
		return;

	progress_warn(capture->progress,
		      "functions' arguments will lack their names: cannot read %s: %s", BTF_PATH,
		      strerror(errno));
	buffer_clear(&metadata->header.btf);
}

struct metadata *metadata_new(const struct metadata_setup *setup, struct error *error)
{
	struct metadata *metadata = alloc_zeroed(sizeof(*metadata), error);

	if (!metadata)
		return NULL;

	metadata->setup = *setup;
	metadata->description.trace_id = setup->trace_id;
	metadata->description.storage = setup->storage;
	metadata->description.offset_ns = setup->time_offset;
	pthread_mutex_init(&metadata->lock, NULL);
	metadata->symbol_table.text = &metadata->header.symbols;
	metadata->symbol_table.may_begin_empty = setup->symbols_can_wait;
	metadata->time_of_day = time_of_day_new();
	metadata->process_maps = process_maps_new();
	if (metadata->time_of_day && metadata->process_maps)
		return metadata;

	error_no_memory(error);
	metadata_free(metadata);
	return NULL;
}

int metadata_collect(struct metadata *metadata, size_t buffer_count, bool all_formats,
		     struct kallsyms_cache *cache, struct error *error)
{
	CLEANUP(strlist_clear) struct strlist events = { 0 };

	if (read_description(metadata, buffer_count, error) < 0)
		return -1;

	metadata->cache = cache;
	header_move_metadata(&metadata->header, &metadata->description);
	/* Each file has the description's storage, and a saved header needs none. */
	metadata->header.storage = (struct storage){ 0 };
	add_btf(metadata);
	if (metadata->setup.symbols == SYMBOLS_NONE)
		buffer_add_text(&metadata->header.symbols, kallsyms_for_markers());
	if (metadata->header.symbols.failed)
		return error_no_memory(error);

	if (add_ftrace_formats(metadata, error) < 0 ||
	    (all_formats &&
	     catalog_list(&metadata->setup.capture->tracing, "events", &events, error) < 0) ||
	    add_formats(metadata, &events, &metadata->events, error) < 0)
		return -1;
	return add_what_is_new(metadata, REFRESH_EVENTS, error);
}

void metadata_refresh(struct metadata *metadata, enum refresh depth)
{
	bool completing = depth == REFRESH_TO_COMPLETE;
	struct error error;

	capture_place_tasks(metadata->setup.capture);

	if ((completing ? pthread_mutex_lock : pthread_mutex_trylock)(&metadata->lock) != 0)
		return;

	if (!metadata->frozen && add_what_is_new(metadata, depth, &error) < 0 && completing)
		progress_warn(metadata->setup.capture->progress,
			      "formats or symbols may be missing: %s", error.message);
	pthread_mutex_unlock(&metadata->lock);
}

void metadata_confirm_symbols(struct metadata *metadata)
{
	GUARD(&metadata->lock);

	if (metadata->symbol_table.presumed && !metadata->frozen)
		add_what_is_new(metadata, REFRESH_MODULES, IGNORE_ERROR);
}

void metadata_reread_formats(struct metadata *metadata)
{
	metadata->formats_stale = true;
}

/* The two clocks are compared now, and may have drifted apart since @time. */
static uint64_t trace_time_before(struct metadata *metadata, uint64_t time)
{
	if (!time)
		return 0;
	return subtract_or_zero(time_of_day_trace_time(metadata->time_of_day, time * 1000000),
				(monotonic_ms() - time) * 1000 + 1000000);
}

void metadata_forget_before(struct metadata *metadata, uint64_t time)
{
	uint64_t trace_time = trace_time_before(metadata, time);

	names_forget_before(metadata->setup.names, trace_time);
	if (metadata->setup.coverage)
		coverage_log_forget_before(metadata->setup.coverage, trace_time);
}

void metadata_begin_file(struct metadata *metadata, uint64_t time)
{
	/* A window's holes can matter from before its oldest event. */
	if (metadata->setup.capture->flight)
		names_forget_before(metadata->setup.names, trace_time_before(metadata, time));
	else
		metadata_forget_before(metadata, time);
	GUARD(&metadata->lock);

	time_of_day_forget_before(metadata->time_of_day, time);
	metadata->edition += symbol_table_forget(&metadata->symbol_table, time);
}

void metadata_take_from_file(struct metadata *metadata, struct part *part)
{
	part_give_metadata(part, &metadata->header);
	metadata->layout = part_layout(part);
	time_of_day_restore(metadata->time_of_day, &part_header(part)->wall_clock);
	if (metadata->setup.coverage)
		coverage_log_restore(metadata->setup.coverage,
				     buffer_text(&part_header(part)->coverage.text));
	process_maps_decode(metadata->process_maps, &part_header(part)->other_options);
}

int metadata_resume(struct metadata *metadata, struct kallsyms_cache *cache, struct error *error)
{
	metadata->cache = cache;
	metadata->symbols_size = metadata->header.symbols.size;
	metadata->size_without_symbols =
		(size_t)header_metadata_size(&metadata->header) - metadata->header.symbols.size;
	return read_description(metadata, metadata->setup.capture->buffer_count, error);
}

void metadata_add_events(struct metadata *metadata, const struct strlist *events)
{
	struct error error;
	GUARD(&metadata->lock);

	if (add_formats(metadata, events, &metadata->events, &error) < 0)
		progress_warn(metadata->setup.capture->progress, "formats may be missing: %s",
			      error.message);
}

void metadata_describe_last_boot(struct metadata *metadata, const char *remark,
				 struct header *saved)
{
	struct header *description = &metadata->description;

	text_format(description->remark, HEADER_NOTE_SIZE, "%s", remark);
	text_format(description->boot_id, BOOT_ID_SIZE, "%s", saved ? saved->boot_id : "");
	wall_clock_clear(&description->wall_clock);
	if (saved)
		wall_clock_copy(&description->wall_clock, &saved->wall_clock);
	time_of_day_restore(metadata->time_of_day, &description->wall_clock);
	metadata->frozen = true;
	if (!saved)
		return;

	names_parse(metadata->setup.names, buffer_text(&saved->names), TIME_OF_SAVED_NAMES);
	memcpy(description->uname, saved->uname, sizeof(saved->uname));
	if (!metadata_has_kallsyms(metadata) && saved->symbols.size > KIB)
		buffer_clear(&saved->symbols);

	symbol_table_drop_text(&metadata->symbol_table);
	header_move_metadata(&metadata->header, saved);
	metadata->edition++;
}

const struct header *metadata_description(const struct metadata *metadata)
{
	return &metadata->description;
}

struct page_layout metadata_layout(const struct metadata *metadata)
{
	return metadata->layout;
}

struct names *metadata_names(const struct metadata *metadata)
{
	return metadata->setup.names;
}

uint64_t metadata_edition(const struct metadata *metadata)
{
	return metadata->edition;
}

bool metadata_has_kallsyms(const struct metadata *metadata)
{
	return metadata->symbol_table.live != NULL;
}

struct time_of_day *metadata_time_of_day(const struct metadata *metadata)
{
	return metadata->time_of_day;
}

struct process_maps *metadata_process_maps(const struct metadata *metadata)
{
	return metadata->process_maps;
}

uint64_t metadata_now(const struct metadata *metadata)
{
	return capture_now_at_most(metadata->setup.capture);
}

bool metadata_limit_symbols(struct metadata *metadata, uint64_t size)
{
	bool too_large =
		storage_guess_size(&metadata->description.storage, metadata->symbols_size) > size;

	if (too_large)
		metadata->setup.symbols = SYMBOLS_USED;
	return too_large;
}

void metadata_note_used_symbols(struct metadata *metadata, size_t size)
{
	if (size)
		metadata->used_symbols_size = size;
}

/* Until a file has shown how many symbols are used, assume an eighth of @limit. */
uint64_t metadata_expected_size(const struct metadata *metadata, uint64_t limit, bool with_tgids)
{
	uint64_t names = names_text_size(metadata->setup.names) * (with_tgids ? 2 : 1) +
			 names_history_size(metadata->setup.names);
	const struct storage *storage = &metadata->description.storage;
	uint64_t symbols = storage_guess_size(storage, metadata->symbols_size);
	uint64_t used = storage_guess_size(storage, metadata->used_symbols_size);

	if (metadata->setup.symbols == SYMBOLS_USED)
		symbols = used ? used + used / 4 : MIN(symbols, limit / 8);
	return storage_guess_size(storage, metadata->size_without_symbols) + symbols +
	       MIN(names, limit / 4) + (uint64_t)metadata->description.stream_count * CPUSTAT_SIZE +
	       metadata->layout.size;
}

struct metadata_view metadata_hold(struct metadata *metadata)
{
	pthread_mutex_lock(&metadata->lock);
	return (struct metadata_view){ &metadata->header, metadata->edition,
				       metadata->setup.symbols == SYMBOLS_USED,
				       metadata->setup.symbols == SYMBOLS_FULL &&
					       !metadata->setup.symbols_chosen,
				       symbol_table_packed(&metadata->symbol_table) };
}

void metadata_release(struct metadata *metadata)
{
	pthread_mutex_unlock(&metadata->lock);
}

void metadata_free(struct metadata *metadata)
{
	if (!metadata)
		return;

	time_of_day_free(metadata->time_of_day);
	process_maps_free(metadata->process_maps);
	header_clear(&metadata->description);
	pthread_mutex_destroy(&metadata->lock);
	symbol_table_clear(&metadata->symbol_table);
	header_clear(&metadata->header);
	strlist_clear(&metadata->events);
	buffer_clear(&metadata->modules);
	free(metadata);
}
