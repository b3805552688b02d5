/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/track.h"

#include <errno.h>
#include <inttypes.h>

void loss_add(struct loss *sum, struct loss more)
{
	if (!more.happened)
		return;

	sum->exact = more.exact && (sum->exact || !sum->happened);
	sum->happened = true;
	sum->count = MIN(sum->count + MIN(more.count, TIB), TIB);
}

void track_open(struct track *track, const struct trace_run *run, uint32_t stream)
{
	*track = (struct track){ run, .event.stream = stream, .has_ended = !run->count };
}

void track_close(struct track *track)
{
	page_reader_close(&track->pages);
	free(track->order);
	track->order = NULL;
}

static struct trace *trace_at(const struct track *track, size_t file)
{
	return track->run->traces[track->order[file]];
}

/* Leaves *@time alone if the stream has no page. */
static void find_start(struct trace *trace, uint32_t stream, uint64_t *time)
{
	CLEANUP(page_reader_close) struct page_reader pages;
	struct page_cursor cursor;
	const uint8_t *page;

	page_reader_open(&pages, trace, stream);
	if (page_reader_next(&pages, &page, IGNORE_ERROR) <= 0)
		return;

	page_open(&cursor, &trace->layout, page);
	if (page_next_event(&cursor))
		*time = header_common_time(&trace->header, stream, cursor.timestamp);
}

/* Dumps reach back by different amounts on each CPU, so the files' order is not each stream's. */
static int order_files(struct track *track, struct error *error)
{
	const struct trace_run *run = track->run;
	uint64_t *starts = calloc(run->count, sizeof(*starts)), start = 0;
	int result;

	track->order = calloc(run->count, sizeof(*track->order));
	for (size_t i = 0; starts && track->order && i < run->count && run->count > 1; i++) {
		size_t at = i;

		find_start(run->traces[i], track->event.stream, &start);
		starts[i] = start;
		for (; at && starts[track->order[at - 1]] > start; at--)
			track->order[at] = track->order[at - 1];
		track->order[at] = i;
	}

	result = starts && track->order ? 0 : error_no_memory(error);
	free(starts);
	return result;
}

static struct cpustat counts_in(const struct track *track, size_t file)
{
	struct cpustat stat;

	cpustat_decode(trace_at(track, file)->header.streams[track->event.stream].stats, &stat);
	return stat;
}

/* A rotated file says how many events came before it. Of others, only an overlap shows no gap. */
static void join_files(struct track *track)
{
	struct cpustat before = counts_in(track, track->file - 1);
	struct cpustat after = counts_in(track, track->file);
	uint64_t accounted = before.earlier + before.events + before.lost;
	bool same_session = trace_at(track, track->file - 1)->header.trace_id ==
			    trace_at(track, track->file)->header.trace_id;

	track->overlaps = !after.earlier || after.earlier < accounted;
	track->repeats = track->ties;
	if (same_session && after.earlier > accounted)
		loss_add(&track->pending,
			 (struct loss){ true, before.lost_exact, after.earlier - accounted });
	else if (after.wrapped || after.trimmed || (!same_session && track->has_begun))
		loss_add(&track->pending, (struct loss){ .happened = true });
}

static int open_file(struct track *track, struct error *error)
{
	uint64_t from = track->run->from;

	if (track->file)
		join_files(track);
	if (track->overlaps && track->has_begun)
		from = MAX(from, track->latest);

	page_reader_open(&track->pages, trace_at(track, track->file), track->event.stream);
	return from ? page_reader_seek(&track->pages, from, error) : 0;
}

/* Returns 0 after the last page of the last file. */
static int next_page(struct track *track, struct error *error)
{
	const uint8_t *page = NULL;
	int found = 0;

	while (!found && track->file < track->run->count) {
		if (!track->pages.trace && open_file(track, error) < 0)
			return -1;

		found = page_reader_next(&track->pages, &page, error);
		if (!found) {
			page_reader_close(&track->pages);
			track->file++;
		}
	}
	if (found <= 0)
		return found;

	page_open(&track->cursor, &trace_at(track, track->file)->layout, page);
	if (track->cursor.follows_loss)
		loss_add(&track->pending,
			 (struct loss){ true, track->cursor.lost > 0, track->cursor.lost });
	return 1;
}

static int next_record(struct track *track, struct error *error)
{
	const struct page_cursor *cursor = &track->cursor;

	track->begins_page = false;
	while (!page_next_event(&track->cursor) || cursor->event_size < EVENT_HEAD_SIZE) {
		int found;

		if (cursor->fault || cursor->event)
			return error_with_code(error, EBADMSG,
					       "the page at offset %" PRIu64 " is damaged",
					       page_reader_offset(&track->pages, 0));
		found = next_page(track, error);
		if (found <= 0)
			return found;
		track->begins_page = true;
	}

	return 1;
}

static bool is_repeat(struct track *track, uint64_t time)
{
	track->overlaps &= track->has_begun &&
			   (time < track->latest || (time == track->latest && track->repeats));
	if (track->overlaps && time == track->latest)
		track->repeats--;
	return track->overlaps;
}

static int find_event(struct track *track, struct error *error)
{
	const struct trace_run *run = track->run;
	struct trace_event *event = &track->event;
	int found;

	while ((found = next_record(track, error)) > 0) {
		uint64_t time = header_common_time(&trace_at(track, track->file)->header,
						   event->stream, track->cursor.timestamp);
		bool repeated = is_repeat(track, time);

		if (time > run->to)
			return 0;

		event->loss = track->pending;
		track->pending = (struct loss){ 0 };
		if (repeated)
			continue;

		track->ties = time == track->latest ? track->ties + 1 : 1;
		track->latest = time;
		track->has_begun = true;
		if (time >= run->from)
			break;
		track->starts_early = true;
	}

	return found;
}

int track_next(struct track *track, const struct trace_event **event, struct error *error)
{
	int found;

	if (track->has_ended)
		return 0;
	if (!track->order && order_files(track, error) < 0)
		return -1;

	found = find_event(track, error);

	if (found < 0 && track->run->names) {
		struct error cause = *error;

		error_with_code(error, cause.code, "%s: %s",
				track->run->names[track->order[track->file]], cause.message);
	}

	track->has_ended = found <= 0;
	if (track->has_ended) {
		page_reader_close(&track->pages);
		return found;
	}

	track->event.time = track->latest;
	track->event.timestamp = track->cursor.timestamp;
	track->event.id = page_event_id(&track->cursor);
	track->event.pid = (int32_t)page_event_pid(&track->cursor);
	track->event.data = track->cursor.event;
	track->event.size = track->cursor.event_size;
	*event = &track->event;
	return 1;
}

bool track_ends_in_loss(const struct track *track)
{
	return track->pending.happened;
}

bool track_is_wrapped(const struct track *track)
{
	const struct header *first = &trace_at(track, 0)->header;

	return !track->starts_early &&
	       cpustat_shows_wrap(first->streams[track->event.stream].stats, UINT64_MAX);
}

const uint8_t *track_take_page(struct track *track)
{
	struct page_cursor cursor = track->cursor;
	uint64_t timestamp = cursor.timestamp, ties = track->ties, time;

	if (!track->begins_page || track->event.loss.happened ||
	    cursor.end < cursor.layout->size / 4 * 3)
		return NULL;

	while (page_next_event(&cursor)) {
		if (cursor.event_size < EVENT_HEAD_SIZE || cursor.timestamp < timestamp)
			return NULL;
		ties = cursor.timestamp == timestamp ? ties + 1 : 1;
		timestamp = cursor.timestamp;
	}

	time = header_common_time(&trace_at(track, track->file)->header, track->event.stream,
				  timestamp);
	if (cursor.fault || time > track->run->to)
		return NULL;

	track->cursor = cursor;
	track->latest = time;
	track->ties = ties;
	return cursor.page;
}
