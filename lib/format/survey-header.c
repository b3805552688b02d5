/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Checks a header that parses for faults. Most make readers lose data silently. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "format/survey.h"

struct label {
	char text[80];
};

static struct label label_of(const struct header *header, const struct header_stream *stream)
{
	uint32_t index = (uint32_t)(stream - header->streams);
	const char *buffer = header_buffer_name(header, index);
	struct label label;

	text_format(label.text, sizeof(label.text), "CPU %" PRIu32 "%s%.40s",
		    index % header->cpu_count, *buffer ? " of buffer " : "", buffer);
	return label;
}

static void check_names(struct survey *survey)
{
	const char *names = buffer_text(&survey->trace.header.names);

	for (struct line line = { 0 }; text_next_line(names, &line);) {
		size_t digits = strspn(line.start, "0123456789");
		size_t blanks = strspn(line.start + digits, " \t");

		if (line.length && (!digits || !blanks || digits + blanks == (size_t)line.length)) {
			survey_add_fault(survey,
					 survey->trace.map.names +
						 header_names_prefix(&survey->trace.header) +
						 (uint64_t)(line.start - names),
					 "a line of the task names is malformed; readers lose all "
					 "later names");
			return;
		}
	}
}

static void check_place(struct survey *survey, const struct header_stream *stream)
{
	struct label label = label_of(&survey->trace.header, stream);

	if (stream->offset % survey->trace.layout.size && !stream->chunked)
		survey_add_fault(survey, stream->entry, "the pages of %s are not aligned",
				 label.text);
	if (stream->offset < survey->trace.map.end)
		survey_add_fault(survey, stream->entry, "the pages of %s begin inside the header",
				 label.text);
	if (stream->size > subtract_or_zero(survey->trace.size, stream->offset))
		survey_add_fault(survey, stream->entry,
				 "the pages of %s pass the end of the file; `flyrec recover` keeps "
				 "the rest",
				 label.text);
}

static int compare_offsets(const void *a, const void *b)
{
	uint64_t first = (*(struct header_stream *const *)a)->offset;
	uint64_t second = (*(struct header_stream *const *)b)->offset;

	return (first > second) - (first < second);
}

/* A stream that overlaps is not walked, so no table can make the walk longer than the file. */
static void check_overlaps(struct survey *survey, struct header_stream **streams, size_t count)
{
	const struct header_stream *previous = NULL;

	qsort(streams, count, sizeof(struct header_stream *), compare_offsets);
	for (size_t i = 0; i < count; i++) {
		if (previous && streams[i]->offset - previous->offset < previous->size) {
			survey_add_fault(survey, streams[i]->entry,
					 "the pages of %s overlap those of %s",
					 label_of(&survey->trace.header, streams[i]).text,
					 label_of(&survey->trace.header, previous).text);
			streams[i]->size = 0;
		} else {
			previous = streams[i];
		}
	}
}

int survey_check_header(struct survey *survey, struct error *error)
{
	struct header *header = &survey->trace.header;
	struct header_stream **used = calloc(header->stream_count, sizeof(struct header_stream *));
	size_t count = 0;

	if (!used)
		return error_no_memory(error);

	check_names(survey);
	for (uint32_t i = 0; i < header->stream_count; i++) {
		if (header->streams[i].size) {
			check_place(survey, &header->streams[i]);
			used[count++] = &header->streams[i];
		}
	}

	check_overlaps(survey, used, count);
	free(used);
	return 0;
}
