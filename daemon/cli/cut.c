/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* cut and convert: the commands that make a trace from a trace. */
#include "rewrite/cut.h"

#include "cli/reading.h"
#include "rewrite/convert.h"

static int check_flags(const struct invocation *invocation, struct storage *storage,
		       struct error *error)
{
	if (!invocation->result)
		return error_usage(error,
				   "name the new trace with -o FILE, or -o - for standard output");
	if ((invocation->file_version &&
	     storage_parse_version(storage, invocation->file_version, error) < 0) ||
	    (invocation->compression &&
	     storage_parse_compression(storage, invocation->compression, error) < 0))
		return -1;
	return storage_check(storage, error);
}

int command_cut(struct invocation *invocation, struct error *error)
{
	CLEANUP(reading_close) struct reading reading = { 0 };
	CLEANUP(result_file_clear) struct result_file file = { 0 };
	struct cut_job job = { .meter = &reading.meter };

	if (check_flags(invocation, &job.storage, error) < 0 ||
	    reading_open(&reading, invocation, TRACE_SET_LEAD_IN, error) < 0 ||
	    result_file_open(&file, invocation->result, RESULT_TRACE, &reading.sources, error) < 0)
		return status_of_error(error);

	job.set = reading.set;
	job.selection = reading.selection;
	job.fd = fileno(file.stream);
	if (cut_write(&job, &reading.events, error) == 0)
		return reading_finish(&reading, invocation, &file, error);

	if (!error->code)
		sources_explain(&reading.sources, error);
	return status_of_error(error);
}

int command_convert(struct invocation *invocation, struct error *error)
{
	CLEANUP(reading_close) struct reading reading = { 0 };
	CLEANUP(result_file_clear) struct result_file file = { 0 };
	const struct meter meter = { progress_line_show, &reading.progress };
	const char *path = invocation->words[0];
	struct storage storage = { 0 };

	progress_line_begin(&reading.progress);
	if (check_flags(invocation, &storage, error) < 0 ||
	    sources_add(&reading.sources, path, path, 0, error) < 0 ||
	    result_file_open(&file, invocation->result, RESULT_TRACE, &reading.sources, error) <
		    0 ||
	    convert_trace(&reading.sources, &storage, fileno(file.stream), &meter, error) < 0)
		return status_of_error(error);
	return reading_finish(&reading, invocation, &file, error);
}
