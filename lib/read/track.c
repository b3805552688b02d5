/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "read/track.h"

/* What the pages have yet to give, before they are walked on. */
enum pending { NOTHING, EVENT, END_OF_MARK, START_OF_MARK };

struct track {
	const struct set_parts *parts;
	const struct read_options *options;
	struct unpacker *unpacker;
	uint32_t stream;
	uint64_t start; /* of the lead-in, or of the range */
	size_t next_note;
	bool kept_last;
	bool has_failed;
	struct item item;

	size_t file; /* a place in @files */
	struct walk walk;
	bool is_walking;
	bool is_in_cut;
	bool has_read_from_file;
	bool met_damage;
	uint64_t bytes; /* of the earlier files */
	enum pending pending;
	bool event_follows_mark;
	struct hole mark;

	bool has_begun; /* an event has been passed, in the range or before it */
	uint64_t latest;
	uint64_t ties;	  /* events that were passed at @latest */
	uint64_t repeats; /* of those, how many this file has yet to repeat */
	bool overlaps;

	size_t file_count;
	const struct source_file *files[]; /* those with pages of this stream, in its order */
};

struct read_options read_options_of(const struct trace_set *set)
{
	return (struct read_options){ .choice.keeps_first = true,
				      .from = trace_set_times(set)->from,
				      .to = trace_set_times(set)->to };
}

struct track *track_new(const struct trace_set *set, uint32_t stream,
			const struct read_options *options, struct unpacker *unpacker,
			struct error *error)
{
	const struct set_parts *parts = trace_set_parts(set);
	struct track *track =
		alloc_zeroed(sizeof(*track) + parts->count * sizeof(struct source_file *), error);

	if (!track)
		return NULL;

	track->parts = parts;
	track->options = options;
	track->unpacker = unpacker;
	track->stream = stream;
	track->start = options->with_lead_in ? trace_set_times(set)->lead_in : options->from;
	track->next_note = notes_find(parts->notes, stream, 0);
	track->kept_last = options->choice.keeps_first;

	for (size_t i = 0; i < parts->count && stream != EVERY_STREAM; i++)
		if (parts->files[i]->trace.header.streams[stream].size)
			track->files[track->file_count++] = parts->files[i];
	source_files_order(track->files, track->file_count, stream);
	return track;
}

void track_free(struct track *track)
{
	if (track)
		walk_close(&track->walk);
	free(track);
}

/* Rotated files share no events, even where two have the same time. */
static int open_file(struct track *track, struct error *error)
{
	const struct source_file *file = track->files[track->file];
	uint64_t from = track->start;

	track->overlaps = track->has_begun && !file->streams[track->stream].earlier;
	if (track->has_begun && track->file)
		track->overlaps |= file->earlier == track->files[track->file - 1]->earlier;
	track->repeats = track->ties;
	if (track->overlaps)
		from = MAX(from, track->latest);

	track->is_walking = true;
	track->is_in_cut = file->is_cut;
	track->has_read_from_file = false;
	walk_open(&track->walk, &file->trace, track->stream, track->unpacker,
		  track->parts->skips_damage);
	return from ? walk_seek(&track->walk, from, error) : 0;
}

static void close_file(struct track *track)
{
	track->bytes += walk_bytes(&track->walk);
	walk_close(&track->walk);
	track->is_walking = false;
	track->file++;
}

static bool is_repeat(struct track *track, uint64_t time)
{
	track->overlaps &= time < track->latest || (time == track->latest && track->repeats);
	if (track->overlaps && time == track->latest)
		track->repeats--;
	return track->overlaps;
}

/* A mark on a file's first page is among the notes. */
static void note_loss(struct track *track, uint64_t to)
{
	struct page_loss loss = track->walk.loss;
	struct hole mark = { track->latest, MAX(track->latest, to), track->stream,
			     loss.is_damage ? HOLE_UNKNOWN : HOLE_OVERRUN, loss.events };

	track->met_damage |= loss.is_damage;
	if (to < track->start || (!loss.is_damage && !track->has_read_from_file) ||
	    notes_explain_mark(track->parts->notes, &mark, track->is_in_cut))
		return;

	if (to > track->options->to)
		mark.events = UNCOUNTED;
	track->mark = mark;
	track->pending = START_OF_MARK;
}

static bool is_among_notes(const struct track *track, const struct trace_event *event)
{
	const struct set_parts *parts = track->parts;
	const struct source_file *file = track->files[track->file];

	return parts->notes->has_markers && !file->earlier &&
	       event_is_trigger_marker(event, file, parts->marker_id, parts->marker_text);
}

static void take_event(struct track *track)
{
	const struct trace_event *event = &track->walk.event;
	bool is_note = is_among_notes(track, event);
	bool repeats = is_note ? track->overlaps : is_repeat(track, event->time);

	track->event_follows_mark = false;
	if (!repeats && (track->walk.loss.is_marked || track->walk.loss.is_damage))
		note_loss(track, event->time);
	track->has_read_from_file = true;
	if (repeats || is_note)
		return;

	if (event->time > track->options->to) {
		close_file(track);
		track->file = track->file_count;
		return;
	}

	track->ties = event->time == track->latest ? track->ties + 1 : 1;
	track->latest = event->time;
	track->has_begun = true;
	track->event_follows_mark = event->time >= track->start &&
				    choice_keeps(&track->options->choice, event, &track->kept_last);
	if (track->event_follows_mark && track->pending == NOTHING)
		track->pending = EVENT;
}

/* Walks on until something is pending, or the pages end. */
static int walk_on(struct track *track, struct error *error)
{
	while (track->pending == NOTHING && track->file < track->file_count) {
		int found = track->is_walking ? 0 : open_file(track, error);

		if (found == 0)
			found = walk_next(&track->walk, error);
		if (found < 0) {
			struct error cause = *error;

			return error_with_code(error, cause.code, "%s: %s",
					       track->files[track->file]->name, cause.message);
		}

		if (found) {
			take_event(track);
			continue;
		}
		track->event_follows_mark = false;
		if (track->walk.loss.is_damage)
			note_loss(track, track->files[track->file]->last);
		close_file(track);
	}
	return 0;
}

static bool wants_note(struct track *track, const struct item *note)
{
	const struct read_options *options = track->options;

	if (item_is_hole(note))
		return note->hole.to >= track->start && note->hole.from <= options->to;
	if (note->kind == ITEM_CONTEXT ? !options->with_lead_in :
					 note->time < options->from || note->time > options->to)
		return false;
	return choice_keeps(&options->choice, &note->event, &track->kept_last);
}

static const struct item *next_note(const struct track *track)
{
	const struct notes *notes = track->parts->notes;

	if (track->next_note == notes->count ||
	    notes->items[track->next_note].stream != track->stream)
		return NULL;
	return &notes->items[track->next_note];
}

static uint64_t pending_time(const struct track *track)
{
	if (track->pending == EVENT)
		return track->walk.event.time;
	return track->pending == START_OF_MARK ? track->mark.from : track->mark.to;
}

static bool note_comes_first(const struct track *track, const struct item *note)
{
	return track->pending == NOTHING || note->time < pending_time(track) ||
	       (note->time == pending_time(track) && !note_is_late(note));
}

static void give_pending(struct track *track)
{
	struct item *item = &track->item;

	item->stream = track->stream;
	item->time = pending_time(track);
	if (track->pending == EVENT) {
		item->kind = item->time < track->options->from ? ITEM_LEAD_IN : ITEM_EVENT;
		item->event = track->walk.event;
		track->pending = NOTHING;
	} else if (track->pending == START_OF_MARK) {
		item->kind = ITEM_HOLE_BEGINS;
		item->hole = track->mark;
		track->pending = END_OF_MARK;
	} else {
		item->kind = ITEM_HOLE_ENDS;
		item->hole = track->mark;
		track->pending = track->event_follows_mark ? EVENT : NOTHING;
	}
}

int track_next(struct track *track, const struct item **item, struct error *error)
{
	const struct item *note;

	if (track->has_failed)
		return 0;
	track->has_failed = walk_on(track, error) < 0;
	if (track->has_failed)
		return -1;

	while ((note = next_note(track)) && note_comes_first(track, note)) {
		track->next_note++;
		*item = note;
		if (wants_note(track, note))
			return 1;
	}
	if (track->pending == NOTHING)
		return 0;

	give_pending(track);
	*item = &track->item;
	return 1;
}

const uint8_t *track_take_page(struct track *track)
{
	const struct item *note = next_note(track);
	uint64_t limit = MIN(note ? note->time : UINT64_MAX, track->options->to);
	const uint8_t *page;

	if (track->pending != NOTHING || !track->is_walking || track->options->choice.judge ||
	    track->parts->notes->has_markers)
		return NULL;

	page = walk_take_page(&track->walk, limit, &track->ties);
	if (page)
		track->latest = track->walk.event.time;
	return page;
}

uint64_t track_latest_time(const struct track *track)
{
	return track->latest;
}

uint64_t track_bytes(const struct track *track)
{
	return track->bytes + walk_bytes(&track->walk);
}

bool track_met_damage(const struct track *track)
{
	return track->met_damage;
}
