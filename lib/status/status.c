/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "status/status.h"

#include <string.h>
#include <time.h>

#include "base/text.h"
#include "base/thread.h"
#include "base/units.h"

void gap_set_cause(struct gap *gap, const char *cause)
{
	text_format(gap->cause, sizeof(gap->cause), "%.*s", (int)strcspn(cause, "\n"), cause);
	text_make_printable(gap->cause);
}

uint64_t gap_length_ms(const struct gap *gap)
{
	return subtract_or_zero(gap->until_ms ? gap->until_ms : realtime_ms(), gap->since_ms);
}

void gap_describe(const struct gap *gap, char text[HEADER_NOTE_SIZE])
{
	time_t since = (time_t)(gap->since_ms / 1000);
	char moment[32] = "";
	struct tm utc;

	*text = '\0';
	if (!gap->cause[0] || !gmtime_r(&since, &utc))
		return;

	strftime(moment, sizeof(moment), "%Y-%m-%dT%H:%M:%S", &utc);
	text_format(text, HEADER_NOTE_SIZE, "a gap of %s%s, from %s%s.%03uZ: %s",
		    gap->exact ? "" : "at least ", units_duration(gap_length_ms(gap)).text,
		    gap->exact ? "" : "before ", moment, (unsigned int)(gap->since_ms % 1000),
		    gap->cause);
}

bool status_describe_shortfall(const struct status *status, char *out, size_t size)
{
	double factor = (double)status->history_ms / (double)MAX(status->window_ms, 1);

	if (!status->history_is_short || status->state > STATE_PAUSED)
		return false;

	text_format(
		out, size,
		"the history reaches back only %s of %s; try --history-size %s, or fewer events",
		units_duration(status->window_ms).text, units_duration(status->history_ms).text,
		units_size_argument(
			(uint64_t)MIN(1.25 * factor * (double)status->history_size, (double)TIB))
			.text);
	return true;
}

const char *session_state_name(enum session_state state)
{
	static const char *const names[] = {
		[STATE_STARTING] = "starting",	 [STATE_WAITING] = "waiting",
		[STATE_RECORDING] = "recording", [STATE_PAUSED] = "paused",
		[STATE_FINISHING] = "finishing", [STATE_RECOVERING] = "recovering",
		[STATE_COMPLETE] = "complete",	 [STATE_FAILED] = "failed",
	};

	return names[state];
}

const char *end_reason_name(enum end_reason reason)
{
	static const char *const names[] = {
		[END_NONE] = NULL,
		[END_STOPPED] = "stopped",
		[END_DISCARDED] = "discarded",
		[END_SHUTDOWN] = "shutdown",
		[END_RECOVERED] = "recovered",
		[END_DURATION] = "duration",
		[END_MAX_SIZE] = "max-size",
		[END_MIN_FREE] = "min-free",
		[END_DISK_FULL] = "disk-full",
		[END_QUOTA] = "quota",
		[END_FILE_SIZE] = "file-size",
		[END_IO_ERROR] = "io-error",
		[END_ERROR] = "error",
		[END_TRIGGER] = "trigger",
		[END_DUMP] = "dump",
		[END_ROTATE] = "rotate",
		[END_ROTATE_SIZE] = "rotate-size",
		[END_ROTATE_TIME] = "rotate-time",
		[END_LAST_BOOT] = "last-boot",
	};

	return names[reason];
}

struct cpu_counts status_session_total(const struct status *status)
{
	if (status->state == STATE_COMPLETE)
		return status->saved;

	return (struct cpu_counts){
		.bytes = MAX(status->saved.bytes, status->drained.bytes),
		.events = MAX(status->saved.events, status->drained.events),
		.lost = MAX(status->saved.lost, status->drained.lost),
	};
}

struct totals status_totals(const struct status *status)
{
	struct cpu_counts total = status_session_total(status);

	return (struct totals){
		.files = status->files,
		.failed_files = status->failed_files,
		.bytes = total.bytes,
		.events = total.events,
		.lost = total.lost,
		.inexact = !status->lost_exact || status->inexact_at,
		.triggers_fired = status->triggers_fired,
		.triggers_suppressed = status->triggers_suppressed,
	};
}
