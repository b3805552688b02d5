/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/summary-json.h"

#include <inttypes.h>

#include "base/jsonx.h"
#include "format/system-calls.h"
#include "render/coverage-json.h"
#include "render/json-values.h"
#include "render/printer.h"

#define BUSIEST_EVENTS 10
const struct wait_list wait_lists[] = {
	{ SPAN_WOKEN, "wakeup_delays", "Longest delays from a wakeup to running" },
	{ SPAN_PREEMPTED, "preemptions", "Longest preemptions" },
	{ SPAN_BLOCKED, "uninterruptible_sleeps", "Longest uninterruptible sleeps" },
	{ SPAN_REQUEST, "block_requests", "Slowest block requests" },
	{ 0 },
};

/* Takes over both. */
static json_t *join(json_t *object, json_t *more)
{
	if (json_object_update(object, more) < 0) {
		json_decref(object);
		object = NULL;
	}
	json_decref(more);
	return object;
}

static json_t *describe_busiest_events(const struct summary *summary)
{
	struct count ids[BUSIEST_EVENTS];
	size_t count = counts_highest(&summary->events_by_id, ids, BUSIEST_EVENTS);
	json_t *list = json_array();

	for (size_t i = 0; i < count; i++) {
		const struct event_type *type = trace_set_type(summary->set, ids[i].key);
		json_t *name = type ? jsonx_text(type->full_name) :
				      json_sprintf("unknown:%" PRIu32, ids[i].key);

		list = jsonx_append(list, json_pack("{s:o, s:I}", "name", name, "events",
						    (json_int_t)ids[i].value));
	}
	return list;
}

static json_t *describe_totals(const struct task_total *totals, const char *key)
{
	json_t *list = json_array();

	for (size_t i = 0; i < SUMMARY_TASKS && totals[i].amount; i++)
		list = jsonx_append(list, json_pack("{s:i, s:o, s:I}", "pid", totals[i].pid, "name",
						    jsonx_text(totals[i].name), key,
						    (json_int_t)totals[i].amount));
	return list;
}

static json_t *describe_stream(const struct summary *summary, uint32_t index)
{
	const struct header *header = trace_set_header(summary->set);
	const struct stream_summary *stream = &summary->streams[index];
	json_t *activity = json_array(), *losses = json_array();

	for (int i = 0; i < SUMMARY_SLICES; i++) {
		activity = jsonx_append(activity, json_integer((json_int_t)stream->slices[i]));
		if (stream->lossy_slices >> i & 1)
			losses = jsonx_append(losses, json_integer(i));
	}

	/* clang-format off */
	return json_pack("{s:o, s:o, s:I, s:I, s:I, s:b, s:o, s:o}",
			 "cpu", json_of_cpu(header, index),
			 "buffer", jsonx_text_or_null(header_buffer_name(header, index)),
			 "bytes", (json_int_t)stream->bytes,
			 "events", (json_int_t)stream->events,
			 "lost", (json_int_t)stream->lost,
			 "wrapped", stream->wrapped,
			 "activity", activity,
			 "lost_in", losses);
	/* clang-format on */
}

static json_t *describe_counts(const struct summary *summary)
{
	json_t *cpus = json_array();
	uint64_t lost = 0;
	bool exact = true;

	for (uint32_t i = 0; i < trace_set_header(summary->set)->stream_count; i++) {
		cpus = jsonx_append(cpus, describe_stream(summary, i));
		lost += summary->streams[i].lost;
		exact &= summary->streams[i].lost_exact;
	}

	/* clang-format off */
	return json_pack("{s:I, s:I, s:b, s:o, s:o, s:o, s:o, s:o}",
			 "events", (json_int_t)summary->events,
			 "lost", (json_int_t)lost,
			 "lost_exact", exact,
			 "cpus", cpus,
			 "coverage", coverage_describe(summary),
			 "cpu_times", describe_totals(summary->cpu_times, "running_ns"),
			 "busiest_events", describe_busiest_events(summary),
			 "busiest_tasks", describe_totals(summary->busiest_tasks, "events"));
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

static json_t *describe_files(const struct trace_set *set)
{
	const struct header *header = trace_set_header(set);
	size_t count;
	const struct source_file *const *files = trace_set_files(set, &count);
	json_t *names = json_array();
	uint64_t bytes = 0;
	char clock[64];

	header_clock(header, clock, sizeof(clock));
	for (size_t i = 0; i < count; i++) {
		names = jsonx_append(names, jsonx_text(files[i]->name));
		bytes += files[i]->trace.size;
	}

	/* clang-format off */
	return json_pack("{s:o, s:o, s:i, s:s, s:s, s:I, s:s, s:i, s:i, s:i, s:o, s:o, s:o, s:o, s:o, s:o}",
			 "file", jsonx_text(files[0]->name),
			 "files", names,
			 "version", storage_version(&header->storage),
			 "compression", compression_name(header->storage.compression),
			 "form", header->latency ? "latency" : "flyrecord",
			 "bytes", (json_int_t)bytes,
			 "byte_order", header->big_endian ? "big" : "little",
			 "long_size", header->long_size,
			 "kernel_long_size", (int)trace_set_layout(set)->commit_size,
			 "page_size", (int)header->page_size,
			 "host", word_of_uname(header, 1),
			 "kernel", word_of_uname(header, 2),
			 "machine", word_of_uname(header, 3),
			 "recorder", jsonx_text_or_null(header->version),
			 "clock", jsonx_text_or_null(clock),
			 "remark", jsonx_text_or_null(header->remark));
	/* clang-format on */
}

static json_t *describe_dates(const struct header *header, const struct wall_clock *clock,
			      bool has_events, const uint64_t times[3])
{
	uint64_t fired = header->trigger.time;

	/* clang-format off */
	return json_pack("{s:o, s:o, s:o, s:o, s:o}",
			 "first_date", has_events ? json_of_date(clock, times[0]) : json_null(),
			 "last_date", has_events ? json_of_date(clock, times[1]) : json_null(),
			 "complete_from", has_events ? json_of_time(header, times[2]) : json_null(),
			 "trigger_date", fired ? json_of_date(clock, fired) : json_null(),
			 "trigger_time", fired ? json_of_time(header, fired) : json_null());
	/* clang-format on */
}

json_t *source_file_describe_times(const struct source_file *file)
{
	const uint64_t times[] = { file->first, file->last, source_file_complete_from(file) };

	return describe_dates(&file->trace.header, &file->clock, file->has_events, times);
}

static json_t *describe_times(const struct summary *summary)
{
	const struct header *header = trace_set_header(summary->set);
	const uint64_t times[] = { summary->first_time, summary->last_time,
				   summary->complete_from };
	bool any = summary->events;

	/* clang-format off */
	return join(json_pack("{s:o, s:o, s:o}",
			      "first_time", any ? json_of_time(header, summary->first_time) : json_null(),
			      "last_time", any ? json_of_time(header, summary->last_time) : json_null(),
			      "complete_until", any ? json_of_time(header, summary->complete_until) : json_null()),
		    describe_dates(header, &header->wall_clock, any, times));
	/* clang-format on */
}

static json_t *describe_task(const struct trace_set *set, int32_t pid, const char *name,
			     uint64_t time)
{
	return json_pack(
		"{s:i, s:o}", "pid", pid, "task",
		jsonx_text(*name ? name : task_table_name(trace_set_tasks(set), pid, time)));
}

static json_t *describe_moment(const struct trace_set *set, uint64_t time, int32_t pid,
			       const char *name)
{
	const struct header *header = trace_set_header(set);

	return join(json_pack("{s:o, s:o}", "time", json_of_time(header, time), "date",
			      json_of_date(&header->wall_clock, time)),
		    describe_task(set, pid, name, time));
}

static json_t *describe_request(const struct span *span)
{
	uint64_t device = span->request.device;

	return json_pack(
		"{s:o}", "request",
		jsonx_text(text_printf("%" PRIu64 ":%" PRIu64 " %s %" PRIu64 "+%" PRIu32,
				       device >> KERNEL_MINOR_BITS,
				       device % (1U << KERNEL_MINOR_BITS), span->operation,
				       span->sectors ? span->request.sector : 0, span->sectors)
				   .text));
}

static json_t *describe_causes(const struct trace_set *set, const struct span *span)
{
	json_t *stack = json_array();

	for (uint32_t i = 0; i < span->stack_depth; i++)
		stack = jsonx_append(stack, json_of_symbol(set, span->stack[i]));

	/* clang-format off */
	return json_pack("{s:b, s:o, s:o}",
			 "until_running", span->until_running,
			 "waker", span->waker ? describe_task(set, span->waker, "", span->end) : json_null(),
			 "stack", stack);
	/* clang-format on */
}

static json_t *describe_wait(const struct trace_set *set, const struct span *span)
{
	json_t *wait =
		join(describe_moment(set, span->start, span->pid, span->name),
		     json_pack("{s:I, s:b}", "duration_ns", (json_int_t)(span->end - span->start),
			       "at_least", span->is_open));

	return join(wait, span->state == SPAN_REQUEST ? describe_request(span) :
							describe_causes(set, span));
}

static json_t *describe_trigger_event(const struct summary *summary)
{
	const struct trace_set *set = summary->set;
	const struct trace_event *event = trigger_search_result(summary->trigger);
	const struct event_type *type = event ? trace_set_type(set, event->id) : NULL;
	struct printer *printer = type ? printer_new(set, true, IGNORE_ERROR) : NULL;
	const struct event_field *id = system_call_field(type, trace_set_header(set)->uname);
	const char *call = id ? system_call_name((int64_t)field_integer(id, event)) : NULL;
	struct formatted text;
	struct line fields;
	json_t *result;

	if (!printer)
		return json_null();

	fields = printer_print(printer, event, false);
	text = text_printf("%s%s%.*s", call ? call : "", call ? ": " : "", fields.length,
			   fields.start);
	result = join(describe_moment(set, event->time, event->pid, ""),
		      json_pack("{s:i, s:o, s:o}", "cpu", (int)event->cpu, "event",
				jsonx_text(type->full_name), "text", jsonx_text(text.text)));
	printer_free(printer);
	return result;
}

static json_t *describe_story(const struct summary *summary)
{
	json_t *story = json_pack("{s:o, s:o}", "trigger",
				  jsonx_text_or_null(trace_set_header(summary->set)->trigger.text),
				  "trigger_event", describe_trigger_event(summary));

	for (const struct wait_list *kind = wait_lists; kind->key; kind++) {
		json_t *list = json_array();

		for (size_t i = 0; i < summary->longest_count[kind->state]; i++)
			list = jsonx_append(list, describe_wait(summary->set,
								&summary->longest[kind->state][i]));
		story = join(story, json_pack("{s:o}", kind->key, list));
	}
	return story;
}

json_t *summary_describe(const struct summary *summary)
{
	return join(join(describe_files(summary->set), describe_times(summary)),
		    join(describe_story(summary), describe_counts(summary)));
}
