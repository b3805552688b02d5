/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/ticks.h"

#define SHORTEST_TICK MILLISECOND
#define FEWEST_MISSED 3

struct silence {
	struct interval time;
	bool ends_in_tick;
};

static struct silence *silence_at(const struct ticks *ticks, size_t place)
{
	struct silence *all = (void *)ticks->missed.items;

	return place ? &all[place - 1] : NULL;
}

bool ticks_note_event(struct ticks *ticks, uint64_t time)
{
	const struct silence silence = { { ticks->last_event, time }, false };
	const struct silence *longest = silence_at(ticks, ticks->longest);

	ticks->last_event = time;
	if (!silence.time.start || interval_length(silence.time) <= FEWEST_MISSED * SHORTEST_TICK)
		return true;

	if (!longest || interval_length(silence.time) > interval_length(longest->time))
		ticks->longest = ticks->missed.count + 1;
	if (intervals_add(&ticks->missed, &silence, sizeof(silence)))
		return true;
	ticks->longest = 0;
	return false;
}

/* A tick that was held up comes at once. One that was turned off, as by nohz_full, does not. */
void ticks_note_tick(struct ticks *ticks, uint64_t time)
{
	uint64_t distance = (time - ticks->last_tick + MILLISECOND / 2) / MILLISECOND;
	struct silence *silence = silence_at(ticks, ticks->longest);

	if (silence)
		silence->ends_in_tick = time - silence->time.end <
					MAX(SHORTEST_TICK, interval_length(silence->time) / 20);
	if (distance < ARRAY_SIZE(ticks->distances))
		ticks->distances[distance]++;
	ticks->last_tick = time;
	ticks->longest = 0;
}

void ticks_note_switch(struct ticks *ticks)
{
	ticks->longest = 0;
}

void ticks_forget(struct ticks *ticks)
{
	ticks->longest = 0;
	ticks->last_event = 0;
}

static uint64_t find_period(const struct ticks *ticks)
{
	size_t usual = LONGEST_TICK_MS;

	for (size_t i = 1; i < ARRAY_SIZE(ticks->distances); i++)
		if (ticks->distances[i] > ticks->distances[usual])
			usual = i;
	return usual * MILLISECOND;
}

/* Even with nohz_full one CPU keeps its tick. So if none had any, the whole machine stood still. */
static bool is_machine_wide(const struct ticks *machine, struct interval silence)
{
	const struct silence *pause =
		machine ? intervals_until(&machine->missed,
					  silence.start + interval_length(silence) / 2) :
			  NULL;

	return pause && interval_overlap(pause->time, silence) > interval_length(silence) / 2 &&
	       interval_length(pause->time) / 2 < interval_length(silence);
}

/* The CPU may have run for most of a period before it stood still. */
void ticks_finish(struct ticks *ticks, const struct ticks *machine)
{
	uint64_t period = find_period(ticks);
	size_t kept = 0;

	for (size_t place = 1; place <= ticks->missed.count; place++) {
		struct silence silence = *silence_at(ticks, place);

		if (interval_length(silence.time) > FEWEST_MISSED * period &&
		    (silence.ends_in_tick || is_machine_wide(machine, silence.time))) {
			silence.time.start += period;
			*silence_at(ticks, ++kept) = silence;
		}
	}
	ticks->missed.count = kept;
}

void ticks_clear(struct ticks *ticks)
{
	intervals_clear(&ticks->missed);
}
