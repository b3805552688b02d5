/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "record/metadata.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/io.h"
#include "base/text.h"
#include "format/bytes.h"
#include "record/drain.h"

/* An event that has vanished since it was listed is passed over. */
static int add_format(struct metadata *metadata, const char *system, const char *name,
		      struct error *error)
{
	struct buffer text = { 0 };
	char path[PATH_MAX];
	int added;

	text_format(path, sizeof(path), "events/%s/%s/format", system, name);
	if (instance_read(metadata->source->instance, path, &text, error) < 0) {
		buffer_clear(&text);
		return error->code == ENOENT || error->code == ENOTDIR || error->code == ENODEV ?
			       0 :
			       -1;
	}

	added = header_add_format(&metadata->part->header, system, &text);
	metadata->part->front_changed |= added > 0;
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

	for (size_t i = 0; i < names.count && result == 0; i++)
		result = add_format(metadata, HEADER_FTRACE_SYSTEM, names.items[i], error);

	strlist_clear(&names);
	return result;
}

/* The kernel erases a ring when an event that was enabled in it ceases to exist. */
static void notice_erasure(struct metadata *metadata, const struct strlist *enabled)
{
	for (size_t i = 0; i < metadata->events.count; i++) {
		const char *event = metadata->events.items[i];
		int system_length = (int)strcspn(event, ":");
		char path[PATH_MAX];
		int fd;

		if (strlist_sorted_contains(enabled, event))
			continue;

		text_format(path, sizeof(path), "events/%.*s/%s/format", system_length, event,
			    event + system_length + 1);
		fd = instance_open(metadata->source->instance, path, O_RDONLY);
		if (fd < 0)
			drain_report_erasure(metadata->progress);
		io_close(&fd);
	}
}

static int add_enabled_formats(struct metadata *metadata, struct error *error)
{
	struct strlist enabled = { 0 };
	int result = instance_get_events(metadata->source->instance, &enabled, error);

	for (size_t i = 0; i < enabled.count && result == 0; i++) {
		const char *event = enabled.items[i], *name = strchr(event, ':');
		char system[NAME_MAX + 1];

		if (!name || strlist_sorted_contains(&metadata->events, event))
			continue;

		text_format(system, sizeof(system), "%.*s", (int)(name - event), event);
		result = add_format(metadata, system, name + 1, error);
	}

	if (result < 0) {
		strlist_clear(&enabled);
		return -1;
	}

	notice_erasure(metadata, &enabled);
	strlist_clear(&metadata->events);
	metadata->events = enabled;
	return 0;
}

/* The kernel's own symbols come first and never change. A tab sets a module's name off. */
static const char *module_symbols(const char *symbols)
{
	const char *at = strchrnul(symbols, '\t');

	while (*at && at > symbols && at[-1] != '\n')
		at--;
	return at;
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
		metadata->part->front_changed = true;
	}
	failed |= added.failed || table->failed;

	/* The table is as good as it was. */
	table->failed = false;
	buffer_clear(&added);
	strlist_clear(&lines);
	strlist_clear(&known);
	return failed ? error_no_memory(error) : 0;
}

/* The per-CPU symbols at the top can be zero for anyone. */
static bool addresses_are_hidden(const char *symbols)
{
	for (const char *line = symbols; *line; line += *line == '\n') {
		if (line[strspn(line, "0")] != ' ')
			return false;
		line = strchrnul(line, '\n');
	}

	return true;
}

static int add_symbols(struct metadata *metadata, struct error *error)
{
	struct buffer *table = &metadata->part->header.symbols;
	struct buffer text = { 0 };
	int result = io_read_file(AT_FDCWD, "/proc/kallsyms", &text, KERNEL_TEXT_LIMIT);

	if (result < 0 && (errno == ENOENT || errno == EACCES || errno == EPERM)) {
		progress_warn(metadata->progress,
			      "the file has no symbols: cannot read /proc/kallsyms: %s",
			      strerror(errno));
		result = 0;
	} else if (result < 0) {
		error_errno(error, "cannot read /proc/kallsyms");
	} else if (addresses_are_hidden(buffer_text(&text))) {
		progress_warn(metadata->progress,
			      "the file has no symbols: the kernel hides their addresses "
			      "(kernel.kptr_restrict is 2, or the daemon lacks CAP_SYSLOG)");
	} else if (!table->size) {
		buffer_move(table, &text);
		metadata->part->front_changed = true;
	} else {
		result = merge_lines(metadata, table, module_symbols(table->data),
				     module_symbols(text.data), error);
	}

	buffer_clear(&text);
	return result;
}

static int add_printk_formats(struct metadata *metadata, struct error *error)
{
	struct buffer *table = &metadata->part->header.printk;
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

/* Each line's name and size, and its state and address; not its users, which come and go. */
static void read_modules(struct buffer *out)
{
	struct buffer text = { 0 };
	size_t field = 0;

	io_read_file(AT_FDCWD, "/proc/modules", &text, KERNEL_TEXT_LIMIT);
	for (const char *at = buffer_text(&text); *at; at++) {
		field = *at == '\n' ? 0 : field + (*at == ' ');
		if (field != 2 && field != 3)
			buffer_add(out, at, 1);
	}

	buffer_clear(&text);
}

static int add_what_is_new(struct metadata *metadata, bool first, bool last, struct error *error)
{
	struct buffer modules = { 0 };
	int result = add_enabled_formats(metadata, error);
	bool changed;

	read_modules(&modules);
	changed = first || !buffer_equal(&modules, &metadata->modules);
	if (result == 0 && changed && metadata->symbols)
		result = add_symbols(metadata, error);
	if (result == 0 && (changed || last))
		result = add_printk_formats(metadata, error);

	if (result == 0)
		buffer_move(&metadata->modules, &modules);
	buffer_clear(&modules);
	return result;
}

static int describe_machine(struct metadata *metadata, struct error *error)
{
	struct header *header = &metadata->part->header;
	struct buffer clocks = { 0 };
	struct utsname machine;
	int result = instance_read(metadata->source->instance, "trace_clock", &clocks, error);

	text_format(header->clocks, sizeof(header->clocks), "%s", buffer_text(&clocks));
	buffer_clear(&clocks);

	uname(&machine);
	text_format(header->uname, sizeof(header->uname), "%s %s %s %s", machine.sysname,
		    machine.nodename, machine.release, machine.machine);
	header->big_endian = HOST_IS_BIG_ENDIAN;
	header->long_size = sizeof(long);
	return result < 0 && error->code != ENOENT ? -1 : 0;
}

int metadata_collect(struct metadata *metadata, struct error *error)
{
	const struct instance *instance = metadata->source->instance;
	struct part *part = metadata->part;
	struct header *header = &part->header;

	if (describe_machine(metadata, error) < 0 ||
	    instance_read(instance, "events/header_page", &header->header_page, error) < 0 ||
	    instance_read(instance, "events/header_event", &header->header_event, error) < 0)
		return -1;

	if (!page_layout_parse(buffer_text(&header->header_page), header->big_endian,
			       &part->layout))
		return error_set(error, "cannot understand events/header_page in tracefs");
	header->page_size = part->layout.size;

	if (header_set_cpu_count(header, metadata->source->rings.count) < 0)
		return error_no_memory(error);
	if (add_ftrace_formats(metadata, error) < 0 ||
	    add_what_is_new(metadata, true, false, error) < 0)
		return -1;

	part->front_changed = false;
	return 0;
}

void metadata_refresh(struct metadata *metadata, bool last)
{
	struct error error;

	if (add_what_is_new(metadata, false, last, &error) < 0 && last)
		progress_warn(metadata->progress, "formats or symbols may be missing: %s",
			      error.message);
}

void metadata_clear(struct metadata *metadata)
{
	strlist_clear(&metadata->events);
	buffer_clear(&metadata->modules);
}
