/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* report and export: the commands that turn a trace into something else. */
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/reading.h"
#include "cli/side-inquiry.h"
#include "render/folded.h"
#include "render/json-lines.h"
#include "render/off-cpu.h"
#include "render/perfetto-stalls.h"
#include "render/perfetto.h"
#include "render/report.h"

static const struct format {
	const char *name;
	enum result_kind kind;
	bool needs_lead_in;
	int (*write)(const struct render_job *job, struct error *error); /* NULL for the report */
} formats[] = {
	{ "perfetto", RESULT_BINARY, false, perfetto_write },
	{ "folded", RESULT_TEXT, true, folded_write },
	{ "json", RESULT_TEXT, false, json_lines_write },
};

static const struct format *find_format(const struct invocation *invocation, struct error *error)
{
	const char *name = invocation->format ? invocation->format :
			   invocation->weight ? "folded" :
						formats[0].name;
	const struct format *format = formats;

	while (format < formats + ARRAY_SIZE(formats) && strcasecmp(format->name, name) != 0)
		format++;

	if (format == formats + ARRAY_SIZE(formats))
		error_usage(error, "no such format '%.64s'; choose perfetto, folded or json", name);
	else if (invocation->weight && strcasecmp(invocation->weight, "off-cpu") != 0)
		error_usage(error, "no such weight '%.64s'; choose off-cpu", invocation->weight);
	else if (invocation->weight && format->write != folded_write)
		error_usage(error, "--weight is for --format folded");
	else if (invocation->compression && format->write != perfetto_write)
		error_usage(error, "--compression is for --format perfetto");
	else if (invocation->compression && strcasecmp(invocation->compression, "none") != 0 &&
		 strcasecmp(invocation->compression, "zlib") != 0)
		error_usage(error, "no such compression '%.64s'; choose zlib or none",
			    invocation->compression);
	else if (format->kind == RESULT_BINARY && !invocation->result)
		error_usage(error, "name the export with -o FILE, or -o - for standard output");
	else
		return format;
	return NULL;
}

/* The line of progress would be drawn in between the output. */
static bool may_reach_terminal(const FILE *out)
{
	struct stat status;

	return out == stdout && (fstat(STDOUT_FILENO, &status) < 0 || !S_ISREG(status.st_mode));
}

static int write_off_cpu(struct reading *reading, const struct render_job *job, struct error *error)
{
	struct schedule *schedule;
	int result;

	if (selection_limits_types(reading->selection))
		return error_usage(error, "--weight needs all events, so leave out -e, -f and -v");

	schedule = reading_schedule(reading, reading->range, error);
	progress_line_end(&reading->progress);
	result = schedule ? off_cpu_write(job, schedule, reading->selection, error) : -1;
	schedule_free(schedule);
	return result;
}

static int write_events(struct reading *reading, const struct invocation *invocation,
			const struct format *format, FILE *out, struct error *error)
{
	struct report_style style = { invocation->time_of_day, invocation->nanoseconds,
				      invocation->raw, isatty(fileno(out)) };
	struct read_options options = selection_options(reading->selection);
	struct render_job job = { NULL,
				  out,
				  &reading->sources,
				  reading->symbolizer,
				  reading->selection,
				  invocation->compression &&
					  strcasecmp(invocation->compression, "none") == 0 };
	int result;

	if (invocation->weight)
		return write_off_cpu(reading, &job, error);

	options.with_lead_in = format->needs_lead_in;
	job.cursor = cursor_new(reading->set, options,
				may_reach_terminal(out) ? NULL : &reading->meter, error);
	if (!job.cursor)
		return sources_explain(&reading->sources, error);

	result = format->write ? format->write(&job, error) : report_write(&job, &style, error);
	reading->events = cursor_event_count(job.cursor);
	if (result < 0 && cursor_has_failed(job.cursor)) {
		if (reading->events)
			error_add_line(error, "all is well up to %s",
				       source_file_time(trace_set_files(reading->set, NULL)[0],
							cursor_latest_time(job.cursor))
					       .text);
		sources_explain(&reading->sources, error);
	}
	cursor_free(job.cursor);
	return result;
}

static int write_with_stalls(struct reading *reading, const struct invocation *invocation,
			     const struct format *format, FILE *out, struct error *error)
{
	struct side_inquiry *inquiry = side_inquiry_start(reading, PERFETTO_MARKS);
	int result = write_events(reading, invocation, format, out, error);
	json_auto_t *stalls = side_inquiry_finish(inquiry);

	return result < 0 ? -1 : perfetto_write_stalls(reading->set, stalls, out, error);
}

static int run(const struct invocation *invocation, const struct format *format,
	       struct error *error)
{
	CLEANUP(reading_close) struct reading reading = { .wants_waits = invocation->weight };
	CLEANUP(result_file_clear) struct result_file file = { 0 };

	if (reading_open(&reading, invocation, format->needs_lead_in ? TRACE_SET_LEAD_IN : 0,
			 error) < 0 ||
	    (format->write && trace_set_need_events(reading.set, error) < 0) ||
	    result_file_open(&file, invocation->result ? invocation->result : "-", format->kind,
			     &reading.sources, error) < 0 ||
	    (format->write == perfetto_write ? write_with_stalls : write_events)(
		    &reading, invocation, format, file.stream, error) < 0)
		return status_of_error(error);
	return reading_finish(&reading, invocation, &file, error);
}

int command_export(struct invocation *invocation, struct error *error)
{
	const struct format *format = find_format(invocation, error);

	return format ? run(invocation, format, error) : status_of_error(error);
}

int command_report(struct invocation *invocation, struct error *error)
{
	if (!invocation->json)
		return run(invocation, &(struct format){ .kind = RESULT_TEXT }, error);

	invocation->format = "json";
	return command_export(invocation, error);
}
