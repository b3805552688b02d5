/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "info-json.h"

#include <inttypes.h>

#include "base/jsonx.h"
#include "base/text.h"
#include "cli/coverage-json.h"

#define BUSIEST 10

static json_t *describe_busiest_events(const struct survey *survey)
{
	struct count ids[BUSIEST];
	size_t count = counts_highest(&survey->events_by_id, ids, BUSIEST);
	json_t *list = json_array();
	char name[256];

	for (size_t i = 0; i < count; i++) {
		if (!survey_event_name(survey, ids[i].key, name, sizeof(name)))
			text_format(name, sizeof(name), "unknown:%" PRIu32, ids[i].key);
		list = jsonx_append(list, json_pack("{s:o, s:I}", "name", jsonx_text(name),
						    "events", (json_int_t)ids[i].value));
	}

	return list;
}

static json_t *describe_busiest_tasks(const struct survey *survey)
{
	struct count pids[BUSIEST];
	size_t count = counts_highest(&survey->events_by_pid, pids, BUSIEST);
	json_t *list = json_array();
	char name[64];

	for (size_t i = 0; i < count; i++) {
		if (!survey_task_name(survey, pids[i].key, name, sizeof(name)))
			text_format(name, sizeof(name), pids[i].key ? "<...>" : "<idle>");
		list = jsonx_append(list, json_pack("{s:i, s:o, s:I}", "pid", (int)pids[i].key,
						    "name", jsonx_text(name), "events",
						    (json_int_t)pids[i].value));
	}

	return list;
}

static json_t *describe_stream(const struct survey *survey, uint32_t index)
{
	const struct survey_stream *stream = &survey->streams[index];
	json_t *activity = json_array(), *losses = json_array();

	for (int i = 0; i < SURVEY_SLICES; i++) {
		activity = jsonx_append(activity, json_integer((json_int_t)stream->slices[i]));
		if (stream->lossy_slices >> i & 1)
			losses = jsonx_append(losses, json_integer(i));
	}

	/* clang-format off */
	return json_pack("{s:i, s:o, s:I, s:I, s:I, s:b, s:o, s:o}",
			 "cpu", (int)(index % survey->trace.header.cpu_count),
			 "buffer", jsonx_text_or_null(header_buffer_name(&survey->trace.header, index)),
			 "bytes", (json_int_t)stream->pages * survey->trace.layout.size,
			 "events", (json_int_t)stream->events,
			 "lost", (json_int_t)stream->lost,
			 "wrapped", stream->wrapped,
			 "activity", activity,
			 "lost_in", losses);
	/* clang-format on */
}

/* The option reads "Linux HOST RELEASE MACHINE". */
static json_t *word_of_uname(const struct header *header, size_t index)
{
	CLEANUP(strlist_clear) struct strlist words = { 0 };

	if (strlist_add_split(&words, header->uname, " \n") < 0)
		return NULL;
	return jsonx_text_or_null(index < words.count ? words.items[index] : NULL);
}

/* The time with the file's offsets added, or null if the file has no events. */
static json_t *describe_time(const struct survey *survey, uint64_t time)
{
	time = header_shown_time(&survey->trace.header, time);
	return survey->events ? json_integer((json_int_t)time) : json_null();
}

json_t *info_describe(const struct survey *survey, const char *path)
{
	const struct header *header = &survey->trace.header;
	json_t *cpus = json_array();
	uint64_t lost = 0;
	bool exact = true;
	char clock[64];

	header_clock(header, clock, sizeof(clock));
	for (uint32_t i = 0; i < header->stream_count; i++) {
		cpus = jsonx_append(cpus, describe_stream(survey, i));
		lost += survey->streams[i].lost;
		exact &= survey->streams[i].lost_exact;
	}

	/* clang-format off */
	return json_pack("{s:o, s:i, s:s, s:s, s:I, s:s, s:i, s:i, s:i, s:o, s:o, s:o, s:o, s:o,"
			 " s:o, s:o, s:o, s:o, s:o, s:I, s:I, s:b, s:I, s:o, s:o, s:o, s:o}",
			 "file", jsonx_text(path),
			 "version", storage_version(&header->storage),
			 "compression", compression_name(header->storage.compression),
			 "form", header->latency ? "latency" : "flyrecord",
			 "bytes", (json_int_t)survey->trace.size,
			 "byte_order", header->big_endian ? "big" : "little",
			 "long_size", header->long_size,
			 "kernel_long_size", (int)survey->trace.layout.commit_size,
			 "page_size", (int)header->page_size,
			 "host", word_of_uname(header, 1),
			 "kernel", word_of_uname(header, 2),
			 "machine", word_of_uname(header, 3),
			 "recorder", jsonx_text_or_null(header->version),
			 "clock", jsonx_text_or_null(clock),
			 "trigger", jsonx_text_or_null(header->trigger.text),
			 "remark", jsonx_text_or_null(header->remark),
			 "first_time", describe_time(survey, survey->first_time),
			 "last_time", describe_time(survey, survey->last_time),
			 "complete_from", describe_time(survey, survey->complete_from),
			 "events", (json_int_t)survey->events,
			 "lost", (json_int_t)lost,
			 "lost_exact", exact,
			 "fault_count", (json_int_t)survey->fault_count,
			 "cpus", cpus,
			 "coverage", coverage_describe(survey),
			 "busiest_events", describe_busiest_events(survey),
			 "busiest_tasks", describe_busiest_tasks(survey));
	/* clang-format on */
}
