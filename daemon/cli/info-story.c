/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/info-story.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/jsonx.h"
#include "cli/print.h"
#include "cli/progress-line.h"
#include "convert/findings.h"
#include "options/trigger-spec.h"

/* The trigger's time is when flyrec saw it, which on a stalled machine is long after the event. */
#define TRIGGER_SEARCH_SPAN (20 * NANOSECONDS)

static const struct {
	const char *key;
	const char *title;
} wait_lists[WAIT_KINDS] = {
	[WAIT_WAKEUP] = { "wakeup_delays", "Longest delays from a wakeup to running" },
	[WAIT_SLEEP] = { "uninterruptible_sleeps", "Longest uninterruptible sleeps" },
	[WAIT_BLOCK] = { "block_requests", "Slowest block requests" },
};

static json_t *describe_date(const struct source *source, bool known, uint64_t time)
{
	if (!known || !source->clock.count)
		return json_null();
	return json_string(date_utc(wall_clock_date(&source->clock, time)).text);
}

static json_t *describe_time(const struct source *source, bool known, uint64_t time)
{
	return known ? json_integer((json_int_t)header_shown_time(&source->trace.header, time)) :
		       json_null();
}

static void add_dates(const struct source *source, json_t *object)
{
	const struct span *span = &source->span;
	uint64_t fired = source->trace.header.trigger.time;

	json_object_set_new(object, "first_date",
			    describe_date(source, span->has_events, span->first));
	json_object_set_new(object, "last_date",
			    describe_date(source, span->has_events, span->last));
	json_object_set_new(object, "trigger_date", describe_date(source, fired, fired));
	json_object_set_new(object, "trigger_time", describe_time(source, fired, fired));
	if (!json_object_get(object, "complete_from"))
		json_object_set_new(object, "complete_from",
				    describe_time(source, span->has_events, span->complete_from));
}

static const struct source *open_alone(struct sources *sources, const char *path)
{
	static const struct source unreadable;

	return sources_add(sources, path, path, false, IGNORE_ERROR) == 0 ? sources->all[0] :
									    &unreadable;
}

void story_add_dates(const char *path, json_t *file)
{
	CLEANUP(sources_clear) struct sources sources = { 0 };

	add_dates(open_alone(&sources, path), file);
}

static json_t *describe_moment(const struct source *source, uint64_t time, int32_t pid,
			       const char *task)
{
	return json_pack("{s:o, s:o, s:i, s:o}", "time", describe_time(source, true, time), "date",
			 describe_date(source, true, time), "pid", pid, "task", jsonx_text(task));
}

static void add_waits(struct sources *sources, const struct source *source, json_t *info)
{
	static const struct query everything;
	CLEANUP(excerpt_clear) struct excerpt excerpt = { 0 };
	CLEANUP(progress_line_end) struct progress_line progress;
	struct findings findings = { 0 };

	progress_line_begin(&progress);
	if (source->span.has_events && header_counts_nanoseconds(&source->trace.header) &&
	    excerpt_open(&excerpt, sources, &everything, false, IGNORE_ERROR) == 0) {
		excerpt.meter = (struct meter){ progress_line_show, &progress };
		findings_collect(&excerpt, &findings, IGNORE_ERROR);
	}

	for (size_t kind = 0; kind < WAIT_KINDS; kind++) {
		json_t *list = json_array();

		for (size_t i = 0; i < findings.counts[kind]; i++) {
			const struct wait *wait = &findings.longest[kind][i];
			json_t *entry = describe_moment(source, wait->start, wait->pid, wait->task);

			json_object_set_new(entry, "duration_ns",
					    json_integer((json_int_t)wait->length));
			if (*wait->request)
				json_object_set_new(entry, "request", jsonx_text(wait->request));
			list = jsonx_append(list, entry);
		}
		json_object_set_new(info, wait_lists[kind].key, list);
	}
}

/* Returns false for a trigger that is no event, such as pressure. */
static bool pick_trigger_events(const struct trigger_spec *spec, struct strlist *picks)
{
	if (spec->kind == TRIGGER_MARKER)
		return strlist_add_split(picks, "event ftrace:print", " ") == 0;
	return spec->kind == TRIGGER_EVENT && strlist_add(picks, "event") == 0 &&
	       strlist_add(picks, spec->subject) == 0 &&
	       (!spec->filter ||
		(strlist_add(picks, "filter") == 0 && strlist_add(picks, spec->filter) == 0));
}

static json_t *describe_event(struct excerpt *excerpt, const struct trace_event *event,
			      const char *fields)
{
	const struct tep_event *type = decoder_type(excerpt->decoder, event->id);
	json_t *entry = describe_moment(excerpt->chosen[0], event->time, event->pid,
					decoder_task(excerpt->decoder, event->pid));

	json_object_set_new(entry, "cpu", json_integer(excerpt_cpu(excerpt, event)));
	json_object_set_new(entry, "event",
			    jsonx_text(text_printf("%s:%s", type->system, type->name).text));
	json_object_set_new(entry, "text", jsonx_text(fields));
	return entry;
}

/* The matching event that is nearest to the trigger's time. */
static json_t *describe_trigger_event(struct sources *sources, const struct firing *trigger)
{
	CLEANUP(trigger_spec_clear) struct trigger_spec spec = { 0 };
	CLEANUP(query_clear) struct query query = { .around.kind = MOMENT_TRIGGER, .span = TRIGGER_SEARCH_SPAN };
	CLEANUP(excerpt_clear) struct excerpt excerpt = { 0 };
	uint64_t least = UINT64_MAX;
	const struct trace_event *event;
	json_t *nearest = json_null();

	if (!trigger->time || trigger_spec_parse(&spec, trigger->text, IGNORE_ERROR) < 0 ||
	    !pick_trigger_events(&spec, &query.picks) ||
	    excerpt_open(&excerpt, sources, &query, true, IGNORE_ERROR) < 0)
		return nearest;

	while (excerpt_next(&excerpt, &event, IGNORE_ERROR) > 0) {
		uint64_t distance =
			MAX(event->time, trigger->time) - MIN(event->time, trigger->time);
		const struct tep_event *type = decoder_type(excerpt.decoder, event->id);
		const char *fields;

		if (distance >= least || !type || text_ends_with(type->name, "_stack"))
			continue;

		fields = decoder_print(excerpt.decoder, event, false).start;
		if (spec.kind == TRIGGER_MARKER &&
		    (!strstr(fields, spec.subject) || strstr(fields, TRIGGER_MARK)))
			continue;

		least = distance;
		json_decref(nearest);
		nearest = describe_event(&excerpt, event, fields);
	}
	return nearest;
}

void story_describe(const char *path, json_t *info)
{
	CLEANUP(sources_clear) struct sources sources = { 0 };
	const struct source *source = open_alone(&sources, path);

	add_dates(source, info);
	json_object_set_new(info, "trigger_event",
			    describe_trigger_event(&sources, &source->trace.header.trigger));
	add_waits(&sources, source, info);
}

static struct formatted format_time(const json_t *object, const char *time_key,
				    const char *date_key)
{
	uint64_t microseconds = (field_number(object, time_key) + 500) / 1000;
	struct formatted stamp = text_printf("%" PRIu64 ".%06" PRIu64, microseconds / 1000000,
					     microseconds % 1000000);

	if (!*field_text(object, date_key))
		return stamp;
	return text_printf("%s (%s)", print_date(field_text(object, date_key)).text, stamp.text);
}

void story_print_trigger(const json_t *info)
{
	const json_t *event = json_object_get(info, "trigger_event");

	if (*field_text(info, "trigger"))
		print_line(stdout, "Trigger   %s", field_text(info, "trigger"));
	if (field_number(info, "trigger_time"))
		print_line(stdout, "          at %s",
			   format_time(info, "trigger_time", "trigger_date").text);
	if (json_is_object(event))
		print_line(stdout, "          %s-%" PRIu64 " [%03" PRIu64 "] %s: %s",
			   field_text(event, "task"), field_number(event, "pid"),
			   field_number(event, "cpu"), field_text(event, "event"),
			   field_text(event, "text"));
}

void story_print_waits(const json_t *info)
{
	for (size_t kind = 0; kind < WAIT_KINDS; kind++) {
		const json_t *list = json_object_get(info, wait_lists[kind].key);

		if (json_array_size(list))
			printf("\n%s\n", wait_lists[kind].title);
		for (size_t i = 0; i < json_array_size(list); i++) {
			const json_t *wait = json_array_get(list, i);
			const char *request = field_text(wait, "request");

			print_line(stdout, "%13.3f ms  %s  %s-%" PRIu64 "%s%s",
				   (double)field_number(wait, "duration_ns") / 1e6,
				   format_time(wait, "time", "date").text, field_text(wait, "task"),
				   field_number(wait, "pid"), *request ? "  " : "", request);
		}
	}
}
