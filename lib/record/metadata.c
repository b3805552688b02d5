/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "record/metadata.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/io.h"
#include "base/text.h"
#include "kernel/events.h"
#include "record/meter.h"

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
			meter_report_erasure(metadata->source->progress);
	}
}

static int add_enabled_formats(struct metadata *metadata, struct error *error)
{
	const struct source *source = metadata->source;
	struct strlist enabled = { 0 };
	int result = 0;

	for (size_t i = 0; i < source->buffer_count && result == 0; i++)
		result = events_get_enabled(source->buffers[i], &enabled, error);

	if (result < 0 || add_formats(metadata, &enabled, &metadata->events, error) < 0) {
		strlist_clear(&enabled);
		return -1;
	}

	notice_erasure(metadata, &enabled);
	strlist_clear(&metadata->events);
	metadata->events = enabled;
	return 0;
}

static int merge_lines(struct metadata *metadata, struct buffer *table, const char *known_text,
		       const char *new_text, struct error *error)
{
	struct strlist known = { 0 }, lines = { 0 };
	struct buffer added = { 0 };
	bool failed = strlist_add_split(&known, known_text, "\n") < 0 ||
		      strlist_add_split(&lines, new_text, "\n") < 0;

	strlist_sort_unique(&known);
	for (size_t i = 0; i < lines.count && !failed; i++) {
		if (!strlist_sorted_contains(&known, lines.items[i])) {
			buffer_add_text(&added, lines.items[i]);
			buffer_add_text(&added, "\n");
		}
	}

	if (!failed && !added.failed && added.size) {
		buffer_add(table, added.data, added.size);
		metadata->edition++;
	}
	failed |= added.failed || table->failed;

	/* The table is as good as it was. */
	table->failed = false;
	buffer_clear(&added);
	strlist_clear(&lines);
	strlist_clear(&known);
	return failed ? error_no_memory(error) : 0;
}

static int own_symbols(struct metadata *metadata, struct error *error)
{
	struct buffer copy = { 0 };

	if (!metadata->shared)
		return 0;

	buffer_add(&copy, metadata->shared->text.data, metadata->shared->text.size);
	if (copy.failed)
		return error_no_memory(error);

	metadata->front.symbols = copy;
	kallsyms_release(metadata->shared);
	metadata->shared = NULL;
	return 0;
}

static int add_symbols(struct metadata *metadata, struct error *error)
{
	struct kallsyms *symbols = kallsyms_get(metadata->cache);
	struct buffer *table = &metadata->front.symbols;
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
	} else if (!table->size && metadata->cache) {
		*table = symbols->text;
		metadata->shared = symbols;
		metadata->edition++;
		return 0;
	} else if (!table->size) {
		buffer_move(table, &symbols->text);
		metadata->edition++;
	} else if (symbols != metadata->shared) {
		result = own_symbols(metadata, error);
		if (result == 0)
			result = merge_lines(metadata, table, kallsyms_of_modules(table->data),
					     kallsyms_of_modules(symbols->text.data), error);
	}

	kallsyms_release(symbols);
	return result;
}

static int add_printk_formats(struct metadata *metadata, struct error *error)
{
	struct buffer *table = &metadata->front.printk;
	struct buffer text = { 0 };
	int result = tracing_read(&metadata->source->tracing, "printk_formats", &text, error);

	if (result == 0)
		result =
			merge_lines(metadata, table, buffer_text(table), buffer_text(&text), error);
	else if (error->code == ENOENT)
		result = 0;

	buffer_clear(&text);
	return result;
}

static int add_what_is_new(struct metadata *metadata, bool first, bool last, struct error *error)
{
	struct buffer modules = { 0 };
	int result = add_enabled_formats(metadata, error);
	bool changed;

	kallsyms_describe_modules(&modules);
	changed = first || !buffer_equal(&modules, &metadata->modules);
	/* BPF programs are looked for only where that holds nothing up: at a dump. */
	if (result == 0 &&
	    (changed || (last && metadata->cache && metadata->source->ledger->facts.flight)) &&
	    metadata->symbols != SYMBOLS_NONE)
		result = add_symbols(metadata, error);
	if (result == 0 && (changed || last))
		result = add_printk_formats(metadata, error);

	if (result == 0)
		buffer_move(&metadata->modules, &modules);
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
	header_move_front(&metadata->front, description);
	if (add_ftrace_formats(metadata, error) < 0 ||
	    add_what_is_new(metadata, true, false, error) < 0)
		return -1;
	return all_formats ? add_all_formats(metadata, error) : 0;
}

void metadata_refresh(struct metadata *metadata, bool completing)
{
	struct error error;

	if ((completing ? pthread_mutex_lock : pthread_mutex_trylock)(&metadata->lock) != 0)
		return;

	if (add_what_is_new(metadata, false, completing, &error) < 0 && completing)
		progress_warn(metadata->source->progress, "formats or symbols may be missing: %s",
			      error.message);
	pthread_mutex_unlock(&metadata->lock);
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
	if (metadata->shared)
		metadata->front.symbols = (struct buffer){ 0 };
	kallsyms_release(metadata->shared);
	header_clear(&metadata->front);
	strlist_clear(&metadata->events);
	buffer_clear(&metadata->modules);
}
