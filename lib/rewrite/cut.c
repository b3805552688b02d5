/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The header comes first in a file, and depends on the events. So the pages are built twice: once
 * to see what they need, and once to write them.
 */
#include "rewrite/cut.h"

#include <inttypes.h>

#include "format/context.h"
#include "format/page-builder.h"
#include "format/trace-writer.h"
#include "rewrite/cut-header.h"
#include "rewrite/open-events.h"

#define STEPS_PER_SHOW 1024

/* What a stream has missed since the last event that the cut has kept. */
struct gap {
	size_t holes;
	bool has_loss;
	uint64_t lost; /* or UNCOUNTED */
	uint64_t from; /* that event's time; or BEFORE_THE_FILE */
};

struct cut {
	const struct cut_job *job;
	const struct page_layout *layout;
	struct read_options options;
	struct unpacker unpacker;
	struct header header;
	struct trace_writer *writer; /* NULL in the first pass */
	uint8_t *page;
	uint64_t steps;
	uint64_t events;

	/* Of the current stream. */
	uint32_t stream;
	struct page_builder builder;
	struct cpustat stat;
	struct gap gap;

	bool has_loss_everywhere;
	bool kept_last_context;
	struct cut_contents contents;
	struct known_events known;
};

static void show_progress(const struct cut *cut, uint64_t time)
{
	const struct set_times *times = trace_set_times(cut->job->set);
	uint64_t streams = cut->header.stream_count, length = (times->last - times->first) / 1000;
	uint64_t passed = (cut->writer ? streams : 0) + cut->stream;

	meter_show(cut->job->meter, passed * length + subtract_or_zero(time, times->first) / 1000,
		   2 * streams * length);
}

/* A task that is only woken has no event of its own, and needs its name all the same. */
static uint32_t woken_pid(const struct cut *cut, const struct page_cursor *cursor)
{
	struct trace_event event = { .id = page_event_id(cursor),
				     .size = cursor->event_size,
				     .data = cursor->event };
	struct known_event known;

	if (!known_is_wakeup(known_kind_of(&cut->known, &event)))
		return UINT32_MAX;
	known_event_read(&cut->known, &event, &known);
	return (uint32_t)known.pid;
}

static bool note_pid(struct counts *pids, uint32_t pid)
{
	return pid >= COUNTS_LIMIT || counts_add(pids, pid);
}

static int note_contents(struct cut *cut, const uint8_t *page, struct error *error)
{
	struct cut_contents *contents = &cut->contents;
	struct page_cursor cursor;
	uint32_t noted = UINT32_MAX;

	symbols_scan_page(contents->symbols, cut->layout, page);
	for (page_open(&cursor, cut->layout, page); page_next_event(&cursor);) {
		uint32_t pid = page_event_pid(&cursor);

		cut->stat.events++;
		contents->has_type[page_event_id(&cursor)] = true;
		if ((pid != noted && !note_pid(&contents->pids, pid)) ||
		    !note_pid(&contents->pids, woken_pid(cut, &cursor)))
			return error_no_memory(error);
		noted = pid;
	}
	return 0;
}

static int add_page(struct cut *cut, const uint8_t *page, struct error *error)
{
	if (cut->writer)
		return trace_writer_add_page(cut->writer, cut->stream, page, error);

	cut->stat.bytes += cut->layout->size;
	return note_contents(cut, page, error);
}

static int end_page(struct cut *cut, struct error *error)
{
	return page_builder_finish(&cut->builder) ? add_page(cut, cut->page, error) : 0;
}

static void add_hole(struct cut *cut, struct hole hole)
{
	struct gap *gap = &cut->gap;

	/* The first page has that mark here too, and flyrec's own files say overrun for it. */
	if (hole.cause == HOLE_WRAPPED)
		hole.cause = HOLE_OVERRUN;
	if (!cut->writer)
		coverage_add_hole(&cut->contents.coverage, hole);

	gap->holes++;
	cut->stat.wrapped |= hole.cause == HOLE_OVERWRITTEN && hole.from == BEFORE_THE_FILE;
	if (!hole_is_loss(&hole))
		return;

	gap->has_loss = true;
	gap->lost = MAX(gap->lost, hole.events) > TIB ? UNCOUNTED : gap->lost + hole.events;
	cut->stat.lost += hole.events > TIB ? 0 : hole.events;
	cut->stat.lost_exact &= hole.events <= TIB;
}

/* Other readers know of a loss only from a page's mark. Where that says it all, no line need. */
static int mark_loss(struct cut *cut, uint64_t time, struct error *error)
{
	struct coverage *coverage = &cut->contents.coverage;
	const struct gap *gap = &cut->gap;

	if (!cut->writer && gap->holes == 1 && gap->from && !coverage->failed) {
		const struct hole *hole = &coverage->holes[coverage->hole_count - 1];

		coverage->hole_count -=
			hole->cause == HOLE_OVERRUN && hole->from == gap->from && hole->to == time;
	}

	if (end_page(cut, error) < 0)
		return -1;
	page_builder_mark_loss(&cut->builder, gap->lost == UNCOUNTED ? 0 : gap->lost);
	return 0;
}

/* Most pages of a range can be copied as they are. */
static int add_event(struct cut *cut, struct track *track, const struct trace_event *event,
		     struct error *error)
{
	const uint8_t *page = cut->gap.has_loss ? NULL : track_take_page(track);

	if (++cut->steps % STEPS_PER_SHOW == 0)
		show_progress(cut, event->time);
	if (cut->gap.has_loss && mark_loss(cut, event->time, error) < 0)
		return -1;
	cut->gap = (struct gap){ .from = page ? track_latest_time(track) : event->time };

	if (!page && page_builder_add(&cut->builder, event))
		return 0;
	if (end_page(cut, error) < 0)
		return -1;
	if (page)
		return add_page(cut, page, error);
	if (!page_builder_add(&cut->builder, event))
		return error_set(error, "an event of %" PRIu32 " bytes fits no page", event->size);
	return 0;
}

static int pass_stream(struct cut *cut, uint32_t stream, struct error *error)
{
	struct track *track =
		track_new(cut->job->set, stream, &cut->options, &cut->unpacker, error);
	const struct item *item;
	int found = track ? 1 : -1;

	cut->stream = stream;
	cut->gap = (struct gap){ 0 };
	while (found > 0 && (found = track_next(track, &item, error)) > 0) {
		if (item->kind == ITEM_HOLE_ENDS)
			add_hole(cut, item->hole);
		else if (item->kind == ITEM_EVENT && add_event(cut, track, &item->event, error) < 0)
			found = -1;
	}

	track_free(track);
	return found < 0 ? -1 : end_page(cut, error);
}

static int pass(struct cut *cut, struct error *error)
{
	for (uint32_t stream = 0; stream < cut->header.stream_count; stream++) {
		uint32_t cpu = stream % cut->header.cpu_count;

		cut->stat = (struct cpustat){ .lost_exact = !cut->has_loss_everywhere };
		if (choice_has_cpu(&cut->options.choice, cpu) &&
		    pass_stream(cut, stream, error) < 0)
			return -1;

		if (!cut->writer) {
			cpustat_encode(&cut->stat, cpu, false, cut->header.streams[stream].stats);
			cut->events += cut->stat.events;
		}
	}
	return 0;
}

/* It goes through a page only to have its format, its task and its symbols noted. */
static int add_context(void *context, const struct trace_event *event, struct error *error)
{
	struct cut *cut = context;

	if (!choice_keeps(&cut->options.choice, event, &cut->kept_last_context))
		return 0;

	context_encode(event, &cut->contents.context);
	page_builder_add(&cut->builder, event);
	return end_page(cut, error);
}

static int find_context(struct cut *cut, struct error *error)
{
	struct visibility *visibility = visibility_new(cut->job->set, cut->job->meter, error);
	int result = visibility ?
			     open_events_find(cut->job->set, visibility, add_context, cut, error) :
			     -1;

	if (visibility)
		cut->contents.hidden_limits = visibility_hidden_limits(visibility);
	visibility_free(visibility);
	return result;
}

static int write_all(struct cut *cut, struct error *error)
{
	const struct cut_job *job = cut->job;

	cut->contents.symbols = symbols_new(trace_set_header(job->set));
	cut->page = malloc(cut->layout->size);
	if (!cut->contents.symbols || !cut->page)
		return error_no_memory(error);

	page_builder_init(&cut->builder, cut->layout, cut->page);
	if (cut_header_begin(&cut->header, job->set, &job->storage, error) < 0 ||
	    find_context(cut, error) < 0 || pass_stream(cut, EVERY_STREAM, error) < 0)
		return -1;

	cut->has_loss_everywhere = cut->gap.has_loss;
	if (pass(cut, error) < 0 ||
	    cut_header_complete(&cut->header, job->set, job->selection, &cut->contents, error) < 0)
		return -1;

	cut->writer = trace_writer_new(job->fd, &cut->header, error);
	if (!cut->writer || pass(cut, error) < 0)
		return -1;
	return trace_writer_finish(cut->writer, NULL, error);
}

int cut_write(const struct cut_job *job, uint64_t *events, struct error *error)
{
	struct cut *cut;
	int result;

	if (trace_set_need_events(job->set, error) < 0 ||
	    !(cut = alloc_zeroed(sizeof(*cut), error)))
		return -1;

	cut->job = job;
	cut->layout = trace_set_layout(job->set);
	cut->options = selection_options(job->selection);
	known_events_find(&cut->known, job->set);
	result = write_all(cut, error);
	*events = cut->events;

	trace_writer_free(cut->writer);
	symbols_free(cut->contents.symbols);
	counts_clear(&cut->contents.pids);
	coverage_clear(&cut->contents.coverage);
	buffer_clear(&cut->contents.context);
	header_clear(&cut->header);
	unpacker_clear(&cut->unpacker);
	free(cut->page);
	free(cut);
	return result;
}
