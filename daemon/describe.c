/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "describe.h"

#include "base/jsonx.h"
#include "base/text.h"
#include "base/thread.h"
#include "base/units.h"

bool describe_advice(const struct report *report, char *out, size_t size)
{
	*out = '\0';
	if (!report_total(report).lost)
		return false;

	if (report->reason == END_RECOVERED)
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

json_t *describe_session(const char *name, uid_t owner, bool strict, struct progress *progress)
{
	const struct report *report = progress_hold(progress);
	struct report_cpu total = report_total(report);
	bool recording = report->state == STATE_RECORDING;
	uint64_t now = monotonic_ms(), end = report->stopped_at ? report->stopped_at : now;
	json_t *session = json_object();
	char advice[256];
	int failed = 0;

	describe_advice(report, advice, sizeof(advice));
	failed |= json_object_set_new(session, "name", jsonx_text_or_null(name));
	failed |= json_object_set_new(session, "state",
				      json_string(session_state_name(report->state)));
	failed |= json_object_set_new(session, "file", jsonx_text_or_null(report->file));
	failed |= json_object_set_new(session, "bytes", number(total.bytes));
	failed |= json_object_set_new(session, "events", number(total.events));
	failed |= json_object_set_new(session, "lost", number(total.lost));
	failed |= json_object_set_new(session, "lost_exact", json_boolean(report->lost_exact));
	failed |= json_object_set_new(session, "reason",
				      jsonx_text_or_null(end_reason_name(report->reason)));
	failed |= json_object_set_new(session, "error", jsonx_text_or_null(report->error.message));
	failed |= json_object_set_new(session, "warnings", describe_warnings(report));
	failed |= json_object_set_new(session, "advice", jsonx_text_or_null(advice));
	failed |= json_object_set_new(session, "owner", number(owner));
	failed |= json_object_set_new(session, "strict", json_boolean(strict));
	failed |= json_object_set_new(session, "latency", json_boolean(report->latency));
	failed |= json_object_set_new(session, "elapsed_ms",
				      number(report->started_at ? end - report->started_at : 0));
	failed |=
		json_object_set_new(session, "checkpoint_age_ms",
				    recording ? number(now - report->checkpoint_at) : json_null());
	failed |= json_object_set_new(session, "rate", number(recording ? report->rate : 0));
	failed |= json_object_set_new(session, "buffer_size", number(report->buffer_size));
	failed |= json_object_set_new(session, "buffer_fill", number(total.fill_percent));
	failed |= json_object_set_new(session, "cpus", describe_cpus(report));
	progress_release(progress);

	if (failed)
		json_decref(session);
	return failed ? NULL : session;
}
