/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "read/merge.h"

#include <string.h>

#include "base/table.h"
#include "base/text.h"
#include "format/address-table.h"
#include "read/merge-symbols.h"

const char *merge_find_difference(const struct source_file *one, const struct source_file *other)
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
	return NULL;
}

static int refuse(const struct source_file *one, const struct source_file *other, const char *why,
		  struct error *error)
{
	return error_set(error, "%s and %s cannot be merged: %s", one->name, other->name, why);
}

static int check_alike(const struct source_file *const *run, size_t count, struct error *error)
{
	const struct source_file *latest = run[0];

	for (size_t i = 1; i < count; i++) {
		const char *difference = merge_find_difference(latest, run[i]);

		if (!difference && !source_files_share_recording(latest, run[i]) &&
		    run[i]->first < latest->last)
			difference = "two recordings of the same time would show events twice";
		if (difference)
			return refuse(latest, run[i], difference, error);
		if (run[i]->last > latest->last)
			latest = run[i];
	}
	return 0;
}

static int read_whole(const struct merge *merge, size_t index, struct header *header,
		      struct error *error)
{
	const struct source_file *file = merge->files[index];
	struct error cause;

	if (trace_read_header(&file->trace, header, &cause) < 0)
		return error_with_code(error, cause.code, "%s: %s", file->name, cause.message);
	return merge->visit(merge->context, index, header) < 0 ? error_no_memory(error) : 0;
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

static int merge_earlier(const struct merge *merge, size_t index, struct header *header,
			 struct error *error)
{
	const struct source_file *file = merge->files[index];
	CLEANUP(header_clear) struct header earlier = { 0 };
	struct error cause;
	int clashes;

	if (read_whole(merge, index, &earlier, error) < 0)
		return -1;
	if (merge_formats(header, &earlier, &cause) < 0)
		return refuse(file, merge->files[merge->count - 1], cause.message, error);

	clashes = merge_symbols(&header->symbols, &earlier.symbols);
	if (clashes < 0 || address_lines_merge(&header->printk, &earlier.printk) < 0)
		return error_no_memory(error);

	if (clashes)
		sources_warn(merge->sources,
			     "some addresses of modules in %s have other symbols later, "
			     "and are shown with those",
			     file->name);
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

static int merge_notes(const struct merge *merge, struct header *header)
{
	const struct range *range = merge->range;
	bool is_first = true;

	wall_clock_clear(&header->wall_clock);
	header->trigger = (struct firing){ 0 };

	for (size_t i = 0; i < merge->count; i++) {
		const struct source_file *file = merge->files[i];
		const struct header *own = &file->trace.header;
		uint64_t fired = own->trigger.time;

		if (file->has_events && !range_touches(range, file))
			continue;
		if (add_clock(&header->wall_clock, &file->clock, range) < 0)
			return -1;
		if (*own->trigger.text && (!fired || (fired >= range->from && fired <= range->to)))
			header->trigger = own->trigger;
		if (!*header->remark)
			memcpy(header->remark, own->remark, sizeof(header->remark));
		if (is_first)
			header->date_us = own->date_us;
		is_first = false;
	}
	return 0;
}

int merge_headers(const struct merge *merge, struct header *header, struct error *error)
{
	if (check_alike(merge->files, merge->count, error) < 0 ||
	    read_whole(merge, merge->count - 1, header, error) < 0)
		return -1;

	for (size_t i = merge->count - 1; i-- > 0;)
		if (merge_earlier(merge, i, header, error) < 0)
			return -1;

	return merge_notes(merge, header) < 0 ? error_no_memory(error) : 0;
}
