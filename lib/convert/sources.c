/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "convert/sources.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/text.h"

#define EXPLAINED_STRETCHES 6

/* The file's own clock, or else what its DATE option amounts to. */
static int copy_clock(struct wall_clock *clock, const struct header *header)
{
	if (!header->wall_clock.count && header->date_us && header_counts_nanoseconds(header))
		return wall_clock_add(clock,
				      (struct wall_point){ 0, (uint64_t)header->date_us * 1000 });
	return wall_clock_copy(clock, &header->wall_clock);
}

static void source_free(struct source *source)
{
	io_close(&source->trace.fd);
	trace_clear(&source->trace);
	wall_clock_clear(&source->clock);
	free(source->name);
	free(source);
}

static int source_open(struct source *source, const char *path, struct error *error)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct error cause;

	source->trace.fd = fd;
	if (fd < 0 || fstat(fd, &source->status) < 0)
		return error_errno(error, "cannot open %s", source->name);
	if (!S_ISREG(source->status.st_mode))
		return error_set(error, "%s is not a regular file", source->name);

	if (trace_open(&source->trace, fd, true, &cause) < 0 ||
	    span_of_trace(&source->trace, &source->span, &cause) < 0)
		return error_with_code(error, cause.code, "%s: %s", source->name, cause.message);

	return copy_clock(&source->clock, &source->trace.header) < 0 ? error_no_memory(error) : 0;
}

/* Without the boot's id, only the files of one recording are known to be of one boot. */
static bool share_timeline(const struct header *one, const struct header *other)
{
	char clock[64], other_clock[64];

	header_clock(one, clock, sizeof(clock));
	header_clock(other, other_clock, sizeof(other_clock));
	if (strcmp(clock, other_clock) != 0)
		return false;
	if (*one->boot_id && *other->boot_id)
		return strcmp(one->boot_id, other->boot_id) == 0;
	return one->trace_id && one->trace_id == other->trace_id;
}

static bool comes_after(const struct source *one, const struct source *other)
{
	if (one->timeline != other->timeline)
		return one->timeline > other->timeline;
	return one->span.first > other->span.first;
}

static int insert(struct sources *sources, struct source *source, struct error *error)
{
	struct source **all =
		array_make_room(sources->all, sources->count, sizeof(struct source *));
	size_t at = sources->count;

	if (!all)
		return error_no_memory(error);

	while (at && !share_timeline(&all[at - 1]->trace.header, &source->trace.header))
		at--;
	source->timeline = at ? all[at - 1]->timeline : sources->timelines++;

	for (at = sources->count++; at && comes_after(all[at - 1], source); at--)
		all[at] = all[at - 1];
	all[at] = source;
	sources->all = all;
	return 0;
}

int sources_add(struct sources *sources, const char *path, const char *name, bool of_session,
		struct error *error)
{
	struct source *source;

	if (sources_find(sources, path))
		return 0;

	source = alloc_zeroed(sizeof(*source), error);
	if (!source)
		return -1;

	source->trace.fd = -1;
	source->of_session = of_session;
	source->name = strdup(name);
	if (!source->name)
		error_no_memory(error);
	else if (source_open(source, path, error) == 0 && insert(sources, source, error) == 0)
		return 0;

	source_free(source);
	return -1;
}

void sources_clear(struct sources *sources)
{
	for (size_t i = 0; i < sources->count; i++)
		source_free(sources->all[i]);
	free(sources->all);
	strlist_clear(&sources->warnings);
	*sources = (struct sources){ 0 };
}

const struct source *sources_find(const struct sources *sources, const char *path)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return NULL;

	for (size_t i = 0; i < sources->count; i++)
		if (sources->all[i]->status.st_dev == status.st_dev &&
		    sources->all[i]->status.st_ino == status.st_ino)
			return sources->all[i];
	return NULL;
}

void sources_warn(struct sources *sources, const char *format, ...)
{
	char text[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	if (!strlist_contains(&sources->warnings, text))
		strlist_add(&sources->warnings, text);
}

struct formatted source_time(const struct source *source, uint64_t time)
{
	struct time_text shown = time_shown(&source->trace.header, time);

	if (!source->clock.count)
		return text_printf("%s", shown.text);
	return text_printf("%s (%s)", date_local(wall_clock_date(&source->clock, time), true).text,
			   shown.text);
}

/* Files that follow each other within a second are named together. Returns the end's index. */
static size_t find_stretch(const struct sources *sources, size_t first,
			   const struct source **latest)
{
	size_t end = first + 1;

	*latest = sources->all[first];
	for (; end < sources->count && (*latest)->span.has_events; end++) {
		const struct source *next = sources->all[end];

		if (next->timeline != (*latest)->timeline ||
		    subtract_or_zero(next->span.first, (*latest)->span.last) > NANOSECONDS)
			break;
		if (next->span.last > (*latest)->span.last)
			*latest = next;
	}
	return end;
}

static void explain_stretch(const struct source *first, const struct source *last, size_t files,
			    struct error *error)
{
	if (!first->span.has_events) {
		error_add_line(error, "%s has no events", first->name);
		return;
	}

	error_add_line(error, "%s", first->name);
	if (files > 1)
		error_append(error, " and %zu more", files - 1);
	error_append(error, ": from %s to %s", source_time(first, first->span.first).text,
		     source_time(last, last->span.last).text);
}

int sources_explain(const struct sources *sources, struct error *error)
{
	const struct source *last;
	size_t stretches = 0, index = 0;

	for (size_t at = 0; at < sources->count; at = find_stretch(sources, at, &last))
		stretches++;

	for (size_t at = 0, end; at < sources->count; at = end, index++) {
		end = find_stretch(sources, at, &last);
		if (!index || index + EXPLAINED_STRETCHES > stretches)
			explain_stretch(sources->all[at], last, end - at, error);
		else if (index == 1)
			error_add_line(error, "(%zu more; see `flyrec list files`)",
				       stretches - EXPLAINED_STRETCHES);
	}
	return -1;
}
