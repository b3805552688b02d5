/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The header comes first in a file, and depends on the events. So the pages are built twice: once
 * to see what they need, and once to write them.
 */
#include "convert/cut.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "base/text.h"
#include "format/coverage.h"
#include "format/page-builder.h"
#include "format/symbols.h"
#include "format/task-history.h"
#include "format/trace-writer.h"

#define STEPS_PER_SHOW 1024

struct cut {
	struct excerpt *excerpt;
	struct header header;
	struct trace_writer *writer; /* NULL in the first pass */
	struct symbols *symbols;
	uint8_t *page;
	struct cpustat stat; /* of the current stream */
	uint64_t steps;
	struct counts pids;
	bool used[EVENT_IDS];
};

static void show_progress(const struct cut *cut, const struct trace_event *event)
{
	const struct excerpt *excerpt = cut->excerpt;
	uint64_t streams = cut->header.stream_count,
		 length = (excerpt->last - excerpt->first) / 1000;
	uint64_t passed = (cut->writer ? streams : 0) + event->stream;

	if (excerpt->meter.show)
		excerpt->meter.show(excerpt->meter.context,
				    passed * length +
					    subtract_or_zero(event->time, excerpt->first) / 1000,
				    2 * streams * length);
}

static int note_events(struct cut *cut, const uint8_t *page, struct error *error)
{
	struct page_cursor cursor;
	uint32_t noted = UINT32_MAX;

	for (page_open(&cursor, &cut->excerpt->layout, page); page_next_event(&cursor);) {
		uint32_t pid = page_event_pid(&cursor);

		cut->stat.events++;
		cut->used[page_event_id(&cursor)] = true;
		if (pid != noted && pid < COUNTS_LIMIT && !counts_add(&cut->pids, pid))
			return error_no_memory(error);
		noted = pid;
	}
	return 0;
}

static int add_page(struct cut *cut, uint32_t stream, const uint8_t *page, struct error *error)
{
	if (cut->writer)
		return trace_writer_add_page(cut->writer, stream, page, error);

	cut->stat.bytes += cut->header.page_size;
	symbols_scan_page(cut->symbols, &cut->excerpt->layout, page);
	return note_events(cut, page, error);
}

static int take_page(struct cut *cut, struct page_builder *builder, uint32_t stream,
		     struct error *error)
{
	return page_builder_finish(builder) ? add_page(cut, stream, cut->page, error) : 0;
}

static void count_loss(struct cut *cut, struct loss loss)
{
	cut->stat.lost += loss.count;
	cut->stat.lost_exact &= loss.exact || !loss.happened;
}

static int add_event(struct cut *cut, struct page_builder *builder, const struct trace_event *event,
		     struct error *error)
{
	count_loss(cut, event->loss);
	if (page_builder_add(builder, event))
		return 0;

	if (take_page(cut, builder, event->stream, error) < 0)
		return -1;
	if (!page_builder_add(builder, event))
		return error_set(error, "an event of %" PRIu32 " bytes fits no page", event->size);
	return 0;
}

/* Most pages of a range can be copied as they are. */
static int add_next(struct cut *cut, struct track *track, struct page_builder *builder,
		    struct trace_event event, struct error *error)
{
	const uint8_t *page =
		query_limits_events(cut->excerpt->query) ? NULL : track_take_page(track);

	if (++cut->steps % STEPS_PER_SHOW == 0)
		show_progress(cut, &event);
	if (!page)
		return sieve_keeps(cut->excerpt->sieve, &event) ?
			       add_event(cut, builder, &event, error) :
			       0;
	if (take_page(cut, builder, event.stream, error) < 0)
		return -1;
	return add_page(cut, event.stream, page, error);
}

static int pass_stream(struct cut *cut, uint32_t stream, struct error *error)
{
	struct excerpt *excerpt = cut->excerpt;
	CLEANUP(track_close) struct track track;
	struct page_builder builder;
	const struct trace_event *next;
	int found;

	track_open(&track, &excerpt->run, stream);
	page_builder_init(&builder, &excerpt->layout, cut->page);
	while ((found = track_next(&track, &next, error)) > 0)
		if (add_next(cut, &track, &builder, *next, error) < 0)
			return -1;
	if (found < 0)
		return sources_explain(excerpt->sources, error);

	count_loss(cut, sieve_end_stream(excerpt->sieve, stream));
	cut->stat.lost_exact &= !track_ends_in_loss(&track) && !excerpt->source_lost;
	cut->stat.wrapped = track_is_wrapped(&track);
	return take_page(cut, &builder, stream, error);
}

static int pass(struct cut *cut, struct error *error)
{
	const struct query *query = cut->excerpt->query;

	for (uint32_t stream = 0; stream < cut->header.stream_count; stream++) {
		uint32_t cpu = stream % cut->header.cpu_count;

		cut->stat = (struct cpustat){ .lost_exact = true };
		if ((!query->has_cpus || cpus_has(&query->cpus, cpu)) &&
		    pass_stream(cut, stream, error) < 0)
			return -1;

		if (!cut->writer) {
			cpustat_encode(&cut->stat, cpu, false, cut->header.streams[stream].stats);
			cut->excerpt->given += cut->stat.events;
		}
	}
	return 0;
}

static bool is_needed(const struct cut *cut, const char *pid)
{
	unsigned long number = strtoul(pid, NULL, 10);

	return number < COUNTS_LIMIT && counts_get(&cut->pids, (uint32_t)number);
}

static void copy_needed_lines(const struct cut *cut, const struct buffer *from, struct buffer *to)
{
	for (struct line line = { 0 }; text_next_line(buffer_text(from), &line);) {
		if (!line.length || !is_needed(cut, line.start))
			continue;
		buffer_add(to, line.start, (size_t)line.length);
		buffer_add_text(to, "\n");
	}
}

/* A viewer names a process after its first thread, which may have no event. */
static int add_leaders(struct cut *cut)
{
	struct task_change change;
	for (struct line line = { 0 };
	     text_next_line(buffer_text(&cut->excerpt->header.tgids), &line);) {
		unsigned long leader = strtoul(line.start + strcspn(line.start, " \n"), NULL, 10);

		if (line.length && is_needed(cut, line.start) && leader < COUNTS_LIMIT &&
		    !counts_add(&cut->pids, (uint32_t)leader))
			return -1;
	}
	for (struct words words = { 0 };
	     words_next_line(buffer_text(&cut->excerpt->header.task_history.text), &words);)
		if (task_change_parse(&words, &change) && counts_get(&cut->pids, change.pid) &&
		    !counts_add(&cut->pids, change.process))
			return -1;
	return 0;
}

/* Readers look for ftrace's own formats whether or not they are used. */
static int copy_needed_formats(struct cut *cut)
{
	const struct header *from = &cut->excerpt->header;

	for (size_t i = 0; i < from->format_count; i++) {
		const struct event_format *format = &from->formats[i];
		CLEANUP(buffer_clear) struct buffer text = { 0 };
		uint32_t id;

		if (strcmp(format->system, HEADER_FTRACE_SYSTEM) != 0 &&
		    !(event_format_id(format, &id) && cut->used[id]))
			continue;

		buffer_add(&text, format->text.data, format->text.size);
		if (text.failed || header_add_format(&cut->header, format->system, &text) < 0)
			return -1;
	}
	return 0;
}

static int copy(struct buffer *to, const struct buffer *from)
{
	buffer_add(to, buffer_text(from), from->size);
	return to->failed ? -1 : 0;
}

/* The scope of a choice of events or tasks cannot be put in the kernel's terms, so it is left out.
 */
static void narrow_coverage(struct cut *cut)
{
	const struct excerpt *excerpt = cut->excerpt;
	const struct query *query = excerpt->query;
	CLEANUP(coverage_clear) struct coverage whole = { 0 }, narrow = { 0 };
	CLEANUP(buffer_clear) struct buffer cpus = { 0 };

	coverage_parse(&whole, buffer_text(&excerpt->header.coverage.text));
	coverage_clip(&whole, excerpt->run.from, excerpt->run.to);
	for (size_t i = 0; i < whole.hole_count; i++) {
		uint32_t stream = whole.holes[i].stream;

		if (!query->has_cpus || stream == EVERY_STREAM ||
		    cpus_has(&query->cpus, stream % cut->header.cpu_count))
			coverage_add_hole(&narrow, whole.holes[i]);
	}

	cpus_format_list(&query->cpus, &cpus);
	for (size_t i = 0; i < whole.scope_count && !query->picks.count && !query->pids.count;
	     i++) {
		struct scope_item item = whole.scope[i];

		coverage_add_scope(&narrow, item);
		item.value = buffer_text(&cpus);
		if (item.kind == SCOPE_CPUS && query->has_cpus)
			coverage_add_scope(&narrow, item);
	}
	narrow.failed |= whole.failed || cpus.failed;
	coverage_encode(&narrow, &cut->header.coverage.text);
}

static int complete_header(struct cut *cut, struct error *error)
{
	const struct header *from = &cut->excerpt->header;
	struct header *header = &cut->header;

	if (add_leaders(cut) < 0 || copy_needed_formats(cut) < 0 ||
	    copy(&header->header_page, &from->header_page) < 0 ||
	    copy(&header->header_event, &from->header_event) < 0 ||
	    copy(&header->printk, &from->printk) < 0 ||
	    copy(&header->modules, &from->modules) < 0 || copy(&header->btf, &from->btf) < 0)
		return error_no_memory(error);

	symbols_encode(cut->symbols, &header->symbols);
	copy_needed_lines(cut, &from->names, &header->names);
	copy_needed_lines(cut, &from->tgids, &header->tgids);
	narrow_coverage(cut);
	copy(&header->task_history.text, &from->task_history.text);
	task_history_trim(&header->task_history.text, cut->excerpt->run.from, &cut->pids,
			  &(size_t){ 0 });
	if (header->symbols.failed || header->names.failed || header->tgids.failed ||
	    header->coverage.text.failed || header->task_history.text.failed)
		return error_no_memory(error);
	return 0;
}

static int begin(struct cut *cut, const struct storage *storage, struct error *error)
{
	const struct header *from = &cut->excerpt->header;
	struct header *header = &cut->header;

	cut->symbols = symbols_new(from);
	cut->page = malloc(from->page_size);
	if (!cut->symbols || !cut->page || header_copy_description(header, from) < 0)
		return error_no_memory(error);

	header->storage = *storage;
	header->trigger = from->trigger;
	text_format(header->version, sizeof(header->version), "%s (cut)", PACKAGE_STRING);

	/* With the source's id, it would pass for one of that recording's files. */
	if (getrandom(&header->trace_id, sizeof(header->trace_id), 0) < 0)
		return error_errno(error, "cannot make an id for the trace");
	return 0;
}

static int write_all(struct cut *cut, const struct storage *storage, int fd, struct error *error)
{
	if (begin(cut, storage, error) < 0 || pass(cut, error) < 0 ||
	    complete_header(cut, error) < 0)
		return -1;

	cut->writer = trace_writer_new(fd, &cut->header, error);
	if (!cut->writer || pass(cut, error) < 0)
		return -1;
	return trace_writer_finish(cut->writer, NULL, error);
}

int cut_write(struct excerpt *excerpt, const struct storage *storage, int fd, struct error *error)
{
	struct cut *cut;
	int result;

	if (excerpt_need_events(excerpt, error) < 0 || !(cut = alloc_zeroed(sizeof(*cut), error)))
		return -1;

	cut->excerpt = excerpt;
	result = write_all(cut, storage, fd, error);

	trace_writer_free(cut->writer);
	symbols_free(cut->symbols);
	header_clear(&cut->header);
	counts_clear(&cut->pids);
	free(cut->page);
	free(cut);
	return result;
}
