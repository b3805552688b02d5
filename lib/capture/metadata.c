/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/metadata.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/io.h"
#include "base/text.h"
#include "capture/counters.h"
#include "kernel/catalog.h"
#include "kernel/events.h"

/* The kernel gives the id of an event that has gone to the next one, and a file can have but one.
 */
static void drop_format_with_id(struct metadata *metadata, const struct buffer *text)
{
	const struct event_format wanted = { .text = *text };
	struct header *front = &metadata->front;
	uint32_t id, other;

	if (!metadata->collected || !event_format_id(&wanted, &id))
		return;

	for (size_t i = 0; i < front->format_count; i++) {
		struct event_format *format = &front->formats[i];
		char name[2 * NAME_MAX] = "";

		if (!event_format_id(format, &other) || other != id ||
		    buffer_equal(&format->text, text))
			continue;

		event_format_name(format, name, sizeof(name));
		progress_warn(
			metadata->source->progress,
			"another event has got the id of %s, so any earlier ones of those are misread",
			name);
		free(format->system);
		buffer_clear(&format->text);
		memmove(format, format + 1, (--front->format_count - i) * sizeof(*format));
		return;
	}
}

/* An event that has vanished since it was listed is passed over. */
static int add_format(struct metadata *metadata, const char *event, struct error *error)
{
	char path[PATH_MAX], system[NAME_MAX + 1];
	struct buffer text = { 0 };
	int added;

	event_path(event, "format", path);
	if (tracing_read(&metadata->source->tracing, path, &text, error) < 0) {
		buffer_clear(&text);
		return error->code == ENOENT || error->code == ENOTDIR || error->code == ENODEV ?
			       0 :
			       -1;
	}

	text_format(system, sizeof(system), "%.*s", (int)strcspn(event, ":"), event);
	drop_format_with_id(metadata, &text);
	added = header_add_format(&metadata->front, system, &text);
	metadata->edition += added > 0;
	return added < 0 ? error_no_memory(error) : 0;
}

/* Markers, stack traces and the tracers' records need no enabling. */
static int add_ftrace_formats(struct metadata *metadata, struct error *error)
{
	struct strlist names = { 0 };
	int result = io_list_directory(metadata->source->tracing.fd, "events/" HEADER_FTRACE_SYSTEM,
				       &names);

	if (result < 0)
		error_errno(error, "cannot list events/" HEADER_FTRACE_SYSTEM " in tracefs");

	for (size_t i = 0; i < names.count && result == 0; i++) {
		char event[2 * NAME_MAX];

		text_format(event, sizeof(event), HEADER_FTRACE_SYSTEM ":%s", names.items[i]);
		result = add_format(metadata, event, error);
	}

	strlist_clear(&names);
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

static int add_all_formats(struct metadata *metadata, struct error *error)
{
	struct strlist events = { 0 };
	int result = catalog_list(&metadata->source->tracing, "events", &events, error);

	if (result == 0)
		result = add_formats(metadata, &events, &metadata->events, error);
	strlist_clear(&events);
	return result;
}

/* The kernel erases a ring when an event that was enabled in it ceases to exist. */
static void notice_erasure(struct metadata *metadata, const struct strlist *enabled)
{
	for (size_t i = 0; i < metadata->events.count; i++) {
		char path[PATH_MAX];

		if (strlist_sorted_contains(enabled, metadata->events.items[i]))
			continue;

		event_path(metadata->events.items[i], "format", path);
		if (!tracing_has(&metadata->source->tracing, path))
			counters_report_erasure(metadata->source->progress);
	}
}

static int add_enabled_formats(struct metadata *metadata, struct error *error)
{
	const struct source *source = metadata->source;
	const struct strlist none = { 0 };
	const struct strlist *known =
		atomic_exchange(&metadata->formats_stale, false) ? &none : &metadata->events;
	struct strlist enabled = { 0 };
	int result = 0;

	for (size_t i = 0; i < source->buffer_count && result == 0; i++)
		result = events_get_enabled(source->buffers[i], &enabled, error);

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

static void drop_symbols(struct metadata *metadata)
{
	if (metadata->borrows_symbols)
		metadata->front.symbols = (struct buffer){ 0 };
	buffer_clear(&metadata->front.symbols);
	metadata->borrows_symbols = false;
}

/* Gives the front the symbols of @live and of the history. Takes over the reference on success. */
static int set_symbols(struct metadata *metadata, struct kallsyms *live)
{
	bool borrows = !metadata->history.count;
	struct buffer table = borrows ? live->text : (struct buffer){ 0 };

	if (!borrows)
		symbol_history_merge(&metadata->history, live->text.data, &table);
	if (table.failed) {
		buffer_clear(&table);
		return -1;
	}

	metadata->edition += !buffer_equal(&table, &metadata->front.symbols);
	drop_symbols(metadata);
	metadata->front.symbols = table;
	metadata->borrows_symbols = borrows;
	if (live != metadata->live)
		kallsyms_release(metadata->live);
	metadata->live = live;
	return 0;
}

/* After a crash, the earlier symbols are those of the file's header. */
static int replace_symbols(struct metadata *metadata, struct kallsyms *live)
{
	const struct buffer *before =
		metadata->live ? &metadata->live->text : &metadata->front.symbols;
	char displaced[64] = "";

	if (before->size &&
	    symbol_history_update(&metadata->history, before->data, live->text.data, displaced) < 0)
		return -1;
	if (displaced[0])
		progress_warn(
			metadata->source->progress,
			"another module has got the addresses of %s, so events from before that may show its names",
			displaced);
	return set_symbols(metadata, live);
}

static int add_symbols(struct metadata *metadata, struct error *error)
{
	struct kallsyms *symbols = kallsyms_get(metadata->cache);
	struct progress *progress = metadata->source->progress;
	int result = 0;

	if (!symbols && (errno == ENOENT || errno == EACCES || errno == EPERM)) {
		progress_warn(progress, "the file has no symbols: cannot read /proc/kallsyms: %s",
			      strerror(errno));
	} else if (!symbols) {
		result = error_errno(error, "cannot read /proc/kallsyms");
	} else if (!symbols->text.size) {
		progress_warn(progress,
			      "the file has no symbols: the kernel hides their addresses "
			      "(kernel.kptr_restrict is 2, or the daemon lacks CAP_SYSLOG)");
	} else if (symbols != metadata->live) {
		if (replace_symbols(metadata, symbols) == 0)
			return 0;
		result = error_no_memory(error);
	}

	kallsyms_release(symbols);
	return result;
}

/* A line is "ADDRESS : FORMAT". Old ones stay, unless their address has another format now. */
static void merge_printk_formats(const char *old, struct buffer *table)
{
	struct strlist addresses = { 0 };
	char address[32];
	bool failed = false;

	for (struct line line = { 0 }; text_next_line(buffer_text(table), &line);) {
		text_format(address, sizeof(address), "%.*s", (int)strcspn(line.start, " \n"),
			    line.start);
		failed |= strlist_add(&addresses, address) < 0;
	}

	strlist_sort_unique(&addresses);
	for (struct line line = { 0 }; text_next_line(old, &line);) {
		text_format(address, sizeof(address), "%.*s", (int)strcspn(line.start, " \n"),
			    line.start);
		if (!strlist_sorted_contains(&addresses, address)) {
			buffer_add(table, line.start, (size_t)line.length);
			buffer_add_text(table, "\n");
		}
	}

	table->failed |= failed;
	strlist_clear(&addresses);
}

static int add_printk_formats(struct metadata *metadata, struct error *error)
{
	struct buffer *table = &metadata->front.printk;
	struct buffer text = { 0 };
	int result = tracing_read(&metadata->source->tracing, "printk_formats", &text, error);

	if (result == 0)
		merge_printk_formats(buffer_text(table), &text);
	if (result == 0 && text.failed)
		result = error_no_memory(error);
	if (result == 0 && !buffer_equal(&text, table)) {
		buffer_move(table, &text);
		metadata->edition++;
	}

	buffer_clear(&text);
	return result < 0 && error->code != ENOENT ? -1 : 0;
}

static int add_what_is_new(struct metadata *metadata, bool completing, struct error *error)
{
	/* BPF programs are looked for only where that holds nothing up: at a dump. */
	bool finds_bpf =
		completing && metadata->cache && metadata->source->session_file->record.flight;
	struct buffer modules = { 0 };
	bool changed;
	int result;

	kallsyms_describe_modules(&modules);
	changed = !metadata->collected || !buffer_equal(&modules, &metadata->modules);
	if (changed)
		metadata->formats_stale = true;

	result = add_enabled_formats(metadata, error);
	if (result == 0 && (changed || finds_bpf) && metadata->symbols != SYMBOLS_NONE)
		result = add_symbols(metadata, error);
	if (result == 0 && (changed || completing))
		result = add_printk_formats(metadata, error);
	if (result == 0)
		buffer_move(&metadata->modules, &modules);

	metadata->collected = true;
	metadata->symbols_size = metadata->front.symbols.size;
	metadata->size_without_symbols =
		(size_t)header_metadata_size(&metadata->front) - metadata->front.symbols.size;
	buffer_clear(&modules);
	return result;
}

void metadata_init(struct metadata *metadata, const struct source *source,
		   enum symbol_choice symbols)
{
	*metadata = (struct metadata){ .source = source, .symbols = symbols };
	pthread_mutex_init(&metadata->lock, NULL);
}

int metadata_collect(struct metadata *metadata, struct header *description, bool all_formats,
		     struct error *error)
{
	header_move_metadata(&metadata->front, description);
	if (metadata->symbols == SYMBOLS_NONE)
		buffer_add_text(&metadata->front.symbols, kallsyms_for_markers());
	if (metadata->front.symbols.failed)
		return error_no_memory(error);

	if (add_ftrace_formats(metadata, error) < 0 ||
	    (all_formats && add_all_formats(metadata, error) < 0))
		return -1;
	return add_what_is_new(metadata, false, error);
}

void metadata_refresh(struct metadata *metadata, bool completing)
{
	struct error error;

	if ((completing ? pthread_mutex_lock : pthread_mutex_trylock)(&metadata->lock) != 0)
		return;

	if (!metadata->frozen && add_what_is_new(metadata, completing, &error) < 0 && completing)
		progress_warn(metadata->source->progress, "formats or symbols may be missing: %s",
			      error.message);
	pthread_mutex_unlock(&metadata->lock);
}

void metadata_reread_formats(struct metadata *metadata)
{
	metadata->formats_stale = true;
}

void metadata_begin_file(struct metadata *metadata, uint64_t time)
{
	pthread_mutex_lock(&metadata->lock);
	if (symbol_history_forget(&metadata->history, time))
		set_symbols(metadata, metadata->live);
	pthread_mutex_unlock(&metadata->lock);
}

void metadata_replace_front(struct metadata *metadata, struct header *header)
{
	drop_symbols(metadata);
	header_move_metadata(&metadata->front, header);
	metadata->frozen = true;
	metadata->edition++;
}

const struct header *metadata_hold(struct metadata *metadata)
{
	pthread_mutex_lock(&metadata->lock);
	return &metadata->front;
}

void metadata_release(struct metadata *metadata)
{
	pthread_mutex_unlock(&metadata->lock);
}

void metadata_clear(struct metadata *metadata)
{
	pthread_mutex_destroy(&metadata->lock);
	drop_symbols(metadata);
	kallsyms_release(metadata->live);
	symbol_history_clear(&metadata->history);
	header_clear(&metadata->front);
	strlist_clear(&metadata->events);
	buffer_clear(&metadata->modules);
}
