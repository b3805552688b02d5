/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <unistd.h>

#include "../support/sample.h"
#include "cli/info-json.h"
#include "format/page-reader.h"
#include "format/reader.h"
#include "format/span.h"
#include "format/symbols.h"
#include "fuzz.h"

static void trim_symbols(struct trace *trace)
{
	struct symbols *symbols = symbols_new(&trace->header);
	CLEANUP(page_reader_close) struct page_reader pages;
	CLEANUP(buffer_clear) struct buffer kept = { 0 };
	const uint8_t *page;

	require(symbols);
	page_reader_open(&pages, trace, 0);
	while (page_reader_next(&pages, &page, IGNORE_ERROR) > 0)
		symbols_scan_page(symbols, &trace->layout, page);
	symbols_encode(symbols, &kept);
	symbols_free(symbols);
}

static void read_events(int fd)
{
	CLEANUP(trace_clear) struct trace trace;
	struct trace_run run = { (struct trace *[]){ &trace }, .count = 1, .to = UINT64_MAX };
	const struct trace_event *event;
	struct event_reader *reader;
	struct span span;
	struct error error;

	if (trace_open(&trace, fd, false, &error) < 0 || trace_check_whole(&trace, &error) < 0)
		return;

	/* The second half, so that it bisects. */
	if (span_of_trace(&trace, &span, &error) == 0)
		run.from = span.first + (span.last - span.first) / 2;
	if (trace.header.stream_count)
		trim_symbols(&trace);

	reader = reader_new(&run, NULL, &error);
	while (reader && reader_next(reader, &event, &error))
		continue;
	reader_free(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = sample_descriptor(data, size);
	struct survey survey;
	struct error error;

	if (survey_file(&survey, fd, NULL, NULL, &error) == 0) {
		json_t *info = info_describe(&survey, "file");

		require(info && (survey.events <= size || survey.trace.header.storage.compression));
		json_decref(info);
	}

	survey_clear(&survey);
	read_events(fd);
	close(fd);
	return 0;
}
