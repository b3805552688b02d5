/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/ticks.h"

#define SHORTEST_TICK MILLISECOND
#define FEWEST_MISSED 3

void ticks_note_event(struct ticks *ticks, uint64_t time)
{
	const struct interval silence = { ticks->last_event, time };

	if (ticks->last_event && interval_length(silence) > interval_length(ticks->silence))
		ticks->silence = silence;
	ticks->last_event = time;
}

/* A tick that was held up comes at once. One that was turned off, as by nohz_full, does not. */
bool ticks_note_tick(struct ticks *ticks, uint64_t time)
{
	uint64_t distance = (time - ticks->last_tick + MILLISECOND / 2) / MILLISECOND;
	const struct interval silence = ticks->silence;
	bool was_held_up = interval_length(silence) > FEWEST_MISSED * SHORTEST_TICK &&
			   time - silence.end < MAX(SHORTEST_TICK, interval_length(silence) / 20);

	if (distance < ARRAY_SIZE(ticks->distances))
		ticks->distances[distance]++;
	ticks->last_tick = time;
	ticks->silence = (struct interval){ 0 };
	return !was_held_up || intervals_add(&ticks->missed, &silence, sizeof(silence));
}

void ticks_note_switch(struct ticks *ticks)
{
	ticks->silence = (struct interval){ 0 };
}

void ticks_forget(struct ticks *ticks)
{
	ticks->silence = (struct interval){ 0 };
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

/* The CPU may have run for most of a period before it stood still. */
void ticks_finish(struct ticks *ticks)
{
	struct interval *all = (void *)ticks->missed.items;
	uint64_t period = find_period(ticks);
	size_t kept = 0;

	for (size_t i = 0; i < ticks->missed.count; i++)
		if (interval_length(all[i]) > FEWEST_MISSED * period)
			all[kept++] = (struct interval){ all[i].start + period, all[i].end };
	ticks->missed.count = kept;
}

void ticks_clear(struct ticks *ticks)
{
	intervals_clear(&ticks->missed);
}
