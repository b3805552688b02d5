/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/stall-search.h"

#include "analyze/rhythm.h"

/* The shortest stalls that are looked for. One that was reported can be a fifth of these. */
#define SHORTEST_STALL (100 * MILLISECOND)
#define SHORTEST_REAL_TIME_STALL (10 * MILLISECOND)
#define REPORTED_RATIO 5

/* How much longer than usual a stall is; and how many episodes show what is usual. */
#define UNUSUAL_RATIO 5
#define FEWEST_EPISODES 4
#define STEADY_EPISODES 10

/* Bounds on the work, whatever the number of tasks. */
#define CANDIDATES_OF_A_TASK 3
#define MOST_CANDIDATES 500
#define SAMPLED_TIME (200 * MILLISECOND)
#define MOST_EFFORT 20000000

/* Each task along a chain stalls too, but is less likely to be the one that somebody noticed. */
#define LINK_DISCOUNT 0.6
#define DOWNSTREAM_DISCOUNT 0.3

struct candidate {
	const struct task_log *task;
	struct episode episode;
	struct interval time;
	struct habit habit;
	uint64_t shortest;
	bool is_paced;
	bool is_unusual; /* among many episodes */
	bool is_unique;	 /* nothing else in a steady task's life comes near it */
	bool has_odd_wait;
	bool is_pressed;
	bool is_wanted;
	double promise; /* before it is explained */
	struct stall stall;
};

struct search {
	const struct schedule *schedule;
	const struct stall_question *question;
	struct candidate *all;
	size_t count;
};

static bool is_wanted(const struct stall_question *question, int32_t pid)
{
	return question->pids && counts_get(question->pids, (uint32_t)pid);
}

static bool is_real_time(const struct episode *episode)
{
	return episode->priority < FIRST_NORMAL_PRIORITY;
}

/* On a noisy machine, some ordinary episodes are long too. */
static bool is_unusual(const struct rhythm *rhythm, uint64_t length)
{
	return rhythm->episode_count >= FEWEST_EPISODES &&
	       (length / UNUSUAL_RATIO > rhythm->long_episode ||
		(length / UNUSUAL_RATIO / 4 > rhythm->habit.work &&
		 length / 2 > rhythm->second_longest_episode));
}

/* Of a task that hardly rests: one long wait, or a stretch of many between times of running freely.
 */
static bool has_odd_wait(const struct rhythm *rhythm, const struct episode *episode,
			 uint64_t shortest)
{
	uint64_t stretch = interval_length(episode->waiting),
		 around = interval_length(episode->time) - stretch;
	uint64_t ran_around = subtract_or_zero(episode->running, stretch - episode->waited);

	if (episode->longest_wait >= 2 * shortest &&
	    episode->longest_wait / UNUSUAL_RATIO > rhythm->long_wait)
		return true;
	return stretch >= UNUSUAL_RATIO * shortest && episode->waited > stretch / 3 * 2 &&
	       around > stretch / 2 && ran_around > around / 5 * 4;
}

static bool is_pressed(const struct search *search, int32_t pid, uint64_t time)
{
	const char *cgroup =
		task_table_cgroup(trace_set_tasks(schedule_set(search->schedule)), pid, time);

	return search->question->pressed && (!*cgroup || strstr(cgroup, search->question->pressed));
}

static struct candidate size_up(const struct search *search, const struct task_log *task,
				const struct rhythm *rhythm, const struct episode *episode)
{
	uint64_t length = interval_length(episode->time);
	uint64_t shortest = (is_real_time(episode) ? SHORTEST_REAL_TIME_STALL : SHORTEST_STALL) /
			    (search->question->is_reported ? REPORTED_RATIO : 1);
	struct candidate candidate = {
		task,
		*episode,
		episode->time,
		rhythm->habit,
		shortest,
		rhythm->is_paced,
		.is_unusual = is_unusual(rhythm, length),
		.is_unique = rhythm->episode_count >= STEADY_EPISODES &&
			     length / UNUSUAL_RATIO >
				     MAX(rhythm->second_longest_episode, rhythm->longest_rest),
		.has_odd_wait = has_odd_wait(rhythm, episode, shortest),
		.is_pressed = is_pressed(search, task->pid, episode->time.end),
		.is_wanted = is_wanted(search->question, task->pid)
	};

	/* A task that never rests has one long episode, of which only a stretch is a stall. */
	if (interval_overlap(episode->waiting, search->question->focus) &&
	    (!candidate.is_unusual || interval_length(episode->waiting) > length / 2))
		candidate.time = episode->waiting;
	else if (!candidate.is_unusual && !candidate.is_wanted)
		candidate.time = (struct interval){ 0 };

	candidate.promise = (double)interval_length(candidate.time);
	if (!candidate.is_wanted && interval_length(candidate.time) < shortest)
		candidate.promise = 0;
	else if (!(candidate.is_unusual && candidate.is_paced) && episode->hindered < shortest)
		candidate.promise = (double)MIN(interval_length(candidate.time), shortest) /
					    (candidate.is_unique ? 1 : 10) +
				    candidate.promise / 1000;
	return candidate;
}

static int add_candidate(struct search *search, const struct candidate *candidate)
{
	return ARRAY_APPEND(search->all, search->count, *candidate) ? 0 : -1;
}

static int add_episodes(struct search *search, const struct task_log *task,
			const struct rhythm *rhythm)
{
	struct candidate best[CANDIDATES_OF_A_TASK] = { 0 };
	const struct episode *episode;

	INTERVALS_EACH (episode, &rhythm->episodes, search->question->focus) {
		struct candidate candidate = size_up(search, task, rhythm, episode), *least = best;

		for (struct candidate *kept = best; kept < best + ARRAY_SIZE(best); kept++)
			least = kept->promise < least->promise ? kept : least;
		if (candidate.promise > least->promise)
			*least = candidate;
	}

	for (size_t i = 0; i < ARRAY_SIZE(best); i++)
		if (best[i].task && add_candidate(search, &best[i]) < 0)
			return -1;
	return 0;
}

/* The whole focus; or else the rest that the task had at that time. */
static int add_given(struct search *search, const struct task_log *task,
		     const struct rhythm *rhythm)
{
	const struct stall_question *question = search->question;
	const struct task_span *span = intervals_first_in(&task->spans, question->focus);
	struct candidate given = { task,
				   .episode.priority = DEFAULT_PRIORITY,
				   .time = question->focus,
				   rhythm->habit,
				   .is_wanted = true,
				   .promise = 1 };

	if (!question->is_exact && (!span || span->precedes_birth))
		return 0;
	if (!question->is_exact)
		given.time = span->time;
	return interval_length(given.time) ? add_candidate(search, &given) : 0;
}

static int add_task(struct search *search, const struct task_log *task)
{
	CLEANUP(rhythm_clear) struct rhythm rhythm = { 0 };
	bool is_victim = is_wanted(search->question, task->pid);
	uint64_t shortest = is_victim ? 0 : SHORTEST_REAL_TIME_STALL / REPORTED_RATIO;
	size_t known = search->count;

	if (!is_victim && (task->kind != TASK_OF_A_PROGRAM ||
			   !intervals_first_in(&task->spans, search->question->focus)))
		return 0;
	if (rhythm_find(&rhythm, search->schedule, task, shortest) < 0 ||
	    (!(is_victim && search->question->is_exact) && add_episodes(search, task, &rhythm) < 0))
		return -1;
	return is_victim && search->count == known ? add_given(search, task, &rhythm) : 0;
}

static int compare_weights(double one, double other, const struct candidate *first,
			   const struct candidate *second)
{
	int order = (one < other) - (one > other);

	if (!order)
		order = compare_numbers(first->time.start, second->time.start);
	return order ? order :
		       compare_numbers((uint32_t)first->task->pid, (uint32_t)second->task->pid);
}

static int by_promise(const void *one, const void *other)
{
	const struct candidate *first = one, *second = other;

	if (first->is_wanted != second->is_wanted)
		return second->is_wanted - first->is_wanted;
	return compare_weights(first->promise, second->promise, first, second);
}

static int by_weight(const void *one, const void *other)
{
	const struct candidate *first = one, *second = other;

	return compare_weights(first->stall.weight, second->stall.weight, first, second);
}

/* How surely something was wrong, from 0 to 1. */
static double find_certainty(const struct search *search, const struct candidate *candidate)
{
	const struct stall_part *verdict = candidate->stall.verdict;
	enum severity severity = cause_rows[verdict->blame.cause].severity;
	bool is_own_doing = verdict->chain_length == 1 && severity == SEVERITY_ORDINARY &&
			    verdict->blame.culprit;
	bool is_hindered = 2 * candidate->episode.hindered > interval_length(candidate->time);

	/* A deadline task that yields waits for its next period like one that is throttled. */
	if (severity == SEVERITY_FAULT && candidate->episode.priority >= 0)
		return 1;
	if (severity != SEVERITY_ORDINARY || is_hindered) {
		/* A burst of work that has to share its CPU is slow, and no stall. */
		if (candidate->is_unusual && (is_hindered || candidate->is_paced) &&
		    (candidate->is_unique ||
		     3 * candidate->episode.running < interval_length(candidate->episode.time)))
			return 0.8;
		if (candidate->is_unique && search->question->is_reported)
			return 0.6;
		if (is_hindered && (candidate->is_pressed || candidate->is_wanted))
			return 0.6;
		return candidate->has_odd_wait && is_hindered ? 0.3 : 0;
	}

	if (!is_own_doing && candidate->is_paced && candidate->is_unusual &&
	    interval_length(candidate->time) / UNUSUAL_RATIO > candidate->habit.sleep / 2 &&
	    (verdict->blame.cause != CAUSE_UNKNOWN || candidate->is_unique))
		return 0.6;
	if (candidate->is_unique && candidate->is_paced && verdict->blame.cause == CAUSE_RUNNING)
		return 0.3;
	return candidate->is_unique && search->question->is_reported ? 0.2 : 0;
}

/* A CPU that stands still delays every timer, but somebody is waiting for the work in hand. */
static bool was_caught_at_work(const struct candidate *candidate)
{
	return candidate->stall.verdict->blame.cause == CAUSE_CPU_ABSENT &&
	       candidate->episode.running > interval_length(candidate->episode.time) / 2;
}

static double weigh(const struct search *search, const struct candidate *candidate)
{
	double weight = (double)interval_length(candidate->time) *
			MAX(find_certainty(search, candidate), candidate->is_wanted ? 0.001 : 0);

	/* What waits for work may just have had none; what keeps its own time has missed it. */
	weight *= candidate->is_paced ? 2 : 1;
	weight *= candidate->is_unique ? 1.5 : 1;
	weight *= candidate->is_pressed ? 8 : 1;
	weight *= was_caught_at_work(candidate) ? 2 : 1;
	weight *= is_real_time(&candidate->episode) ? 2 : 1;
	weight *= candidate->stall.verdict->chain_length > 1 && candidate->is_paced ? 1.5 : 1;
	return weight * (candidate->task->pid == schedule_trigger_pid(search->schedule) ? 8 : 1);
}

static bool coincide(const struct candidate *one, const struct candidate *other)
{
	return 2 * interval_overlap(one->time, other->time) >
	       MIN(interval_length(one->time), interval_length(other->time));
}

static bool wait_for_the_same(const struct blame *one, const struct blame *other)
{
	if (one->culprit && one->culprit == other->culprit)
		return true;
	if (one->cause != other->cause || one->cause == CAUSE_UNKNOWN)
		return false;
	return one->pid == other->pid ||
	       (one->load.device && one->load.device == other->load.device) ||
	       (one->cause == CAUSE_CPU_QUOTA && *one->label &&
		strcmp(one->label, other->label) == 0) ||
	       (!one->culprit && one->cpu != NO_CPU && one->cpu == other->cpu);
}

static void note_other(struct stall *stall, int32_t pid)
{
	for (size_t i = 0; i < MIN(stall->other_count, STALL_OTHERS); i++)
		if (stall->others[i] == pid)
			return;
	if (stall->other_count < STALL_OTHERS)
		stall->others[stall->other_count] = pid;
	stall->other_count++;
}

static void relate(struct candidate *one, struct candidate *other)
{
	size_t place = stall_find_in_chain(&one->stall, other->task->pid);
	double most = one->promise;

	if (place == SIZE_MAX && one->stall.verdict->blame.culprit == other->task->pid) {
		if (most > 0 && other->stall.verdict->blame.cause == CAUSE_RUNNING)
			other->stall.weight = 0;
		else if (most > 0)
			other->stall.weight = MIN(other->stall.weight, most * DOWNSTREAM_DISCOUNT);
	} else if (place == SIZE_MAX) {
		if (wait_for_the_same(&one->stall.verdict->blame, &other->stall.verdict->blame))
			note_other(&one->stall, other->task->pid);
	} else if (other->is_paced && !one->is_paced && other->promise > 0) {
		one->stall.weight = MIN(one->stall.weight, other->promise * DOWNSTREAM_DISCOUNT);
	} else if (most > 0 && other->promise > 0) {
		while (place--)
			most *= LINK_DISCOUNT;
		other->stall.weight = MIN(other->stall.weight,
					  MAX(most, other->promise * DOWNSTREAM_DISCOUNT / 3));
	}
}

/* Only a fault makes a stall of what is usual, and the middle of a long stretch shows if it has
 * one. */
static int explain(const struct search *search, struct candidate *candidate)
{
	struct stall *stall = &candidate->stall;
	struct interval time = candidate->time;

	if (!candidate->is_wanted && !candidate->is_pressed && !candidate->is_unusual &&
	    !candidate->has_odd_wait && interval_length(time) > 4 * SAMPLED_TIME) {
		uint64_t start = time.start + (interval_length(time) - SAMPLED_TIME) / 2;

		if (stall_explain(stall, search->schedule, candidate->task->pid,
				  (struct interval){ start, start + SAMPLED_TIME }) < 0)
			return -1;
		if (cause_rows[stall->verdict->blame.cause].severity != SEVERITY_FAULT)
			return 0;
		stall_clear(stall);
	}
	return stall_explain(stall, search->schedule, candidate->task->pid, time);
}

static int explain_candidates(struct search *search)
{
	uint64_t effort = 0;
	size_t count = 0;

	if (search->count)
		qsort(search->all, search->count, sizeof(*search->all), by_promise);
	for (; count < MIN(search->count, MOST_CANDIDATES) && effort < MOST_EFFORT; count++) {
		struct candidate *candidate = &search->all[count];

		if (explain(search, candidate) < 0)
			return -1;
		candidate->stall.habit = candidate->habit;
		candidate->promise = candidate->stall.weight = weigh(search, candidate);
		effort += candidate->stall.effort;
	}
	search->count = count;

	for (struct candidate *one = search->all; count && one < search->all + count; one++)
		for (struct candidate *other = search->all; other < search->all + count; other++)
			if (one->task != other->task && coincide(one, other))
				relate(one, other);
	return 0;
}

static bool is_repeat(const struct stalls *stalls, const struct candidate *candidate)
{
	const struct blame *own = &candidate->stall.verdict->blame;

	for (const struct stall *stall = stalls->all; stall < stalls->all + stalls->count; stall++)
		if (stall->pid == candidate->stall.pid &&
		    (candidate->is_wanted || (stall->verdict->blame.cause == own->cause &&
					      stall->verdict->blame.culprit == own->culprit)))
			return true;
	return false;
}

static void take_worst(struct search *search, struct stalls *stalls)
{
	if (search->count)
		qsort(search->all, search->count, sizeof(*search->all), by_weight);
	for (size_t i = 0; i < search->count && stalls->count < MOST_STALLS; i++) {
		struct candidate *candidate = &search->all[i];

		if ((search->question->pids ? candidate->is_wanted : candidate->stall.weight > 0) &&
		    !is_repeat(stalls, candidate)) {
			stalls->all[stalls->count++] = candidate->stall;
			candidate->stall = (struct stall){ 0 };
		}
	}
}

/* The trace may know a task by name, and yet have none of its time. */
static int explain_unseen_victim(struct stalls *stalls, const struct search *search)
{
	const struct stall_question *question = search->question;
	struct count victim;

	if (stalls->count || !question->is_exact || !interval_length(question->focus) ||
	    !counts_highest(question->pids, &victim, 1))
		return 0;
	return stall_explain(&stalls->all[stalls->count++], search->schedule, (int32_t)victim.key,
			     question->focus);
}

int stalls_find(struct stalls *stalls, const struct schedule *schedule,
		const struct stall_question *question)
{
	struct search search = { schedule, .question = question };
	const struct task_log *task = NULL;
	int result = 0;

	while (result == 0 && (task = schedule_next_task(schedule, task)))
		result = add_task(&search, task);
	if (result == 0)
		result = explain_candidates(&search);
	if (result == 0)
		take_worst(&search, stalls);

	for (size_t i = 0; i < search.count; i++)
		stall_clear(&search.all[i].stall);
	free(search.all);
	return result < 0 ? -1 : explain_unseen_victim(stalls, &search);
}

void stalls_clear(struct stalls *stalls)
{
	while (stalls->count)
		stall_clear(&stalls->all[--stalls->count]);
}
