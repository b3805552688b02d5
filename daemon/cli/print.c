/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "print.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>
#include <time.h>

#include "base/text.h"
#include "format/coverage.h"
#include "read/source-file.h"
#include "protocol/protocol.h"
#include "status/status.h"

static bool printed_json;

struct units_text print_time(uint64_t seconds)
{
	time_t moment = (time_t)seconds;
	struct units_text out = { "" };
	struct tm local;

	if (localtime_r(&moment, &local))
		strftime(out.text, sizeof(out.text), "%Y-%m-%d %H:%M:%S", &local);
	return out;
}

void print_json(const json_t *object)
{
	json_dumpf(object, stdout, JSON_COMPACT | JSON_ENSURE_ASCII);
	putchar('\n');
	printed_json = true;
}

void print_line(FILE *out, const char *format, ...)
{
	CLEANUP(buffer_clear) struct buffer line = { 0 };
	char text[2 * PATH_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);

	text_escape(text, &line);
	fprintf(out, "%s\n", buffer_text(&line));
}

static void print_message(const char *message)
{
	for (struct line line = { 0 }; text_next_line(message, &line);)
		print_line(stderr, "flyrec: %.*s", line.length, line.start);
}

void print_error(const struct error *error, bool json)
{
	json_auto_t *object = json_pack("{s:s}", "error", error->message);

	print_message(error->message);
	if (object && json && !printed_json)
		print_json(object);
}

size_t print_warnings(const json_t *session, size_t first)
{
	const json_t *warnings = json_object_get(session, "warnings");

	for (size_t i = first; i < json_array_size(warnings); i++)
		print_line(stderr, "flyrec: warning: %s",
			   json_string_value(json_array_get(warnings, i)));
	return json_array_size(warnings);
}

/* Returns NULL for a path, and otherwise what the file is sent to. */
static const char *find_reader(const char *file)
{
	if (strcmp(file, "-") == 0)
		return "standard output";
	return text_starts_with(file, SENT_TO_PROGRAM "/") ? file + strlen(SENT_TO_PROGRAM) : NULL;
}

void print_start(const json_t *session, FILE *out, const char *ending)
{
	const json_t *history = json_object_get(session, "history");
	bool waiting = strcmp(field_text(session, "state"), "waiting") == 0;
	const char *name = field_text(session, "name"), *file = field_text(session, "file");

	if (json_is_object(history))
		print_line(out, "Session %s %s the last %s in memory, within %s%s", name,
			   waiting ? "waits for its trigger, and then keeps" : "keeps",
			   units_duration(field_number(history, "time_ms")).text,
			   units_size(field_number(history, "size")).text, ending);
	else if (strcmp(field_text(session, "mode"), "flight") == 0)
		print_line(out, "Session %s %s the last %s of each CPU in memory%s", name,
			   waiting ? "waits for its trigger, and then keeps" : "keeps",
			   units_size(field_number(session, "buffer_size")).text, ending);
	else
		print_line(out, "Session %s %s to %s%s", name,
			   waiting ? "waits for its trigger, and then records" : "is recording",
			   find_reader(file) ? find_reader(file) : file, ending);
}

static void print_losses(const json_t *session)
{
	const json_t *cpus = json_object_get(session, "cpus");

	print_line(stderr, "flyrec: warning: %" PRIu64 " events were lost: %s",
		   field_number(session, "lost"), field_text(session, "advice"));

	for (size_t i = 0; i < json_array_size(cpus); i++) {
		const json_t *cpu = json_array_get(cpus, i);

		if (field_number(cpu, "events") || field_number(cpu, "lost"))
			print_line(stderr,
				   "  CPU %" PRIu64 ": %" PRIu64 " events, %" PRIu64 " lost",
				   field_number(cpu, "cpu"), field_number(cpu, "events"),
				   field_number(cpu, "lost"));
	}
}

/* The line is there to be pasted into a shell. */
static void print_how_to_open(const char *file, FILE *out)
{
	CLEANUP(buffer_clear) struct buffer word = { 0 };

	buffer_add_shell_word(&word, file);
	print_line(out, "View it with: trace-cmd report -i %s", buffer_text(&word));
}

static bool has_switches(const char *path)
{
	struct source_file *file = source_file_open(path, path, IGNORE_ERROR);
	CLEANUP(coverage_clear) struct coverage coverage = { 0 };

	if (file)
		coverage_parse(&coverage, buffer_text(&file->trace.header.coverage.text));
	source_file_close(file);
	return coverage_has_switches(&coverage);
}

void print_how_to_explain(const json_t *session)
{
	const char *file = field_text(session, "file");
	CLEANUP(buffer_clear) struct buffer word = { 0 };

	if (strcmp(field_text(session, "state"), "complete") != 0 || find_reader(file) ||
	    !has_switches(file))
		return;

	/* The summary comes first, also where both streams go into one pipe. */
	fflush(stdout);
	buffer_add_shell_word(&word, file);
	print_line(stderr, "Explain a stall with: flyrec why %s", buffer_text(&word));
}

static void print_summary(const json_t *session, bool exact, FILE *out)
{
	const char *file = field_text(session, "file"), *reason = field_text(session, "reason");
	uint64_t elapsed = field_number(session, "elapsed_ms");
	const char *reader = find_reader(file);
	char span[48] = "", why[48] = "", contents[160] = "a latency trace";

	/* A dump, or one of several files, does not reach back to the session's start. */
	if (elapsed && strcmp(field_text(session, "mode"), "flight") != 0 &&
	    field_number(json_object_get(session, "total"), "files") <= 1)
		text_format(span, sizeof(span), " in %s", units_duration(elapsed).text);
	if (strcmp(reason, "stopped") != 0)
		text_format(why, sizeof(why), " (%s)", reason);
	if (!field_flag(session, "latency"))
		text_format(contents, sizeof(contents), "%" PRIu64 " events%s, %s%" PRIu64 " lost",
			    field_number(session, "events"), span, exact ? "" : "at least ",
			    field_number(session, "lost"));

	print_line(out, "Saved %s%s%s: %s, %s", reader ? "to " : "", reader ? reader : file, why,
		   units_size(field_number(session, "bytes")).text, contents);
	if (*field_text(session, "trigger"))
		print_line(out, "Triggered by %s", field_text(session, "trigger"));
	if (!reader && strcmp(file, NULL_DEVICE) != 0)
		print_how_to_open(file, out);
}

int print_file_result(const json_t *session, FILE *out)
{
	bool exact = field_flag(session, "lost_exact");
	bool complete = strcmp(field_text(session, "state"), "complete") == 0;
	const char *error = field_text(session, "error");

	if (complete && field_number(session, "lost"))
		print_losses(session);
	print_message(error);

	if (complete && (out || *error))
		print_summary(session, exact, out ? out : stderr);

	if (*error || !complete)
		return STATUS_FAILED;
	if (field_flag(session, "strict") && (field_number(session, "lost") || !exact))
		return STATUS_EVENTS_LOST;
	return STATUS_DONE;
}

int print_result(const json_t *session, FILE *out)
{
	const json_t *total = json_object_get(session, "total");
	uint64_t lost = field_number(total, "lost"), failed = field_number(total, "failed_files");
	bool inexact = json_is_false(json_object_get(total, "lost_exact"));
	int status;

	if (strcmp(field_text(session, "reason"), "discarded") == 0) {
		if (out)
			print_line(out, "Stopped %s, and discarded what it had not saved",
				   field_text(session, "name"));
		return STATUS_DONE;
	}

	status = print_file_result(session, out);

	if (out && field_number(total, "files") > 1)
		print_line(out, "In all, %" PRIu64 " files with %" PRIu64 " events%s",
			   field_number(total, "files"), field_number(total, "events"),
			   find_reader(field_text(session, "file")) ?
				   "" :
				   "; `flyrec list files` shows them");
	if (lost > field_number(session, "lost"))
		print_line(stderr,
			   "flyrec: warning: %" PRIu64 " events were lost over all of the files",
			   lost);
	if (inexact && field_flag(session, "lost_exact"))
		print_line(
			stderr,
			"flyrec: warning: before this file, events were lost that could not be counted");
	if (failed && status != STATUS_FAILED)
		print_line(stderr, "flyrec: warning: %" PRIu64 " earlier file%s could not be saved",
			   failed, plural(failed));

	if (status == STATUS_DONE && field_flag(session, "strict") && (lost || failed || inexact))
		return STATUS_EVENTS_LOST;
	return status;
}
