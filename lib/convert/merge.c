/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "convert/merge.h"

#include <string.h>

#include "base/table.h"
#include "base/text.h"
#include "convert/merge-symbols.h"
#include "format/coverage.h"

static const char *find_difference(const struct source *one, const struct source *other)
{
	const struct header *first = &one->trace.header, *second = &other->trace.header;

	if (first->latency || second->latency)
		return "a latency trace is text";
	if (first->big_endian != second->big_endian || first->page_size != second->page_size ||
	    one->trace.layout.commit_size != other->trace.layout.commit_size)
		return "their pages differ in size or layout";
	if (first->cpu_count != second->cpu_count)
		return "they have different numbers of CPUs";
	if (!strlist_equal(&first->buffers, &second->buffers))
		return "they have different buffers";
	if (first->offset_ns != second->offset_ns || !first->date_us != !second->date_us)
		return "they add different offsets to their timestamps";
	if (first->trace_id != second->trace_id && other->span.first < one->span.last)
		return "two recordings of the same time would show events twice";
	return NULL;
}

static int refuse(const struct source *one, const struct source *other, const char *why,
		  struct error *error)
{
	return error_set(error, "%s and %s cannot be merged: %s", one->name, other->name, why);
}

static int check_alike(struct source *const *run, size_t count, struct error *error)
{
	const struct source *latest = run[0];

	for (size_t i = 1; i < count; i++) {
		const char *difference = find_difference(latest, run[i]);

		if (difference)
			return refuse(latest, run[i], difference, error);
		if (run[i]->span.last > latest->span.last)
			latest = run[i];
	}
	return 0;
}

static int read_whole(const struct source *source, struct header *header, struct error *error)
{
	struct header_map map;
	struct error cause;

	if (header_read(source->trace.fd, header, &map, &cause) < 0)
		return error_set(error, "%s: %s", source->name, cause.message);
	return 0;
}

/* The kernel gives the id of a probe or a module's event that has gone to the next new one. */
static int merge_formats(struct header *header, struct header *earlier, struct error *error)
{
	CLEANUP(table_clear) struct table known = { .value_size = sizeof(struct buffer) };
	uint32_t id;

	for (size_t i = 0; i < header->format_count; i++) {
		struct buffer *text;

		if (!event_format_id(&header->formats[i], &id))
			continue;
		text = table_add(&known, &id, sizeof(id));
		if (!text)
			return error_no_memory(error);
		*text = header->formats[i].text;
	}

	for (size_t i = 0; i < earlier->format_count; i++) {
		struct event_format *format = &earlier->formats[i];
		const struct buffer *text;
		char name[256] = "";

		if (!event_format_id(format, &id))
			continue;

		text = table_find(&known, &id, sizeof(id));
		if (!text && header_add_format(header, format->system, &format->text) < 0)
			return error_no_memory(error);
		if (text && !buffer_equal(text, &format->text)) {
			event_format_name(format, name, sizeof(name));
			return error_set(error, "the id of %s stands for another format later",
					 name);
		}
	}
	return 0;
}

/* Adds each line of @earlier whose first word, a pid or an address, @text lacks. */
static int merge_lines(struct buffer *text, const struct buffer *earlier)
{
	CLEANUP(table_clear) struct table known = { 0 };

	if (buffer_equal(text, earlier))
		return 0;

	for (struct line line = { 0 }; text_next_line(buffer_text(text), &line);)
		if (!table_add(&known, line.start, strcspn(line.start, " \n")))
			return -1;

	if (text->size && text->data[text->size - 1] != '\n')
		buffer_add_text(text, "\n");
	for (struct line line = { 0 }; text_next_line(buffer_text(earlier), &line);) {
		if (!line.length || table_find(&known, line.start, strcspn(line.start, " \n")))
			continue;
		buffer_add(text, line.start, (size_t)line.length);
		buffer_add_text(text, "\n");
	}
	return text->failed ? -1 : 0;
}

/* Of two lines of one time the later is right, so the earlier file's come first. */
static int add_history(struct buffer *text, const struct buffer *earlier)
{
	CLEANUP(table_clear) struct table known = { 0 };
	CLEANUP(buffer_clear) struct buffer merged = { 0 };

	for (struct line line = { 0 }; text_next_line(buffer_text(text), &line);)
		if (!table_add(&known, line.start, (size_t)line.length))
			return -1;
	for (struct line line = { 0 }; text_next_line(buffer_text(earlier), &line);)
		if (!table_find(&known, line.start, (size_t)line.length))
			buffer_add(&merged, line.start, (size_t)line.length + 1);

	buffer_add_text(&merged, buffer_text(text));
	buffer_move(text, &merged);
	return text->failed ? -1 : 0;
}

static int merge_earlier(struct sources *sources, const struct source *source,
			 const struct source *last, struct header *header, struct error *error)
{
	CLEANUP(header_clear) struct header earlier = { 0 };
	struct error cause;
	int clashes;

	if (read_whole(source, &earlier, error) < 0)
		return -1;
	if (merge_formats(header, &earlier, &cause) < 0)
		return refuse(source, last, cause.message, error);

	clashes = merge_symbols(&header->symbols, &earlier.symbols);
	if (clashes < 0 ||
	    add_history(&header->task_history.text, &earlier.task_history.text) < 0 ||
	    merge_lines(&header->names, &earlier.names) < 0 ||
	    merge_lines(&header->tgids, &earlier.tgids) < 0 ||
	    merge_lines(&header->printk, &earlier.printk) < 0)
		return error_no_memory(error);

	if (clashes)
		sources_warn(sources,
			     "some addresses of modules in %s have other symbols later, "
			     "and are shown with those",
			     source->name);
	return 0;
}

/* Takes the points in the range, and the one on either side of it. */
static int add_clock(struct wall_clock *merged, const struct wall_clock *clock,
		     const struct range *range)
{
	for (uint32_t i = 0; i < clock->count && (!i || clock->points[i - 1].time <= range->to);
	     i++)
		if ((i + 1 == clock->count || clock->points[i + 1].time >= range->from) &&
		    wall_clock_add(merged, clock->points[i]) < 0)
			return -1;
	return 0;
}

/* What a file says of the time before and after itself holds only up to its neighbours' events. */
static void add_coverage(struct coverage *merged, struct source *const *run, size_t count,
			 size_t index)
{
	CLEANUP(coverage_clear) struct coverage own = { 0 };

	coverage_parse(&own, buffer_text(&run[index]->trace.header.coverage.text));
	for (size_t i = 0; i < own.hole_count; i++) {
		struct hole hole = own.holes[i];

		if (hole.from == BEFORE_THE_FILE && index)
			hole.from = MIN(run[index - 1]->span.first, hole.to);
		/* A later file tells when a pause has ended. */
		if (hole.to == UNTIL_THE_END && index + 1 < count && hole.cause != HOLE_PAUSED)
			hole.to = MAX(run[index + 1]->span.last, hole.from);
		coverage_add_hole(merged, hole);
	}
	for (size_t i = 0; i < own.scope_count; i++) {
		struct scope_item item = own.scope[i];

		item.to = own.end ? MIN(item.to, own.end) : item.to;
		coverage_add_scope(merged, item);
	}
	merged->failed |= own.failed;
}

static int merge_coverage(struct source *const *run, size_t count, struct header *header)
{
	CLEANUP(coverage_clear) struct coverage merged = { 0 };

	for (size_t i = 0; i < count; i++)
		add_coverage(&merged, run, count, i);
	coverage_sort(&merged);
	buffer_clear(&header->coverage.text);
	coverage_encode(&merged, &header->coverage.text);
	return header->coverage.text.failed ? -1 : 0;
}

static int merge_notes(struct source *const *run, size_t count, const struct range *range,
		       struct header *header)
{
	header->date_us = run[0]->trace.header.date_us;
	wall_clock_clear(&header->wall_clock);
	header->trigger = (struct firing){ 0 };

	for (size_t i = 0; i < count; i++) {
		const struct header *own = &run[i]->trace.header;
		uint64_t fired = own->trigger.time;

		if (add_clock(&header->wall_clock, &run[i]->clock, range) < 0)
			return -1;
		if (*own->trigger.text && (!fired || (fired >= range->from && fired <= range->to)))
			header->trigger = own->trigger;
		if (!*header->remark)
			memcpy(header->remark, own->remark, sizeof(header->remark));
	}
	return merge_coverage(run, count, header);
}

int merge_headers(struct sources *sources, struct source *const *run, size_t count,
		  const struct range *range, struct header *header, struct error *error)
{
	const struct source *last = run[count - 1];

	if (check_alike(run, count, error) < 0 || read_whole(last, header, error) < 0)
		return -1;

	for (size_t i = count - 1; i-- > 0;)
		if (merge_earlier(sources, run[i], last, header, error) < 0)
			return -1;

	return merge_notes(run, count, range, header) < 0 ? error_no_memory(error) : 0;
}
