/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/survey.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "format/page-reader.h"
#include "format/span.h"

struct walk {
	struct survey *survey;
	struct span span; /* known before the walk, from each stream's two ends */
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

static unsigned int slice_of(const struct walk *walk, uint64_t time)
{
	uint64_t width = subtract_or_zero(walk->span.last, walk->span.first) / SURVEY_SLICES + 1;
	uint64_t slice = subtract_or_zero(time, walk->span.first) / width;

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

/* In other writers' files, the first page's mark says that the ring had wrapped. */
static void add_marked_loss(struct survey *survey, uint32_t index, struct page_cursor cursor)
{
	const struct header *header = &survey->trace.header;
	const struct survey_stream *stream = &survey->streams[index];
	struct hole hole = { stream->last_time, .stream = index, HOLE_OVERRUN,
			     cursor.lost ? MIN(cursor.lost, TIB) : UNCOUNTED };

	page_next_event(&cursor);
	hole.to = MAX(hole.from, header_common_time(header, index, cursor.timestamp));
	if (!stream->events && !text_starts_with(header->version, PACKAGE_NAME " "))
		hole.cause = HOLE_OVERWRITTEN;
	survey_add_overrun(survey, hole);
}

static void walk_page(struct walk *walk, uint32_t index, const uint8_t *page,
		      const struct page_reader *reader)
{
	const struct header *header = &walk->survey->trace.header;
	struct survey_stream *stream = &walk->survey->streams[index];
	struct page_cursor cursor;

	page_open(&cursor, &walk->survey->trace.layout, page);
	stream->pages++;
	stream->lost += MIN(cursor.lost, TIB);
	if (cursor.follows_loss) {
		uint64_t time = header_common_time(header, index, cursor.timestamp);

		stream->lossy_slices |= UINT64_C(1) << slice_of(walk, time);
		stream->wrapped |= !stream->events;
		stream->lost_exact &= cursor.lost > 0;
		add_marked_loss(walk->survey, index, cursor);
	}

	while (page_next_event(&cursor)) {
		uint64_t time = header_common_time(header, index, cursor.timestamp);

		if (!stream->events)
			stream->first_time = time;
		stream->events++;
		stream->last_time = time;
		stream->slices[slice_of(walk, time)]++;
		count_event(walk, &cursor, time,
			    page_reader_offset(reader, (uint32_t)(cursor.event - page)));
	}

	if (cursor.fault)
		survey_add_fault(walk->survey, page_reader_offset(reader, cursor.position), "%s",
				 cursor.fault);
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
	const struct header_stream *entry = &survey->trace.header.streams[index];
	struct survey_stream *stream = &survey->streams[index];
	CLEANUP(page_reader_close) struct page_reader reader;
	const uint8_t *page;
	int found;

	stream->lost_exact = true;
	page_reader_open(&reader, &survey->trace, index);
	while ((found = page_reader_next(&reader, &page, error)) > 0) {
		walk_page(walk, index, page, &reader);
		if (walk->progress)
			walk->progress(walk->context, walk->done + page_reader_progress(&reader),
				       walk->total);
	}

	if (found < 0 && error->code != EBADMSG)
		return -1;
	if (found < 0)
		survey_add_fault(survey, page_reader_offset(&reader, 0), "%.*s",
				 (int)(strstr(error->message, " at offset") - error->message),
				 error->message);
	else if (page_reader_progress(&reader) < entry->size && entry->chunked &&
		 !header_is_partial(&survey->trace.header))
		survey_add_fault(survey, entry->offset,
				 "the count of chunks is too low; readers lose the later ones");

	walk->done += page_reader_progress(&reader);
	if (!stream->wrapped &&
	    cpustat_shows_wrap(entry->stats, stream->lost_exact ? stream->lost : UINT64_MAX)) {
		stream->wrapped = true;
		coverage_add_hole(
			&survey->coverage,
			(struct hole){ BEFORE_THE_FILE,
				       stream->events ? stream->first_time : UNTIL_THE_END, index,
				       HOLE_OVERWRITTEN, UNCOUNTED });
	}
	settle_losses(stream, entry);
	return walk->out_of_memory ? error_no_memory(error) : 0;
}

static void settle_complete_from(const struct walk *walk)
{
	struct survey *survey = walk->survey;

	survey->complete_from = survey->first_time;
	for (uint32_t i = 0; i < survey->trace.header.stream_count; i++) {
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
	const struct header *header = &walk->survey->trace.header;
	uint32_t id;

	for (size_t i = 0; i < header->format_count; i++)
		if (event_format_id(&header->formats[i], &id))
			walk->has_format[id] = true;

	for (uint32_t i = 0; i < header->stream_count; i++)
		walk->total += MIN(header->streams[i].size, walk->survey->trace.size);
	if (span_of_trace(&walk->survey->trace, &walk->span, error) < 0)
		return -1;

	for (uint32_t i = 0; i < header->stream_count; i++)
		if (walk_stream(walk, i, error) < 0)
			return -1;

	settle_complete_from(walk);
	return survey_complete_holes(walk->survey, error);
}

int survey_file(struct survey *survey, int fd, survey_progress_fn *progress, void *context,
		struct error *error)
{
	struct walk walk = { .survey = survey, .progress = progress, .context = context };

	*survey = (struct survey){ 0 };
	if (trace_open(&survey->trace, fd, false, error) < 0 ||
	    survey_check_header(survey, error) < 0 || survey_check_tail(survey, fd, error) < 0)
		return -1;

	survey->streams = calloc(survey->trace.header.stream_count, sizeof(*survey->streams));
	if (!survey->streams)
		return error_no_memory(error);

	coverage_parse(&survey->coverage, buffer_text(&survey->trace.header.coverage.text));
	posix_fadvise(fd, 0, 0, POSIX_FADV_SEQUENTIAL);
	return walk_all(&walk, error);
}

void survey_clear(struct survey *survey)
{
	trace_clear(&survey->trace);
	free(survey->streams);
	counts_clear(&survey->events_by_id);
	counts_clear(&survey->events_by_pid);
	coverage_clear(&survey->coverage);
}

bool survey_event_name(const struct survey *survey, uint32_t id, char *out, size_t size)
{
	uint32_t own;

	for (size_t i = 0; i < survey->trace.header.format_count; i++)
		if (event_format_id(&survey->trace.header.formats[i], &own) && own == id)
			return event_format_name(&survey->trace.header.formats[i], out, size);

	return false;
}

bool survey_task_name(const struct survey *survey, uint32_t pid, char *out, size_t size)
{
	char start[16];

	text_format(start, sizeof(start), "%" PRIu32 " ", pid);
	for (struct line line = { 0 };
	     text_next_line(buffer_text(&survey->trace.header.names), &line);) {
		if (text_starts_with(line.start, start)) {
			text_format(out, size, "%.*s", line.length - (int)strlen(start),
				    line.start + strlen(start));
			return true;
		}
	}

	return false;
}
