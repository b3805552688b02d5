/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <unistd.h>

#include "../support/sample.h"
#include "cli/info-json.h"
#include "format/reader.h"
#include "format/symbols.h"
#include "fuzz.h"

static void read_events(int fd)
{
	struct event_reader reader;
	struct symbols *symbols = NULL;
	struct error error;

	if (reader_open(&reader, fd, &error) == 0)
		symbols = symbols_new(&reader.header);
	if (symbols && reader_next(&reader, &error) > 0)
		symbols_scan_page(symbols, &reader.layout, reader.current->page);
	while (symbols && reader_next(&reader, &error))
		continue;

	symbols_free(symbols);
	reader_clear(&reader);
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
