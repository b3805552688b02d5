/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/rhythm.h"

#include "analyze/lengths.h"
#include "analyze/sleeps.h"

#define FEWEST_SAMPLES 3

/* A rest is at most this much longer than most sleeps of its kind. */
#define REST_RATIO 5
#define REST_SLACK (2 * MILLISECOND)

#define LONGEST_WAY_TO_STOP (20 * MILLISECOND)

enum sleep_kind { ENDS_BY_ITSELF, ENDS_BY_OTHERS, NO_PLAIN_SLEEP };

#define SLEEP_KINDS NO_PLAIN_SLEEP

struct study {
	const struct schedule *schedule;
	const struct task_log *task;
	struct rhythm *rhythm;
	uint64_t shortest_listed;
	uint64_t longest_rests[SLEEP_KINDS];

	struct episode episode;
	struct interval run; /* of spans in which waits outweigh running */
	int64_t surplus;
	int64_t largest_surplus;
	uint64_t wait;
	struct lengths waits;
	struct lengths episodes;
	bool failed;
};

/* In a trace without timers, it is mostly they that hide behind a nameless interrupt. */
static enum sleep_kind kind_of(const struct study *study, const struct task_span *span)
{
	const struct wake *wake = schedule_wake(study->schedule, span);

	if (span->state != SPAN_SLEEPING || sleep_cause(study->schedule, study->task, span))
		return NO_PLAIN_SLEEP;
	if (wake->source == WAKE_TIMER || (wake->source == WAKE_INTERRUPT && !wake->label) ||
	    (span->is_open && sleep_is_likely_timed(study->schedule, study->task, span)))
		return ENDS_BY_ITSELF;
	return ENDS_BY_OTHERS;
}

static void study_sleeps(struct study *study)
{
	const struct task_log *task = study->task;
	struct lengths sleeps[SLEEP_KINDS] = { 0 };
	const struct task_span *span;

	INTERVALS_EACH (span, &task->spans, schedule_time(study->schedule)) {
		enum sleep_kind kind = kind_of(study, span);

		if (kind != NO_PLAIN_SLEEP && !span->began_unseen && !span->is_open)
			lengths_add(&sleeps[kind], interval_length(span->time));
	}

	for (size_t kind = 0; kind < SLEEP_KINDS; kind++)
		study->longest_rests[kind] =
			REST_RATIO * lengths_percentile(&sleeps[kind], 75) + REST_SLACK;
	if (sleeps[ENDS_BY_ITSELF].count < FEWEST_SAMPLES)
		study->longest_rests[ENDS_BY_ITSELF] = UINT64_MAX;

	study->rhythm->is_paced =
		sleeps[ENDS_BY_ITSELF].count >= FEWEST_SAMPLES &&
		(10 * sleeps[ENDS_BY_ITSELF].count >= sleeps[ENDS_BY_OTHERS].count ||
		 sleeps[ENDS_BY_ITSELF].sum >= sleeps[ENDS_BY_OTHERS].sum / 3);
	study->rhythm->habit.sleep = lengths_percentile(
		&sleeps[study->rhythm->is_paced ? ENDS_BY_ITSELF : ENDS_BY_OTHERS], 50);
}

/* A stop cuts a timed sleep short, but the sleeper was not waiting for whoever stopped it. */
static bool ends_by_a_stop(const struct task_log *task, const struct task_span *sleep)
{
	const struct task_span *next = span_after(task, sleep);

	while (next && !span_is_sleep(next) &&
	       next->time.end - sleep->time.end < LONGEST_WAY_TO_STOP)
		next = span_after(task, next);
	return next && next->is_stopped;
}

/* A paced task waits for others as a part of its work, unless it does so with a timeout, as in
 * poll. */
static bool is_rest(const struct study *study, const struct task_span *span, enum sleep_kind kind)
{
	const struct wake *wake = schedule_wake(study->schedule, span);
	uint64_t length = interval_length(span->time);

	if (kind == NO_PLAIN_SLEEP)
		return false;
	if (span->began_unseen)
		return true;
	if (kind == ENDS_BY_ITSELF)
		return length <= study->longest_rests[kind] &&
		       !(wake->due &&
			 subtract_or_zero(span->time.end, wake->due) > MAX(length / 2, REST_SLACK));
	if (length <= study->longest_rests[kind] && (span->has_timeout || !study->rhythm->is_paced))
		return true;
	return span->has_timeout && ends_by_a_stop(study->task, span);
}

static void end_wait(struct study *study)
{
	if (study->wait)
		lengths_add(&study->waits, study->wait);
	study->wait = 0;
}

static void end_episode(struct study *study)
{
	uint64_t length = interval_length(study->episode.time);

	end_wait(study);
	if (length)
		lengths_add(&study->episodes, length);
	if (length && length >= study->shortest_listed)
		study->failed |= !intervals_add(&study->rhythm->episodes, &study->episode,
						sizeof(study->episode));
	study->episode = (struct episode){ 0 };
	study->surplus = study->largest_surplus = 0;
}

static void extend_episode(struct study *study, const struct task_span *span, enum sleep_kind kind)
{
	struct episode *episode = &study->episode;
	uint64_t length = MIN(interval_length(span->time), INT64_MAX / 4);

	if (!interval_length(episode->time))
		*episode = (struct episode){ span->time, .priority = span->priority };
	episode->time.end = span->time.end;
	episode->priority = MIN(episode->priority, span->priority);

	if (span->state == SPAN_RUNNING) {
		end_wait(study);
		episode->running += length;
		study->surplus = MAX(study->surplus - (int64_t)length, 0);
		return;
	}

	study->wait += length;
	episode->longest_wait = MAX(episode->longest_wait, study->wait);
	episode->hindered += kind == NO_PLAIN_SLEEP ? length : 0;
	study->run = (struct interval){ study->surplus ? study->run.start : span->time.start,
					span->time.end };
	study->surplus = MIN(study->surplus + (int64_t)length, INT64_MAX / 4);
	if (study->surplus > study->largest_surplus) {
		study->largest_surplus = study->surplus;
		episode->waiting = study->run;
		episode->waited = (interval_length(study->run) + (uint64_t)study->surplus) / 2;
	}
}

static void find_episodes(struct study *study)
{
	const struct task_span *span;

	INTERVALS_EACH (span, &study->task->spans, schedule_time(study->schedule)) {
		enum sleep_kind kind = kind_of(study, span);

		/* Of a task that is seldom woken, each sleep may be a rest. */
		if (span->time.start != study->episode.time.end ||
		    (kind == ENDS_BY_OTHERS && !study->rhythm->habit.sleep))
			end_episode(study);
		if (!is_rest(study, span, kind)) {
			extend_episode(study, span, kind);
			continue;
		}

		end_episode(study);
		if (!span->began_unseen)
			study->rhythm->longest_rest =
				MAX(study->rhythm->longest_rest, interval_length(span->time));
	}
	end_episode(study);
}

int rhythm_find(struct rhythm *rhythm, const struct schedule *schedule, const struct task_log *task,
		uint64_t shortest)
{
	struct study study = { schedule, task, rhythm, .shortest_listed = shortest };

	*rhythm = (struct rhythm){ 0 };
	study_sleeps(&study);
	find_episodes(&study);

	rhythm->episode_count = study.episodes.count;
	rhythm->habit.work = lengths_percentile(&study.episodes, 50);
	rhythm->long_episode = lengths_percentile(&study.episodes, 90);
	rhythm->second_longest_episode = study.episodes.second_longest;
	rhythm->long_wait = lengths_percentile(&study.waits, 90);
	return study.failed ? -1 : 0;
}

void rhythm_clear(struct rhythm *rhythm)
{
	intervals_clear(&rhythm->episodes);
}
