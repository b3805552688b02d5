/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/survey.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/io.h"
#include "base/text.h"

#define CHUNK_SIZE (256 * KIB)
struct walk {
	struct survey *survey;
	int fd;
	uint8_t *chunk;
	size_t chunk_size;
	uint64_t span_start; /* known before the walk, from each stream's two ends */
	uint64_t span_end;
	bool has_format[EVENT_IDS];
	bool out_of_memory;

	survey_progress_fn *progress;
	void *context;
	uint64_t done;
	uint64_t total;
};

void survey_add_fault(struct survey *survey, uint64_t offset, const char *format, ...)
{
	struct survey_fault *fault;
	va_list args;

	if (survey->fault_count++ >= SURVEY_KEPT_FAULTS)
		return;

	fault = &survey->faults[survey->fault_count - 1];
	fault->offset = offset;
	va_start(args, format);
	vsnprintf(fault->cause, sizeof(fault->cause), format, args);
	va_end(args);
	text_make_printable(fault->cause);
}

/* Of a stream that runs past the end of the file, the whole pages that exist are walked. */
static uint64_t readable_size(const struct survey *survey, const struct header_stream *stream)
{
	uint64_t room = subtract_or_zero(survey->file_size, stream->offset);

	return stream->size <= room ? stream->size : round_down(room, survey->layout.size);
}

/* A last page that was saved without its unused tail is padded with zeros. */
static int read_pages(struct walk *walk, uint64_t offset, size_t size, struct error *error)
{
	memset(walk->chunk + size, 0, (size_t)round_up(size, walk->survey->layout.size) - size);
	if (io_read_at(walk->fd, walk->chunk, size, offset) < 0)
		return error_errno(error, "cannot read offset %" PRIu64, offset);
	return 0;
}

/* Widens the time span to cover the stream's first (or last) page that has events. */
static int probe_end(struct walk *walk, uint32_t index, bool backwards, struct error *error)
{
	const struct header *header = &walk->survey->header;
	const struct header_stream *stream = &header->streams[index];
	const struct page_layout *layout = &walk->survey->layout;
	uint64_t size = readable_size(walk->survey, stream);
	uint64_t pages = round_up(size, layout->size) / layout->size;
	bool found = false;

	for (uint64_t i = 0; i < pages && !found; i++) {
		uint64_t at = (backwards ? pages - 1 - i : i) * layout->size;
		struct page_cursor cursor;

		if (read_pages(walk, stream->offset + at, (size_t)MIN(size - at, layout->size),
			       error) < 0)
			return -1;

		for (page_open(&cursor, layout, walk->chunk); page_next_event(&cursor);
		     found = true) {
			uint64_t time = header_common_time(header, index, cursor.timestamp);

			walk->span_start = MIN(walk->span_start, time);
			walk->span_end = MAX(walk->span_end, time);
		}
	}

	return 0;
}

static unsigned int slice_of(const struct walk *walk, uint64_t time)
{
	uint64_t width = subtract_or_zero(walk->span_end, walk->span_start) / SURVEY_SLICES + 1;
	uint64_t slice = subtract_or_zero(time, walk->span_start) / width;

	return (unsigned int)MIN(slice, SURVEY_SLICES - 1);
}

static void count_event(struct walk *walk, const struct page_cursor *cursor, uint64_t time,
			uint64_t offset)
{
	struct survey *survey = walk->survey;
	uint64_t id, pid, seen;

	survey->first_time = survey->events ? MIN(survey->first_time, time) : time;
	survey->last_time = MAX(survey->last_time, time);
	survey->events++;
	if (cursor->event_size < EVENT_HEAD_SIZE) {
		survey_add_fault(survey, offset, "an event is too short to have an id and a pid");
		return;
	}

	id = page_event_id(cursor);
	pid = page_event_pid(cursor);
	seen = counts_add(&survey->events_by_id, (uint32_t)id);
	if (seen == 1 && !walk->has_format[id])
		survey_add_fault(survey, offset, "the file has no format for event %" PRIu64, id);
	if (!seen || (pid < COUNTS_LIMIT && !counts_add(&survey->events_by_pid, (uint32_t)pid)))
		walk->out_of_memory = true;
}

static void walk_page(struct walk *walk, uint32_t index, const uint8_t *page, uint64_t offset)
{
	const struct header *header = &walk->survey->header;
	struct survey_stream *stream = &walk->survey->streams[index];
	struct page_cursor cursor;

	page_open(&cursor, &walk->survey->layout, page);
	stream->pages++;
	stream->lost += MIN(cursor.lost, TIB);
	if (cursor.follows_loss) {
		uint64_t time = header_common_time(header, index, cursor.timestamp);

		stream->lossy_slices |= UINT64_C(1) << slice_of(walk, time);
		stream->wrapped |= !stream->events;
		stream->lost_exact &= cursor.lost > 0;
	}

	while (page_next_event(&cursor)) {
		uint64_t time = header_common_time(header, index, cursor.timestamp);

		if (!stream->events)
			stream->first_time = time;
		stream->events++;
		stream->slices[slice_of(walk, time)]++;
		count_event(walk, &cursor, time, offset + (uint64_t)(cursor.event - page));
	}

	if (cursor.fault)
		survey_add_fault(walk->survey, offset + cursor.position, "%s", cursor.fault);
}

/* The CPUSTAT counts include losses that no page is flagged with. */
static void settle_losses(struct survey_stream *stream, const struct header_stream *entry)
{
	uint64_t counted;
	bool exact;

	if (cpustat_find_losses(entry->stats, &counted, &exact) && counted >= stream->lost) {
		stream->lost = counted;
		stream->lost_exact = exact;
	}
}

static int walk_stream(struct walk *walk, uint32_t index, struct error *error)
{
	struct survey *survey = walk->survey;
	const struct header_stream *entry = &survey->header.streams[index];
	struct survey_stream *stream = &survey->streams[index];
	uint64_t size = readable_size(survey, entry);

	stream->lost_exact = true;
	for (uint64_t at = 0; at < size; at += walk->chunk_size) {
		size_t step = (size_t)MIN(size - at, walk->chunk_size);

		if (read_pages(walk, entry->offset + at, step, error) < 0)
			return -1;
		for (size_t page = 0; page < step; page += survey->layout.size)
			walk_page(walk, index, walk->chunk + page, entry->offset + at + page);

		walk->done += step;
		if (walk->progress)
			walk->progress(walk->context, walk->done, walk->total);
	}

	stream->wrapped |=
		cpustat_shows_wrap(entry->stats, stream->lost_exact ? stream->lost : UINT64_MAX);
	settle_losses(stream, entry);
	return walk->out_of_memory ? error_no_memory(error) : 0;
}

static void settle_coverage(const struct walk *walk)
{
	struct survey *survey = walk->survey;

	survey->complete_from = survey->first_time;
	for (uint32_t i = 0; i < survey->header.stream_count; i++) {
		struct survey_stream *stream = &survey->streams[i];
		uint64_t start = stream->events ? stream->first_time : survey->last_time;

		if (!stream->wrapped)
			continue;

		survey->complete_from = MAX(survey->complete_from, start);
		stream->overwritten_slices = stream->events ? slice_of(walk, start) : SURVEY_SLICES;
	}
}

static int walk_all(struct walk *walk, struct error *error)
{
	const struct header *header = &walk->survey->header;
	uint32_t id;

	for (size_t i = 0; i < header->format_count; i++)
		if (event_format_id(&header->formats[i], &id))
			walk->has_format[id] = true;

	walk->span_start = UINT64_MAX;
	for (uint32_t i = 0; i < header->stream_count; i++) {
		walk->total += readable_size(walk->survey, &header->streams[i]);
		if (probe_end(walk, i, false, error) < 0 || probe_end(walk, i, true, error) < 0)
			return -1;
	}

	for (uint32_t i = 0; i < header->stream_count; i++)
		if (walk_stream(walk, i, error) < 0)
			return -1;

	settle_coverage(walk);
	return 0;
}

int survey_file(struct survey *survey, int fd, survey_progress_fn *progress, void *context,
		struct error *error)
{
	struct walk walk = { .survey = survey, .fd = fd, .progress = progress, .context = context };
	int result;

	*survey = (struct survey){ 0 };
	if (header_read(fd, &survey->header, &survey->map, error) < 0 ||
	    page_layout_of_file(&survey->header, &survey->layout, error) < 0)
		return -1;
	if (io_size(fd, &survey->file_size) < 0)
		return error_errno(error, "cannot tell the size");
	if (survey_check_header(survey, error) < 0 || survey_check_tail(survey, fd, error) < 0)
		return -1;

	walk.chunk_size = MAX(CHUNK_SIZE, survey->layout.size);
	walk.chunk = malloc(walk.chunk_size);
	survey->streams = calloc(survey->header.stream_count, sizeof(*survey->streams));

	posix_fadvise(fd, 0, 0, POSIX_FADV_SEQUENTIAL);
	result = walk.chunk && survey->streams ? walk_all(&walk, error) : error_no_memory(error);

	free(walk.chunk);
	return result;
}

void survey_clear(struct survey *survey)
{
	header_clear(&survey->header);
	free(survey->streams);
	counts_clear(&survey->events_by_id);
	counts_clear(&survey->events_by_pid);
}

bool survey_event_name(const struct survey *survey, uint32_t id, char *out, size_t size)
{
	uint32_t own;

	for (size_t i = 0; i < survey->header.format_count; i++)
		if (event_format_id(&survey->header.formats[i], &own) && own == id)
			return event_format_name(&survey->header.formats[i], out, size);

	return false;
}

bool survey_task_name(const struct survey *survey, uint32_t pid, char *out, size_t size)
{
	char start[16];

	text_format(start, sizeof(start), "%" PRIu32 " ", pid);
	for (struct line line = { 0 }; text_next_line(buffer_text(&survey->header.names), &line);) {
		if (text_starts_with(line.start, start)) {
			text_format(out, size, "%.*s", line.length - (int)strlen(start),
				    line.start + strlen(start));
			return true;
		}
	}

	return false;
}
