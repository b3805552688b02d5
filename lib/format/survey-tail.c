/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds bytes after the end of the trace, which readers silently ignore. */
#include <inttypes.h>
#include <string.h>

#include "base/io.h"
#include "format/survey.h"

#define MAGIC_SIZE (sizeof(HEADER_MAGIC) - 1)

/* Latency text has no length field: it ends with the file, or at another trace's magic number. */
static int find_end_of_text(const struct survey *survey, int fd, uint64_t *end)
{
	char chunk[16 * KIB];

	for (uint64_t at = survey->trace.map.end; at < survey->trace.size;
	     at += sizeof(chunk) - MAGIC_SIZE) {
		size_t size = (size_t)MIN(sizeof(chunk), survey->trace.size - at);
		const char *magic;

		if (io_read_at(fd, chunk, size, at) < 0)
			return -1;

		magic = memmem(chunk, size, HEADER_MAGIC, MAGIC_SIZE);
		if (magic) {
			*end = at + (uint64_t)(magic - chunk);
			return 0;
		}
	}

	*end = survey->trace.size;
	return 0;
}

static bool begins_trace(int fd, uint64_t offset)
{
	char start[MAGIC_SIZE];

	return io_read_at(fd, start, sizeof(start), offset) == 0 &&
	       memcmp(start, HEADER_MAGIC, sizeof(start)) == 0;
}

/* Writers pad to a whole page, but trace-cmd does not if no page follows its last table. */
static uint64_t end_of_pages(const struct survey *survey, int fd)
{
	uint64_t end = survey->trace.map.tables_end;

	for (uint32_t i = 0; i < survey->trace.header.stream_count; i++) {
		const struct header_stream *stream = &survey->trace.header.streams[i];

		if (stream->size > subtract_or_zero(survey->trace.size, stream->offset))
			return survey->trace.size;
		if (stream->size)
			end = MAX(end, stream->offset + stream->size);
	}

	return begins_trace(fd, end) ? end : round_up(end, survey->trace.layout.size);
}

/* Recovering a file that was cut short leaves the start of a page after a CPU's whole ones. */
static bool may_be_cut_page(const struct survey *survey, uint64_t end)
{
	if (survey->trace.header.latency || survey->trace.size - end >= survey->trace.layout.size)
		return false;

	for (uint32_t i = 0; i < survey->trace.header.stream_count; i++) {
		const struct header_stream *stream = &survey->trace.header.streams[i];
		struct cpustat stat;

		if (stream->offset + stream->size != end)
			continue;

		/* Only flyrec's byte count can show that no page followed. */
		cpustat_decode(stream->stats, &stat);
		if (stat.bytes != stream->size)
			return true;
	}

	return false;
}

int survey_check_tail(struct survey *survey, int fd, struct error *error)
{
	uint64_t end;

	/* A partial file ends with pages that are not in its table yet, and the journal's space. */
	if (header_is_partial(&survey->trace.header))
		return 0;

	/* Other writers of version 7 put sections last that no option points to. */
	if (header_is_v7(&survey->trace.header) && !header_is_flyrecs(&survey->trace.header))
		return 0;

	if (!survey->trace.header.latency)
		end = end_of_pages(survey, fd);
	else if (header_is_v7(&survey->trace.header))
		end = survey->trace.map.text.offset + survey->trace.map.text.size;
	else if (find_end_of_text(survey, fd, &end) < 0)
		return error_errno(error, "cannot read the latency trace");

	if (end >= survey->trace.size || may_be_cut_page(survey, end))
		return 0;

	survey->trailing_bytes = survey->trace.size - end;
	survey_add_fault(survey, end, "%" PRIu64 " trailing bytes%s follow the end of the trace",
			 survey->trailing_bytes,
			 begins_trace(fd, end) ? ", which begin another trace," : "");
	return 0;
}
