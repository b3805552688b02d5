/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The events and holes of one stream of a trace set, in the order of time. Events that two files
 * share, as successive dumps do, come once.
 */
#ifndef FLYREC_READ_TRACK_H
#define FLYREC_READ_TRACK_H

#include "base/cpus.h"
#include "read/trace-set.h"

enum verdict {
	EVENT_DROPPED,
	EVENT_KEPT,
	EVENT_AS_THE_ONE_BEFORE, /* as for a stack trace */
};

/* Which events a reader wants. It gets the holes of its CPUs in any case. */
struct event_choice {
	const struct cpus *cpus; /* NULL for all */
	enum verdict (*judge)(const void *context, const struct trace_event *event); /* or NULL */
	const void *context;
	bool keeps_first; /* the verdict on the event before a stream's first */
};

struct read_options {
	struct event_choice choice;
	uint64_t from; /* both are included */
	uint64_t to;
	bool with_lead_in;
};

/* All events of the set's range. */
struct read_options read_options_of(const struct trace_set *set);

static inline bool choice_has_cpu(const struct event_choice *choice, uint32_t cpu)
{
	return !choice->cpus || cpus_has(choice->cpus, cpu);
}

/* *@kept_last is the caller's for each stream, and begins as @choice->keeps_first. */
static inline bool choice_keeps(const struct event_choice *choice, const struct trace_event *event,
				bool *kept_last)
{
	enum verdict verdict = choice->judge ? choice->judge(choice->context, event) : EVENT_KEPT;

	if (verdict != EVENT_AS_THE_ONE_BEFORE)
		*kept_last = verdict == EVENT_KEPT;
	return *kept_last && choice_has_cpu(choice, event->cpu);
}

struct track;

/* The arguments must outlive it. The track of EVERY_STREAM has the holes of all streams at once. */
struct track *track_new(const struct trace_set *set, uint32_t stream,
			const struct read_options *options, struct unpacker *unpacker,
			struct error *error);
void track_free(struct track *track);

/* Returns 1, and an item that is valid until the next call; or 0 at the end. A failure ends it. */
int track_next(struct track *track, const struct item **item, struct error *error);

/*
 * If the current event begins a well-filled page, all of which is wanted and has no hole, this
 * passes the page's other events too, and returns the page. Otherwise it returns NULL.
 */
const uint8_t *track_take_page(struct track *track);

/* Of the pages so far. */
uint64_t track_latest_time(const struct track *track);
uint64_t track_bytes(const struct track *track);
bool track_met_damage(const struct track *track);

#endif
