/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "read/sources.h"

#include <string.h>

#include "base/text.h"

#define EXPLAINED_STRETCHES 6

/* Without the boot's id, only the files of one recording are known to be of one boot. */
static bool share_boot(const struct header *one, const struct header *other)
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

/*
 * The count of earlier events starts over in what was rescued from the rings, and in a stream whose
 * sender crashed after its ring had been erased.
 */
static bool counts_anew_after(const struct source_file *one, const struct source_file *other)
{
	return one->earlier < other->earlier && other->has_events && one->first > other->last;
}

static bool comes_after(const struct source_file *one, const struct source_file *other)
{
	if (one->boot != other->boot)
		return one->boot > other->boot;
	if (one->recording_start != other->recording_start)
		return one->recording_start > other->recording_start;
	if (counts_anew_after(one, other) || counts_anew_after(other, one))
		return one->first > other->first;
	if (one->earlier != other->earlier)
		return one->earlier > other->earlier;
	return one->first > other->first;
}

/* The files are nearly in order already. */
static void sort(struct sources *sources)
{
	for (size_t i = 1; i < sources->count; i++) {
		struct source_file *file = sources->files[i];
		size_t at = i;

		for (; at && comes_after(sources->files[at - 1], file); at--)
			sources->files[at] = sources->files[at - 1];
		sources->files[at] = file;
	}
}

static void place(struct sources *sources, struct source_file *file)
{
	size_t at = sources->count;

	while (at && !share_boot(&sources->files[at - 1]->trace.header, &file->trace.header))
		at--;
	file->boot = at ? sources->files[at - 1]->boot : sources->boots++;

	file->recording_start = file->has_events ? file->first : UINT64_MAX;
	for (size_t i = 0; i < sources->count; i++) {
		struct source_file *other = sources->files[i];

		if (other->boot == file->boot && source_files_share_recording(file, other))
			file->recording_start = other->recording_start =
				MIN(file->recording_start, other->recording_start);
	}

	sources->files[sources->count++] = file;
	sort(sources);
}

int sources_add(struct sources *sources, const char *path, const char *name, uint64_t sequence,
		struct error *error)
{
	struct source_file **files, *file;

	if (sources_find(sources, path))
		return 0;

	files = array_make_room(sources->files, sources->count, sizeof(struct source_file *));
	if (!files)
		return error_no_memory(error);
	sources->files = files;

	file = source_file_open(path, name, error);
	if (!file)
		return -1;

	file->sequence = sequence;
	place(sources, file);
	return 0;
}

void sources_clear(struct sources *sources)
{
	for (size_t i = 0; i < sources->count; i++)
		source_file_close(sources->files[i]);
	free(sources->files);
	strlist_clear(&sources->warnings);
	*sources = (struct sources){ 0 };
}

const struct source_file *sources_find(const struct sources *sources, const char *path)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return NULL;

	for (size_t i = 0; i < sources->count; i++)
		if (sources->files[i]->status.st_dev == status.st_dev &&
		    sources->files[i]->status.st_ino == status.st_ino)
			return sources->files[i];
	return NULL;
}

static uint64_t last_sequence(const struct sources *sources, size_t boot)
{
	uint64_t sequence = 0;

	for (size_t i = 0; i < sources->count; i++)
		if (sources->files[i]->boot == boot)
			sequence = MAX(sequence, sources->files[i]->sequence);
	return sequence;
}

static uint64_t last_date(const struct source_file *file)
{
	return file->clock.count ? wall_clock_date(&file->clock, file->last) :
				   (uint64_t)file->status.st_mtime * NANOSECONDS;
}

bool sources_boot_is_later(const struct sources *sources, const struct source_file *one,
			   const struct source_file *other)
{
	uint64_t own = last_sequence(sources, one->boot),
		 others = last_sequence(sources, other->boot);

	return own && others && own != others ? own > others : last_date(one) > last_date(other);
}

void sources_warn(struct sources *sources, const char *format, ...)
{
	char text[1024];

	TEXT_FROM_ARGUMENTS(text, format);
	if (!strlist_contains(&sources->warnings, text))
		strlist_add(&sources->warnings, text);
}

/* Files that follow each other within a second are named together. Returns the end's index. */
static size_t find_stretch(const struct sources *sources, size_t first,
			   const struct source_file **latest)
{
	size_t end = first + 1;

	*latest = sources->files[first];
	for (; end < sources->count && (*latest)->has_events; end++) {
		const struct source_file *next = sources->files[end];

		if (next->boot != (*latest)->boot ||
		    subtract_or_zero(next->first, (*latest)->last) > NANOSECONDS)
			break;
		if (next->last > (*latest)->last)
			*latest = next;
	}
	return end;
}

static void explain_stretch(const struct source_file *first, const struct source_file *last,
			    size_t files, struct error *error)
{
	if (!first->has_events) {
		error_add_line(error, "%s has no events", first->name);
		return;
	}

	error_add_line(error, "%s", first->name);
	if (files > 1)
		error_append(error, " and %zu more", files - 1);
	error_append(error, ": from %s to %s", source_file_time(first, first->first).text,
		     source_file_time(last, last->last).text);
}

int sources_explain(const struct sources *sources, struct error *error)
{
	const struct source_file *last;
	size_t stretches = 0, index = 0;

	for (size_t at = 0; at < sources->count; at = find_stretch(sources, at, &last))
		stretches++;

	for (size_t at = 0, end; at < sources->count; at = end, index++) {
		end = find_stretch(sources, at, &last);
		if (!index || index + EXPLAINED_STRETCHES > stretches)
			explain_stretch(sources->files[at], last, end - at, error);
		else if (index == 1)
			error_add_line(error, "(%zu more; see `flyrec list files`)",
				       stretches - EXPLAINED_STRETCHES);
	}
	return -1;
}
