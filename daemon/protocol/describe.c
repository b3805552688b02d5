/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "protocol/describe.h"

#include <inttypes.h>
#include <string.h>

#include "base/jsonx.h"
#include "base/text.h"
#include "base/thread.h"
#include "base/units.h"

bool describe_advice(const struct status *status, char *out, size_t size)
{
	*out = '\0';
	if (!status->total.lost)
		return false;

	if (status->died_in_queue) {
		text_format(out, size,
			    "%" PRIu64 " events were waiting for the disk when flyrecd died",
			    MIN(status->died_in_queue, status->total.lost));
		if (status->died_in_queue >= status->total.lost)
			return true;

		text_format(out + strlen(out), size - strlen(out), "; as for the rest, ");
		size -= strlen(out);
		out += strlen(out);
	}

	if (status->history_ms && status->reason < END_MAX_SIZE)
		text_format(
			out, size,
			"the ring filled before the history could take its events; try --buffer-size %s",
			units_size_argument(4 * status->buffer_size).text);
	else if (status->flight && status->reason < END_MAX_SIZE)
		text_format(
			out, size,
			"the ring wrapped before the dump was taken; try --buffer-size %s, or a shorter --trigger-delay",
			units_size_argument(4 * status->buffer_size).text);
	else if (status->reason == END_RECOVERED)
		text_format(out, size, "a larger --buffer-size holds more while no daemon runs");
	else if (status->receiver_was_away)
		text_format(
			out, size,
			"the receiver was away; a larger --queue-size holds more until it is back");
	else if (status->reason >= END_MAX_SIZE)
		text_format(out, size, "the count includes what came after the file was full");
	else if (strcmp(status->file, "-") == 0 || text_starts_with(status->file, SENT_TO_PROGRAM))
		text_format(out, size, ADVICE_FOR_SENDER);
	else
		text_format(out, size,
			    "the ring filled faster than it was written; try --buffer-size %s, "
			    "fewer events or a faster disk",
			    units_size_argument(4 * status->buffer_size).text);
	return true;
}

static json_t *describe_cpus(const struct status *status)
{
	json_t *cpus = json_array();

	for (uint32_t cpu = 0; cpu < status->cpu_count; cpu++) {
		const struct cpu_counts *counts = &status->cpus[cpu];
		json_t *entry = json_pack(
			"{s:i, s:I, s:I, s:I, s:i}", "cpu", (int)cpu, "bytes",
			(json_int_t)counts->bytes, "events", (json_int_t)counts->events, "lost",
			(json_int_t)counts->lost, "buffer_fill", (int)counts->fill_percent);

		cpus = jsonx_append(cpus, entry);
	}

	return cpus;
}

static json_t *describe_warnings(const struct status *status)
{
	json_t *warnings = json_array();
	char shortfall[STATUS_WARNING_SIZE];

	for (uint32_t i = 0; i < status->warning_count; i++)
		warnings = jsonx_append(warnings, json_string(status->warnings[i]));
	if (status->storing_fault[0] && status->state <= STATE_PAUSED)
		warnings = jsonx_append(warnings, json_string(status->storing_fault));
	if (status_describe_shortfall(status, shortfall, sizeof(shortfall)))
		warnings = jsonx_append(warnings, json_string(shortfall));
	return warnings;
}

static json_t *number(uint64_t value)
{
	return json_integer((json_int_t)value);
}

static json_t *number_if(bool known, uint64_t value)
{
	return known ? number(value) : json_null();
}

static json_t *describe_total(const struct totals *total)
{
	return json_pack("{s:o, s:o, s:o, s:o, s:o, s:b, s:o, s:o}", "files", number(total->files),
			 "failed_files", number(total->failed_files), "bytes", number(total->bytes),
			 "events", number(total->events), "lost", number(total->lost), "lost_exact",
			 !total->inexact, "gaps", number(total->gaps), "gap_ms",
			 number(total->gap_ms));
}

static json_t *describe_history(const struct status *status)
{
	if (!status->history_ms)
		return json_null();
	return json_pack("{s:o, s:o, s:o}", "time_ms", number(status->history_ms), "size",
			 number(status->history_size), "bytes", number(status->history_memory));
}

static json_t *describe_gap(const struct gap *gap)
{
	if (!gap->cause[0])
		return json_null();
	return json_pack("{s:o, s:o, s:b, s:s}", "since_ms", number(gap->since_ms), "length_ms",
			 number(gap_length_ms(gap)), "exact", gap->exact, "cause", gap->cause);
}

static const char *describe_state(const struct status *status)
{
	if (status->interrupted &&
	    (status->state == STATE_RECORDING || status->state == STATE_WAITING))
		return "interrupted";
	return session_state_name(status->state);
}

json_t *describe_session(const struct session_facts *facts, struct progress *progress)
{
	struct status copy, *status = &copy;
	bool copied = progress_get_with_cpus(progress, status);
	struct cpu_counts total = status->total;
	bool recording = status->state == STATE_RECORDING || status->state == STATE_PAUSED;
	bool streaming = recording && !status->flight, flying = recording && status->flight;
	uint64_t now = monotonic_ms(), end = status->stopped_at ? status->stopped_at : now;
	struct totals life = status_totals(status);
	char advice[256];
	json_t *session;

	if (!copied)
		return NULL;
	totals_add(&life, facts->earlier);
	describe_advice(status, advice, sizeof(advice));

	/* clang-format off */
	session = json_pack("{s:o, s:s, s:o, s:o, s:o, s:o, s:b, s:o, s:o, s:o, s:o, s:o, s:b, s:b,"
			    " s:o, s:o, s:o, s:o, s:o, s:s, s:o, s:o, s:o, s:o, s:{s:o, s:o},"
			    " s:{s:o, s:o, s:o}, s:b, s:o, s:o, s:o, s:o}",
			    "name", jsonx_text_or_null(facts->name),
			    "state", describe_state(status),
			    "file", jsonx_text_or_null(status->file),
			    "bytes", number(total.bytes),
			    "events", number(total.events),
			    "lost", number(total.lost),
			    "lost_exact", status->lost_exact,
			    "reason", jsonx_text_or_null(end_reason_name(status->reason)),
			    "error", jsonx_text_or_null(status->error.message),
			    "warnings", describe_warnings(status),
			    "advice", jsonx_text_or_null(advice),
			    "owner", number(facts->owner),
			    "strict", facts->strict,
			    "latency", status->latency,
			    "elapsed_ms", number(status->started_at ? end - status->started_at : 0),
			    "checkpoint_age_ms", number_if(streaming, now - status->checkpoint_at),
			    "rate", number(streaming ? status->rate : 0),
			    "buffer_size", number(status->buffer_size),
			    "buffer_fill", number(total.fill_percent),
			    "mode", status->flight ? "flight" : "stream",
			    "window_ms", number_if(flying && status->window_ms != WINDOW_UNKNOWN,
						   status->window_ms),
			    "window_bytes", number_if(flying, status->window_memory),
			    "trigger", jsonx_text_or_null(status->trigger),
			    "total", describe_total(&life),
			    "triggers",
				"fired", number(life.triggers_fired),
				"suppressed", number(life.triggers_suppressed),
			    "hooks",
				"succeeded", number(facts->hooks.succeeded),
				"failed", number(facts->hooks.failed),
				"abandoned", number(facts->hooks.abandoned + status->unhooked_files),
			    "wanted", facts->wanted,
			    "retry_ms", number_if(facts->retry_at, subtract_or_zero(facts->retry_at, now)),
			    "history", describe_history(status),
			    "gap", describe_gap(&status->gap),
			    "cpus", describe_cpus(status));
	/* clang-format on */

	free(status->cpus);
	return session;
}
