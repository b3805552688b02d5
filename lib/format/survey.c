/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/survey.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/text.h"
#include "format/chunk.h"
#include "format/page-reader.h"

struct walk {
	struct survey *survey;
	const struct meter *meter;
	struct unpacker unpacker;
	uint64_t done;
	bool is_known[EVENT_IDS]; /* it has a format, or was already named for having none */
};

void survey_add_fault(struct survey *survey, uint64_t offset, const char *format, ...)
{
	struct survey_fault *fault;

	if (survey->fault_count++ >= SURVEY_KEPT_FAULTS)
		return;

	fault = &survey->faults[survey->fault_count - 1];
	fault->offset = offset;
	TEXT_FROM_ARGUMENTS(fault->cause, format);
	text_make_printable(fault->cause);
}

static void check_event(struct walk *walk, const struct page_cursor *cursor, uint64_t offset)
{
	uint32_t id;

	if (cursor->event_size < EVENT_HEAD_SIZE) {
		survey_add_fault(walk->survey, offset,
				 "an event is too short to have an id and a pid");
		return;
	}

	id = page_event_id(cursor);
	if (!walk->is_known[id])
		survey_add_fault(walk->survey, offset, "the file has no format for event %" PRIu32,
				 id);
	walk->is_known[id] = true;
}

static void check_page(struct walk *walk, const uint8_t *page, const struct page_reader *reader)
{
	struct survey *survey = walk->survey;
	struct page_cursor cursor;

	for (page_open(&cursor, &survey->trace.layout, page); page_next_event(&cursor);) {
		survey->events++;
		check_event(walk, &cursor,
			    page_reader_offset(reader, (uint32_t)(cursor.event - page)));
	}
	if (cursor.fault)
		survey_add_fault(survey, page_reader_offset(reader, cursor.position), "%s",
				 cursor.fault);
}

static int check_stream(struct walk *walk, uint32_t stream, struct error *error)
{
	struct survey *survey = walk->survey;
	struct header_extent extent = trace_locate(&survey->trace, stream).extent;
	CLEANUP(page_reader_close) struct page_reader reader;
	const uint8_t *page;
	int found;

	page_reader_open(&reader, &survey->trace, stream, &walk->unpacker);
	while ((found = page_reader_next(&reader, &page, error)) > 0) {
		check_page(walk, page, &reader);
		meter_show(walk->meter, walk->done + page_reader_progress(&reader),
			   survey->trace.size);
	}
	walk->done += page_reader_progress(&reader);

	if (found < 0 && !page_reader_damage(&reader))
		return -1;
	if (found < 0)
		survey_add_fault(survey, page_reader_offset(&reader, 0), "%s",
				 page_reader_damage(&reader));
	else if (extent.chunked && page_reader_progress(&reader) + CHUNK_COUNT_SIZE < extent.size &&
		 !header_is_partial(&survey->trace.header))
		survey_add_fault(survey, extent.offset,
				 "the count of chunks is too low; readers lose the later ones");
	return 0;
}

int survey_open(struct survey *survey, int fd, struct error *error)
{
	*survey = (struct survey){ 0 };
	if (trace_open(&survey->trace, fd, false, error) < 0 ||
	    survey_check_header(survey, error) < 0)
		return -1;
	return survey_check_tail(survey, fd, error);
}

int survey_file(struct survey *survey, int fd, const struct meter *meter, struct error *error)
{
	const struct header *header = &survey->trace.header;
	struct walk walk = { .survey = survey, .meter = meter };
	int result = survey_open(survey, fd, error);
	uint32_t id;

	for (size_t i = 0; i < header->format_count; i++)
		if (event_format_id(&header->formats[i], &id))
			walk.is_known[id] = true;

	posix_fadvise(fd, 0, 0, POSIX_FADV_SEQUENTIAL);
	for (uint32_t i = 0; i < header->stream_count && result == 0; i++)
		result = check_stream(&walk, i, error);
	unpacker_clear(&walk.unpacker);
	return result;
}

void survey_clear(struct survey *survey)
{
	trace_clear(&survey->trace);
}
