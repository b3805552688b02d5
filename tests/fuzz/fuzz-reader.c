/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <unistd.h>

#include "../support/sample.h"
#include "format/survey.h"
#include "fuzz.h"
#include "render/summary-json.h"

static void summarize(const uint8_t *data, size_t size)
{
	CLEANUP(sample_set_close) struct sample_set sample;
	CLEANUP(summary_clear) struct summary summary = { 0 };
	const struct query everything = { 0 };
	struct selection *selection;
	struct error error;

	if (sample_set_open(&sample, data, size, TRACE_SET_LEAD_IN | TRACE_SET_SKIP_DAMAGE,
			    &error) < 0)
		return;

	selection = selection_new(&everything, sample.set, &sample.sources.warnings, &error);
	if (summary_make(&summary, sample.set, selection, NULL, &error) == 0) {
		json_t *info = summary_describe(&summary);

		require(info && (summary.events <= size ||
				 trace_set_header(sample.set)->storage.compression));
		json_decref(info);
	}
	selection_free(selection);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = sample_descriptor(data, size);
	struct survey survey;

	survey_file(&survey, fd, NULL, IGNORE_ERROR);
	survey_clear(&survey);
	close(fd);
	summarize(data, size);
	return 0;
}
