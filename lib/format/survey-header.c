/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Checks a header that parses for faults. Most make readers lose data silently. */
#include <errno.h>
#include <inttypes.h>

#include "base/text.h"
#include "format/event-syntax.h"
#include "format/survey.h"
#include "format/words.h"

#define SMALLEST_PAGE (4 * KIB)

static struct formatted label_of(const struct header *header, uint32_t index)
{
	const char *buffer = header_buffer_name(header, index);

	return text_printf("CPU %" PRIu32 "%s%.40s", index % header->cpu_count,
			   *buffer ? " of buffer " : "", buffer);
}

static void check_names(struct survey *survey)
{
	const char *names = buffer_text(&survey->trace.header.names);

	for (struct pid_line line = { 0 }; pid_line_next(names, &line);) {
		if (line.line.length && !line.value.length) {
			survey_add_fault(survey,
					 survey->trace.map.names +
						 header_names_prefix(&survey->trace.header) +
						 (uint64_t)(line.line.start - names),
					 "a line of the task names is malformed; readers lose all "
					 "later names");
			return;
		}
	}
}

/* A format's place in the file is not kept, so its fault has the header's. */
static int check_format(struct survey *survey, const struct event_format *format,
			struct error *error)
{
	struct event_type *type = event_type_new(format, &survey->trace.layout);
	const char *damage = type ? event_syntax_find_damage(type) : NULL;

	if (!type && errno == ENOMEM)
		return error_no_memory(error);

	if (!type)
		survey_add_fault(survey, 0, "a format of the system %.64s has no name or no id",
				 format->system);
	else if (damage)
		survey_add_fault(survey, 0, "the format of %.80s is damaged: %s", type->full_name,
				 damage);
	event_type_free(type);
	return 0;
}

static void check_place(struct survey *survey, uint32_t index)
{
	const struct trace *trace = &survey->trace;
	const struct header_stream *stream = &trace->header.streams[index];
	struct formatted label = label_of(&trace->header, index);

	/* trace-cmd aligns to the machine's pages, whatever the buffer's are. */
	if (stream->offset % (header_is_v7(&trace->header) ? SMALLEST_PAGE : trace->layout.size) &&
	    !stream->chunked)
		survey_add_fault(survey, stream->entry, "the pages of %s are not aligned",
				 label.text);
	if (stream->offset < trace->map.end)
		survey_add_fault(survey, stream->entry, "the pages of %s begin inside the header",
				 label.text);
	if (trace_stream_is_cut_off(trace, index))
		survey_add_fault(survey, stream->entry,
				 "the pages of %s pass the end of the file; `flyrec recover` keeps "
				 "the rest",
				 label.text);
}

int survey_check_header(struct survey *survey, struct error *error)
{
	const struct header *header = &survey->trace.header;

	for (size_t i = 0; i < header->format_count; i++)
		if (check_format(survey, &header->formats[i], error) < 0)
			return -1;

	check_names(survey);
	for (uint32_t i = 0; i < header->stream_count; i++)
		if (header->streams[i].size)
			check_place(survey, i);
	for (uint32_t i = 0; i < header->stream_count; i++)
		if (header->streams[i].overlaps)
			survey_add_fault(survey, header->streams[i].entry,
					 "the pages of %s overlap those of %s",
					 label_of(header, i).text,
					 label_of(header, header->streams[i].overlaps - 1).text);
	return 0;
}
