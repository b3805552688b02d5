/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The events of one stream in a range of time, through a run of files of one boot. Events that two
 * files share, as successive dumps do, come once. What is missing between two files counts as lost.
 */
#ifndef FLYREC_FORMAT_TRACK_H
#define FLYREC_FORMAT_TRACK_H

#include "format/page-reader.h"

/* The files have the same buffers, CPUs and pages, and the earliest comes first. */
struct trace_run {
	struct trace *const *traces;
	const char *const *names; /* for messages; or NULL */
	size_t count;
	uint64_t from; /* both are included */
	uint64_t to;
};

struct loss {
	bool happened;
	bool exact;
	uint64_t count; /* or the least, unless it is exact */
};

struct trace_event {
	uint64_t time;	    /* by header_common_time() */
	uint64_t timestamp; /* as in its page */
	uint32_t stream;
	uint32_t id;
	int32_t pid;
	uint32_t size; /* at least EVENT_HEAD_SIZE */
	const uint8_t *data;
	struct loss loss; /* in its stream, since the event before */
};

/* Only track.c touches the fields. */
struct track {
	const struct trace_run *run;
	size_t *order; /* of the files, for this stream */
	size_t file;   /* a place in @order */
	struct page_reader pages;
	struct page_cursor cursor;
	struct trace_event event;
	bool has_begun; /* an event has been passed, in the range or before it */
	bool has_ended;
	uint64_t latest;
	uint64_t ties;	  /* events that were passed at @latest */
	uint64_t repeats; /* of those, how many this file has yet to repeat */
	bool overlaps;
	bool begins_page;  /* the current event does */
	bool starts_early; /* an event before the range has been passed */
	struct loss pending;
};

void loss_add(struct loss *sum, struct loss more);

/* @run must outlive the track. */
void track_open(struct track *track, const struct trace_run *run, uint32_t stream);
void track_close(struct track *track);

/* Returns 1, and an event that is valid until the next call; or 0 at the end. A failure ends it. */
int track_next(struct track *track, const struct trace_event **event, struct error *error);

/* At the end: whether events are missing between the last one and the end of the range. */
bool track_ends_in_loss(const struct track *track);

/* After the first event: whether older ones in the range were overwritten or left out. */
bool track_is_wrapped(const struct track *track);

/*
 * If the current event begins a well-filled page that is all in the range, and follows no loss,
 * this passes the page's other events too, and returns the page. Otherwise it returns NULL.
 */
const uint8_t *track_take_page(struct track *track);

#endif
