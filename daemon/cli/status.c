/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "base/thread.h"
#include "base/version.h"
#include "cli.h"
#include "link.h"
#include "parameters.h"
#include "print.h"

#define WATCH_INTERVAL_MS 1000
#define CLEAR_SCREEN "\033[H\033[J"

static void print_cpus(const json_t *cpus)
{
	for (size_t i = 0; i < json_array_size(cpus); i++) {
		const json_t *cpu = json_array_get(cpus, i);

		if (field_number(cpu, "events") || field_number(cpu, "lost"))
			print_line(stdout,
				   "  CPU %-4" PRIu64 "    %s, %" PRIu64 " events, %" PRIu64
				   " lost",
				   field_number(cpu, "cpu"),
				   units_size(field_number(cpu, "bytes")).text,
				   field_number(cpu, "events"), field_number(cpu, "lost"));
	}
}

static void print_notes(const json_t *session)
{
	const json_t *warnings = json_object_get(session, "warnings");

	if (*field_text(session, "advice"))
		print_line(stdout, "  advice      %s", field_text(session, "advice"));
	for (size_t i = 0; i < json_array_size(warnings); i++)
		print_line(stdout, "  warning     %s",
			   json_string_value(json_array_get(warnings, i)));

	for (struct line line = { 0 }; text_next_line(field_text(session, "error"), &line);)
		print_line(stdout, "  error       %.*s", line.length, line.start);
}

static void print_gap(const json_t *session)
{
	const json_t *gap = json_object_get(session, "gap");
	const json_t *total = json_object_get(session, "total");

	if (json_is_object(gap))
		print_line(stdout, "  gap         %s%s from %s: %s",
			   field_flag(gap, "exact") ? "" : "at least ",
			   units_duration(field_number(gap, "length_ms")).text,
			   print_time(field_number(gap, "since_ms") / 1000).text,
			   field_text(gap, "cause"));
	if (field_number(total, "gaps") > json_is_object(gap))
		print_line(stdout, "  all gaps    %" PRIu64 ", of %s in all",
			   field_number(total, "gaps"),
			   units_duration(field_number(total, "gap_ms")).text);
	if (json_is_integer(json_object_get(session, "retry_ms")))
		print_line(stdout, "  next try    in %s",
			   units_duration(field_number(session, "retry_ms")).text);
}

static void print_window(const json_t *session)
{
	const json_t *history = json_object_get(session, "history");
	bool timed = json_is_integer(json_object_get(session, "window_ms"));

	if (json_is_object(history))
		print_line(stdout, "  history     %s of %s, in %s of %s",
			   units_duration(field_number(session, "window_ms")).text,
			   units_duration(field_number(history, "time_ms")).text,
			   units_size(field_number(history, "bytes")).text,
			   units_size(field_number(history, "size")).text);
	else
		print_line(stdout, "  window      %s%s%s of memory",
			   timed ? units_duration(field_number(session, "window_ms")).text : "",
			   timed ? ", in " : "",
			   units_size(field_number(session, "window_bytes")).text);
}

static void print_totals(const json_t *session)
{
	const json_t *total = json_object_get(session, "total");
	const json_t *hooks = json_object_get(session, "hooks");
	const json_t *triggers = json_object_get(session, "triggers");
	uint64_t files = field_number(total, "files"), failed = field_number(total, "failed_files");
	uint64_t abandoned = field_number(hooks, "abandoned");

	if (files || failed)
		print_line(stdout,
			   "  in all      %" PRIu64 " file%s, %" PRIu64 " failed; %s, %" PRIu64
			   " events, %" PRIu64 " lost",
			   files, plural(files), failed,
			   units_size(field_number(total, "bytes")).text,
			   field_number(total, "events"), field_number(total, "lost"));
	if (field_number(triggers, "fired"))
		print_line(stdout, "  triggers    %" PRIu64 " fired, %" PRIu64 " suppressed",
			   field_number(triggers, "fired"), field_number(triggers, "suppressed"));
	if (field_number(hooks, "succeeded") || field_number(hooks, "failed") || abandoned)
		print_line(stdout,
			   "  hook        %" PRIu64 " succeeded, %" PRIu64 " failed, %" PRIu64
			   " file%s given up",
			   field_number(hooks, "succeeded"), field_number(hooks, "failed"),
			   abandoned, plural(abandoned));
}

/* A session that ended in an error shows the error's first line, not just "error". */
static void print_headline(const json_t *session)
{
	const char *reason = field_text(session, "reason"), *error = field_text(session, "error");
	uint64_t elapsed = field_number(session, "elapsed_ms");

	if (*error && strcmp(reason, "error") == 0)
		reason = error;
	print_line(stdout, "%s: %s%s%.*s%s%s%s", field_text(session, "name"),
		   field_text(session, "state"), *reason ? " (" : "", (int)strcspn(reason, "\n"),
		   reason, *reason ? ")" : "", elapsed ? ", " : "",
		   elapsed ? units_duration(elapsed).text : "");
}

static void print_session(const json_t *session, bool every_cpu)
{
	bool streaming = json_is_integer(json_object_get(session, "checkpoint_age_ms"));
	bool flying = json_is_integer(json_object_get(session, "window_bytes"));
	struct units_text ring = units_size(field_number(session, "buffer_size"));

	print_headline(session);
	if (*field_text(session, "file"))
		print_line(stdout, "  %-11s %s", flying ? "last dump" : "file",
			   field_text(session, "file"));

	if (flying && !field_flag(session, "lost_exact"))
		print_line(stdout,
			   "  lost        some events of the window, which could not be counted");
	if (flying)
		print_window(session);
	else
		print_line(stdout, "  size        %s, %" PRIu64 " events, %s%" PRIu64 " lost",
			   units_size(field_number(session, "bytes")).text,
			   field_number(session, "events"),
			   field_flag(session, "lost_exact") ? "" : "at least ",
			   field_number(session, "lost"));

	/* A flight session's ring is always full; the window line gives the time covered. */
	if (flying)
		print_line(stdout, "  buffer      %s for each CPU", ring.text);
	if (streaming) {
		print_line(stdout, "  buffer      %s for each CPU, %" PRIu64 "%% full", ring.text,
			   field_number(session, "buffer_fill"));
		print_line(stdout, "  rate        %s/s",
			   units_size(field_number(session, "rate")).text);
		print_line(stdout, "  checkpoint  %s ago",
			   units_duration(field_number(session, "checkpoint_age_ms")).text);
	}

	print_gap(session);
	print_totals(session);
	if ((every_cpu && !flying) || field_number(session, "lost"))
		print_cpus(json_object_get(session, "cpus"));
	print_notes(session);
}

/* This program is installed with the daemon. One before 1.0.0 does not tell its version. */
static void print_outdated(const char *running)
{
	int order = version_compare(running, build_version);

	if (order > 0 || strcmp(running, build_version) == 0)
		return;

	print_line(stdout, "The running daemon%s%s is %s than the installed %s.",
		   *running ? " " : "", running, order ? "older" : "another build", build_version);
	puts("`systemctl restart flyrecd` replaces it, and the sessions record on.");
}

static int show(const struct invocation *invocation, struct error *error)
{
	json_t *parameters = parameters_of_name(invocation->words[0], error);
	json_auto_t *reply = link_call(invocation->socket, false, "Status", parameters, -1, error);
	const json_t *sessions = json_object_get(reply, "sessions");
	const json_t *memory = json_object_get(reply, "memory");

	if (!reply)
		return status_of_error(error);

	json_object_del(reply, "configured");
	if (invocation->json) {
		print_json(reply);
		return STATUS_DONE;
	}

	if (invocation->watch)
		fputs(isatty(STDOUT_FILENO) ? CLEAR_SCREEN : "\n", stdout);
	for (size_t i = 0; i < json_array_size(sessions); i++)
		print_session(json_array_get(sessions, i), invocation->word_count > 0);
	if (!json_array_size(sessions))
		puts("No sessions. To keep the last minute at hand for `flyrec why`:\n"
		     "  flyrec start stalls --preset stalls --persist");
	else if (memory && !invocation->word_count)
		print_line(stdout, "Memory: %s of %s (max-buffer-memory)",
			   units_size(field_number(memory, "bytes")).text,
			   units_size(field_number(memory, "limit")).text);
	print_outdated(field_text(reply, "version"));
	return STATUS_DONE;
}

/* Each showing is a connection of its own, so a restart looks like a daemon that is away. */
int command_status(struct invocation *invocation, struct error *error)
{
	int status = show(invocation, error);
	uint64_t deadline = 0;

	while (invocation->watch && fflush(stdout) == 0) {
		if (status == STATUS_DONE)
			deadline = monotonic_ms() + RECONNECT_TIMEOUT_MS;
		else if (!link_should_retry(&(struct link){ .fd = -1 }, error, &deadline))
			break;

		*error = (struct error){ 0 };
		sleep_ms(WATCH_INTERVAL_MS);
		status = show(invocation, error);
	}
	return status;
}
