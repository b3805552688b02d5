/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/inquiry.h"

#include "analyze/trigger-question.h"
#include "base/scheduling.h"
#include "base/thread.h"
#include "cli/print.h"
#include "query/slices.h"
#include "query/task-choice.h"
#include "render/outline.h"
#include "render/picture.h"
#include "render/stall-json.h"

#define MOST_WIDENINGS 3

/* Each takes about its own size in memory. */
#define MOST_SLICES_AT_ONCE 4

/* The search of one slice. It depends on no other, so any number of CPUs gives one answer. */
struct inquiry {
	struct reading *reading; /* the caller's for the first slice, and else @twin */
	struct reading twin;
	const struct question *question;
	struct range slice;
	pthread_t thread;
	bool has_thread;

	struct answer answer;
	struct error no_victims;
	struct error error;
};

/* They come with the worst first. */
static int add_stall(struct inquiry *inquiry, const struct schedule *schedule,
		     const struct stall *stall)
{
	const struct question *question = inquiry->question;
	const struct firing *trigger =
		question->trigger ?: &trace_set_header(schedule_set(schedule))->trigger;
	json_auto_t *described = stall_describe(schedule, stall, inquiry->reading->symbolizer);

	if (!described)
		return -1;
	if (question->marks && !inquiry->answer.count &&
	    json_object_set_new(described, "picture",
				picture_describe(schedule, stall, outline_count_parts(described),
						 trigger->time, question->marks)) < 0)
		return -1;

	answer_offer(&inquiry->answer, (struct finding){ described, stall->time, stall->weight });
	return 0;
}

static bool find_victims(struct inquiry *inquiry, const struct schedule *schedule,
			 struct counts *pids)
{
	const struct strlist *victims = &inquiry->reading->query.victims;
	struct count known[MOST_STALLS];
	size_t count;

	if (task_choice_find_pids(schedule_set(schedule), "--task", victims, pids,
				  &inquiry->no_victims) < 0)
		return false;

	count = counts_highest(pids, known, ARRAY_SIZE(known));
	for (size_t i = 0; i < count; i++)
		if (known[i].key && (schedule_task(schedule, (int32_t)known[i].key) ||
				     task_table_find(trace_set_tasks(schedule_set(schedule)),
						     (int32_t)known[i].key, 0)))
			return inquiry->answer.has_victims = true;
	error_usage(&inquiry->no_victims, "--task %s: the trace has no such task",
		    victims->items[0]);
	return false;
}

static int find_stalls(struct inquiry *inquiry, const struct schedule *schedule,
		       struct stalls *stalls)
{
	const struct range slice = inquiry->slice;
	const struct question *asked = inquiry->question;
	bool names_victims = inquiry->reading->query.victims.count;
	CLEANUP(counts_clear) struct counts pids = { 0 };
	struct stall_question question = { { slice.from,
					     MIN(slice.to, schedule_time(schedule).end) },
					   asked->is_reported,
					   names_victims ? &pids : NULL,
					   .is_exact = asked->is_exact };

	inquiry->answer.needs[schedule_find_blindness(schedule, question.focus)] = true;
	if (names_victims && !find_victims(inquiry, schedule, &pids))
		return inquiry->no_victims.usage ? 0 : -1;
	if (asked->trigger && !names_victims)
		return trigger_question_answer(stalls, schedule, asked->trigger);
	return stalls_find(stalls, schedule, &question);
}

/* Whether the worst stall may go on beyond what was read. */
static bool needs_more(const struct inquiry *inquiry, const struct stalls *stalls,
		       struct range window)
{
	struct range held = slices_trim(&inquiry->reading->sources,
					(struct range){ window.boot, 0, UINT64_MAX });
	const struct stall *worst = stalls->all;

	if (!stalls->count)
		return false;
	return (held.from < window.from && worst->time.start <= window.from) ||
	       (held.to > window.to &&
		(worst->time.end >= window.to ||
		 (inquiry->question->is_exact && stall_needs(worst, ADVICE_LATER))));
}

static void *search_slice(void *argument)
{
	struct inquiry *inquiry = argument;
	bool is_done = false;
	int result = 0;

	for (unsigned int step = 0; result == 0 && !is_done; step++) {
		struct range window =
			slices_widen(&inquiry->reading->sources, inquiry->slice, step);
		struct schedule *schedule =
			reading_schedule(inquiry->reading, window, &inquiry->error);
		struct stalls stalls = { 0 };

		if (!schedule)
			return NULL;

		result = find_stalls(inquiry, schedule, &stalls);
		is_done = result < 0 || step == MOST_WIDENINGS ||
			  !needs_more(inquiry, &stalls, window);
		for (size_t i = 0; result == 0 && is_done && i < stalls.count; i++)
			result = add_stall(inquiry, schedule, &stalls.all[i]);
		stalls_clear(&stalls);
		schedule_free(schedule);
	}
	if (result < 0)
		error_no_memory(&inquiry->error);
	return NULL;
}

/* What is open at a later slice's start has been seen to begin, so it needs no lead-in. */
static void start_later_slice(struct inquiry *inquiry, struct reading *reading, bool is_beside)
{
	inquiry->reading = &inquiry->twin;
	if (reading_open_twin(&inquiry->twin, reading,
			      reading->flags & ~(unsigned int)TRACE_SET_LEAD_IN,
			      &inquiry->error) < 0)
		return;

	if (is_beside)
		inquiry->has_thread = thread_start(&inquiry->thread, "flyrec-why", search_slice,
						   inquiry, IGNORE_ERROR) == 0;
	else
		inquiry->twin.meter = reading->meter;
}

/* Adds its results to @all's. */
static void finish_slice(struct inquiry *inquiry, struct inquiry *all)
{
	const struct strlist *warnings = &inquiry->twin.sources.warnings;

	if (inquiry->has_thread)
		pthread_join(inquiry->thread, NULL);
	else if (!error_is_set(&inquiry->error))
		search_slice(inquiry);

	answer_merge(&all->answer, &inquiry->answer);
	for (size_t i = 0; i < warnings->count; i++)
		sources_warn(&all->reading->sources, "%s", warnings->items[i]);

	if (error_is_set(&inquiry->no_victims))
		all->no_victims = inquiry->no_victims;
	if (!error_is_set(&all->error))
		all->error = inquiry->error;
	answer_clear(&inquiry->answer);
	reading_close_twin(&inquiry->twin);
}

/* Returns how many it has taken off *@rest. */
static size_t search_next_slices(struct inquiry *all, struct range *rest, bool are_first)
{
	size_t most = MIN(scheduling_count_cpus(), MOST_SLICES_AT_ONCE), count = 0;
	struct inquiry round[MOST_SLICES_AT_ONCE];
	struct range slice;

	for (; count < most &&
	       question_next_slice(all->question, &all->reading->sources, rest, &slice);
	     count++) {
		round[count] =
			(struct inquiry){ all->reading, .question = all->question, .slice = slice };
		if (count || !are_first)
			start_later_slice(&round[count], all->reading, count > 0);
	}

	for (size_t i = 0; i < count; i++)
		finish_slice(&round[i], all);
	return count;
}

int inquiry_run(struct reading *reading, const struct question *question, struct answer *answer,
		struct error *error)
{
	struct inquiry all = { reading, .question = question };
	struct range rest = question->range;
	bool has_events = false;

	while (!error_is_set(&all.error) && search_next_slices(&all, &rest, !has_events))
		has_events = true;

	*answer = all.answer;
	answer->needs[ADVICE_SWITCHES] |= !has_events;
	if (!error_is_set(&all.error) && (all.answer.has_victims || !error_is_set(&all.no_victims)))
		return 0;
	*error = error_is_set(&all.error) ? all.error : all.no_victims;
	return -1;
}
