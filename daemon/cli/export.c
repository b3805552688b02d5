/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* report and export: the commands that turn a trace into something else. */
#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/reading.h"
#include "export/folded.h"
#include "export/json-lines.h"
#include "export/report.h"

#ifdef HAVE_PROTOBUF
#include "export/perfetto.h"
#else
#define perfetto_write NULL
#endif

static const struct format {
	const char *name;
	enum result_kind kind;
	int (*write)(struct excerpt *excerpt, FILE *out, struct error *error);
} formats[] = {
	{ "perfetto", RESULT_BINARY, perfetto_write },
	{ "folded", RESULT_TEXT, folded_write },
	{ "json", RESULT_TEXT, json_lines_write },
};

static const struct format *find_format(const struct invocation *invocation, struct error *error)
{
	const char *name = invocation->format ? invocation->format : formats[0].name;
	const struct format *format = formats;

	while (format < formats + ARRAY_SIZE(formats) && strcasecmp(format->name, name) != 0)
		format++;

	if (format == formats + ARRAY_SIZE(formats))
		error_usage(error, "no such format '%.64s'; choose perfetto, folded or json", name);
	else if (!format->write)
		error_set(error, "this flyrec was built without protobuf-c, which %s needs", name);
	else if (format->kind == RESULT_BINARY && !invocation->result)
		error_usage(error, "name the export with -o FILE, or -o - for standard output");
	else
		return format;
	return NULL;
}

/* The line would be drawn in between the output. */
static void keep_terminal_for_output(struct reading *reading, const FILE *out)
{
	struct stat status;

	if (out == stdout && (fstat(STDOUT_FILENO, &status) < 0 || !S_ISREG(status.st_mode)))
		reading->excerpt.meter.show = NULL;
}

int command_export(struct invocation *invocation, struct error *error)
{
	CLEANUP(reading_close) struct reading reading = { 0 };
	CLEANUP(result_file_clear) struct result_file file = { 0 };
	const struct format *format = find_format(invocation, error);

	if (!format || reading_open(&reading, invocation, false, error) < 0 ||
	    excerpt_need_events(&reading.excerpt, error) < 0 ||
	    result_file_open(&file, invocation->result ? invocation->result : "-", format->kind,
			     &reading.sources, error) < 0)
		return status_of_error(error);

	keep_terminal_for_output(&reading, file.stream);
	if (format->write(&reading.excerpt, file.stream, error) < 0)
		return status_of_error(error);
	return reading_finish(&reading, invocation, &file, error);
}

int command_report(struct invocation *invocation, struct error *error)
{
	CLEANUP(reading_close) struct reading reading = { 0 };
	CLEANUP(result_file_clear) struct result_file file = { 0 };
	struct report_style style = { invocation->time_of_day, invocation->nanoseconds,
				      invocation->raw, false };

	if (invocation->json) {
		invocation->format = "json";
		return command_export(invocation, error);
	}

	if (reading_open(&reading, invocation, true, error) < 0 ||
	    result_file_open(&file, invocation->result ? invocation->result : "-", RESULT_TEXT,
			     &reading.sources, error) < 0)
		return status_of_error(error);

	style.is_terminal = isatty(fileno(file.stream));
	keep_terminal_for_output(&reading, file.stream);
	if (report_write(&reading.excerpt, &style, file.stream, error) < 0)
		return status_of_error(error);
	return reading_finish(&reading, invocation, &file, error);
}
