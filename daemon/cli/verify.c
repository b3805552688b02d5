/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <inttypes.h>

#include "base/io.h"
#include "base/jsonx.h"
#include "cli/cli.h"
#include "cli/print.h"
#include "cli/progress-line.h"
#include "format/survey.h"
#include "read/source-file.h"

static void print_as_json(const struct survey *survey, const char *path)
{
	json_t *faults = json_array();
	json_auto_t *result = NULL;

	for (size_t i = 0; i < MIN(survey->fault_count, SURVEY_KEPT_FAULTS); i++)
		faults = jsonx_append(faults, json_pack("{s:I, s:s}", "offset",
							(json_int_t)survey->faults[i].offset,
							"cause", survey->faults[i].cause));

	result = json_pack("{s:o, s:b, s:I, s:I, s:o}", "file", jsonx_text(path), "valid",
			   !survey->fault_count, "events", (json_int_t)survey->events,
			   "fault_count", (json_int_t)survey->fault_count, "faults", faults);
	print_json(result);
}

static void print_as_text(const struct survey *survey, const char *path)
{
	for (size_t i = 0; i < MIN(survey->fault_count, SURVEY_KEPT_FAULTS); i++)
		print_line(stdout, "%s: %s at offset %" PRIu64, path, survey->faults[i].cause,
			   survey->faults[i].offset);

	if (survey->fault_count > SURVEY_KEPT_FAULTS)
		print_line(stdout, "%s: and %" PRIu64 " more faults", path,
			   survey->fault_count - SURVEY_KEPT_FAULTS);
	if (!survey->fault_count && survey->trace.header.latency)
		print_line(stdout, "%s: valid, a latency trace", path);
	else if (!survey->fault_count)
		print_line(stdout, "%s: valid, %" PRIu64 " events", path, survey->events);
}

int command_verify(struct invocation *invocation, struct error *error)
{
	const char *path = invocation->words[0];
	CLEANUP(survey_clear) struct survey survey = { 0 };
	struct progress_line progress;
	struct stat status;
	CLEANUP(io_close) int fd = source_file_open_descriptor(path, path, &status, error);
	struct error cause;
	int result;

	if (fd < 0)
		return STATUS_FAILED;

	progress_line_begin(&progress);
	result = survey_file(&survey, fd, &(struct meter){ progress_line_show, &progress }, &cause);
	progress_line_end(&progress);
	if (result < 0) {
		error_set(error, "%s: %s", path, cause.message);
		return STATUS_FAILED;
	}

	if (invocation->json)
		print_as_json(&survey, path);
	else
		print_as_text(&survey, path);
	return survey.fault_count ? STATUS_FAILED : STATUS_DONE;
}
