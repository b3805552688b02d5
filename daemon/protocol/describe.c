/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "protocol/describe.h"

#include "base/jsonx.h"
#include "base/text.h"
#include "base/thread.h"
#include "base/units.h"

bool describe_advice(const struct report *report, char *out, size_t size)
{
	*out = '\0';
	if (!report_total(report).lost)
		return false;

	if (report->flight && report->reason < END_MAX_SIZE)
		text_format(
			out, size,
			"the ring wrapped before the dump was taken; try --buffer-size %s, or a shorter --trigger-delay",
			units_size_argument(4 * report->buffer_size).text);
	else if (report->reason == END_RECOVERED)
		text_format(out, size, "a larger --buffer-size holds more while no daemon runs");
	else if (report->reason >= END_MAX_SIZE)
		text_format(out, size, "the count includes what came after the file was full");
	else
		text_format(out, size,
			    "the ring filled faster than it was written; try --buffer-size %s, "
			    "fewer events or a faster disk",
			    units_size_argument(4 * report->buffer_size).text);
	return true;
}

static json_t *describe_cpus(const struct report *report)
{
	json_t *cpus = json_array();

	for (uint32_t cpu = 0; cpu < report->cpu_count; cpu++) {
		const struct report_cpu *counts = &report->cpus[cpu];
		json_t *entry = json_pack(
			"{s:i, s:I, s:I, s:I, s:i}", "cpu", (int)cpu, "bytes",
			(json_int_t)counts->bytes, "events", (json_int_t)counts->events, "lost",
			(json_int_t)counts->lost, "buffer_fill", (int)counts->fill_percent);

		cpus = jsonx_append(cpus, entry);
	}

	return cpus;
}

static json_t *describe_warnings(const struct report *report)
{
	json_t *warnings = json_array();

	for (uint32_t i = 0; i < report->warning_count; i++)
		warnings = jsonx_append(warnings, json_string(report->warnings[i]));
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

static json_t *describe_total(const struct report *report)
{
	struct report_cpu total = report_session_total(report);

	return json_pack("{s:o, s:o, s:o, s:o, s:o, s:b}", "files", number(report->files),
			 "failed_files", number(report->failed_files), "bytes", number(total.bytes),
			 "events", number(total.events), "lost", number(total.lost), "lost_exact",
			 report->lost_exact && !report->inexact_at);
}

static const char *describe_state(const struct report *report)
{
	if (report->state == STATE_RECORDING && report->interrupted)
		return "interrupted";
	if (report->state == STATE_RECORDING && report->waiting)
		return "waiting";
	return session_state_name(report->state);
}

json_t *describe_session(const char *name, uid_t owner, bool strict, struct hook_counts hooks,
			 struct progress *progress)
{
	const struct report *report = progress_hold(progress);
	struct report_cpu total = report_total(report);
	bool recording = report->state == STATE_RECORDING && !report->waiting;
	bool streaming = recording && !report->flight, flying = recording && report->flight;
	uint64_t now = monotonic_ms(), end = report->stopped_at ? report->stopped_at : now;
	char advice[256];
	json_t *session;

	describe_advice(report, advice, sizeof(advice));

	/* clang-format off */
	session = json_pack("{s:o, s:s, s:o, s:o, s:o, s:o, s:b, s:o, s:o, s:o, s:o, s:o, s:b, s:b,"
			    " s:o, s:o, s:o, s:o, s:o, s:s, s:o, s:o, s:o, s:o, s:{s:o, s:o},"
			    " s:{s:o, s:o, s:o}, s:o}",
			    "name", jsonx_text_or_null(name),
			    "state", describe_state(report),
			    "file", jsonx_text_or_null(report->file),
			    "bytes", number(total.bytes),
			    "events", number(total.events),
			    "lost", number(total.lost),
			    "lost_exact", report->lost_exact,
			    "reason", jsonx_text_or_null(end_reason_name(report->reason)),
			    "error", jsonx_text_or_null(report->error.message),
			    "warnings", describe_warnings(report),
			    "advice", jsonx_text_or_null(advice),
			    "owner", number(owner),
			    "strict", strict,
			    "latency", report->latency,
			    "elapsed_ms", number(report->started_at ? end - report->started_at : 0),
			    "checkpoint_age_ms", number_if(streaming, now - report->checkpoint_at),
			    "rate", number(streaming ? report->rate : 0),
			    "buffer_size", number(report->buffer_size),
			    "buffer_fill", number(total.fill_percent),
			    "mode", report->flight ? "flight" : "stream",
			    "window_ms", number_if(flying && report->window_ms != WINDOW_UNKNOWN,
						   report->window_ms),
			    "window_bytes", number_if(flying, report->window_memory),
			    "trigger", jsonx_text_or_null(report->trigger),
			    "total", describe_total(report),
			    "triggers",
				"fired", number(report->triggers_fired),
				"suppressed", number(report->triggers_suppressed),
			    "hooks",
				"succeeded", number(hooks.succeeded),
				"failed", number(hooks.failed),
				"abandoned", number(hooks.abandoned + report->unhooked_files),
			    "cpus", describe_cpus(report));
	/* clang-format on */

	progress_release(progress);
	return session;
}
