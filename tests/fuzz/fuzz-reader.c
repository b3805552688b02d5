/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <unistd.h>

#include "../support/sample.h"
#include "cli/info-json.h"
#include "format/reader.h"
#include "fuzz.h"

static void read_events(int fd)
{
	CLEANUP(trace_clear) struct trace trace;
	struct trace_run run = { (struct trace *[]){ &trace }, .count = 1, .to = UINT64_MAX };
	const struct trace_event *event;
	struct event_reader *reader;
	struct error error;

	if (trace_open(&trace, fd, false, &error) < 0 || trace_check_whole(&trace, &error) < 0)
		return;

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

		require(info && survey.events <= size);
		json_decref(info);
	}

	survey_clear(&survey);
	read_events(fd);
	close(fd);
	return 0;
}
