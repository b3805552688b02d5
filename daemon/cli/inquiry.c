/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/inquiry.h"

#include "analyze/trigger-question.h"
#include "cli/print.h"
#include "query/slices.h"
#include "query/task-choice.h"
#include "render/outline.h"
#include "render/picture.h"
#include "render/stall-json.h"

#define MOST_WIDENINGS 3

struct inquiry {
	struct reading *reading;
	const struct question *question;
	struct answer *answer;
	bool has_victims; /* some slice had them */
	struct error no_victims;
};

bool question_has_trigger(const struct source_file *file, const struct range *range)
{
	uint64_t time = file->has_events ? file->trace.header.trigger.time : 0;

	return time &&
	       (!range || (file->boot == range->boot && time >= range->from && time <= range->to));
}

const struct source_file *question_find_trigger(const struct sources *sources,
						const struct range *range)
{
	const struct source_file *latest = NULL;

	for (size_t i = 0; i < sources->count; i++) {
		const struct source_file *file = sources->files[i];

		if (question_has_trigger(file, range) &&
		    (!latest ||
		     (file->boot == latest->boot ?
			      file->trace.header.trigger.time >= latest->trace.header.trigger.time :
			      sources_boot_is_later(sources, file, latest))))
			latest = file;
	}
	return latest;
}

struct question question_of_trigger(const struct source_file *file)
{
	struct interval focus = trigger_question_focus(&file->trace.header.trigger);

	return (struct question){ { file->boot, focus.start, focus.end },
				  &file->trace.header.trigger,
				  .is_reported = true };
}

/* One stall cannot be split. */
static bool next_slice(const struct question *question, const struct sources *sources,
		       struct range *rest, struct range *slice)
{
	if (!question->is_exact && !question->trigger)
		return slices_next(sources, rest, slice);
	if (rest->from > rest->to)
		return false;

	*slice = *rest;
	*rest = (struct range){ .from = 1 };
	return true;
}

struct range question_first_range(const struct question *question, const struct sources *sources)
{
	struct range rest = question->range, slice;

	return next_slice(question, sources, &rest, &slice) ? slices_widen(sources, slice, 0) :
							      question->range;
}

/* Neighbouring slices can both have a stall. */
static bool is_known(const struct answer *answer, const struct stall *stall)
{
	for (const struct finding *known = answer->findings;
	     known < answer->findings + answer->count; known++)
		if (field_number(known->stall, "pid") == (uint64_t)stall->pid &&
		    interval_overlap(known->time, stall->time))
			return true;
	return false;
}

static int keep_if_worst(const struct inquiry *inquiry, const struct schedule *schedule,
			 const struct stall *stall)
{
	const struct firing *trigger =
		inquiry->question->trigger ?: &trace_set_header(schedule_set(schedule))->trigger;
	struct answer *answer = inquiry->answer;
	struct finding *all = answer->findings, added = { NULL, stall->time, stall->weight };
	size_t place = answer->count;

	while (place && all[place - 1].weight < stall->weight)
		place--;
	if (place == MOST_STALLS || is_known(answer, stall))
		return 0;
	if (!(added.stall = stall_describe(schedule, stall, inquiry->reading->symbolizer)))
		return -1;

	if (answer->count == MOST_STALLS)
		json_decref(all[--answer->count].stall);
	memmove(all + place + 1, all + place, (answer->count++ - place) * sizeof(*all));
	all[place] = added;
	if (place || !inquiry->question->marks)
		return 0;
	return json_object_set_new(added.stall, "picture",
				   picture_describe(schedule, stall,
						    outline_count_parts(added.stall), trigger->time,
						    inquiry->question->marks));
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
			return inquiry->has_victims = true;
	error_usage(&inquiry->no_victims, "--task %s: the trace has no such task",
		    victims->items[0]);
	return false;
}

static int find_stalls(struct inquiry *inquiry, const struct schedule *schedule, struct range slice,
		       struct stalls *stalls)
{
	const struct question *asked = inquiry->question;
	bool names_victims = inquiry->reading->query.victims.count;
	CLEANUP(counts_clear) struct counts pids = { 0 };
	struct stall_question question = { { slice.from,
					     MIN(slice.to, schedule_time(schedule).end) },
					   asked->is_reported,
					   names_victims ? &pids : NULL,
					   .is_exact = asked->is_exact };

	inquiry->answer->needs[schedule_find_blindness(schedule, question.focus)] = true;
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

static int search_slice(struct inquiry *inquiry, struct range slice, struct error *error)
{
	bool is_done = false;
	int result = 0;

	for (unsigned int step = 0; result == 0 && !is_done; step++) {
		struct range window = slices_widen(&inquiry->reading->sources, slice, step);
		struct schedule *schedule = reading_schedule(inquiry->reading, window, error);
		struct stalls stalls = { 0 };

		if (!schedule)
			return -1;

		result = find_stalls(inquiry, schedule, slice, &stalls);
		is_done = result < 0 || step == MOST_WIDENINGS ||
			  !needs_more(inquiry, &stalls, window);
		for (size_t i = 0; result == 0 && is_done && i < stalls.count; i++)
			result = keep_if_worst(inquiry, schedule, &stalls.all[i]);
		stalls_clear(&stalls);
		schedule_free(schedule);
	}
	return result < 0 ? error_no_memory(error) : 0;
}

int inquiry_run(struct reading *reading, const struct question *question, struct answer *answer,
		struct error *error)
{
	struct inquiry inquiry = { reading, question, .answer = answer };
	struct range rest = question->range, slice;
	bool has_events = false;

	for (; next_slice(question, &reading->sources, &rest, &slice); has_events = true)
		if (search_slice(&inquiry, slice, error) < 0)
			return -1;

	answer->needs[ADVICE_SWITCHES] |= !has_events;
	if (inquiry.has_victims || !error_is_set(&inquiry.no_victims))
		return 0;
	*error = inquiry.no_victims;
	return -1;
}

json_t *answer_list_stalls(const struct answer *answer)
{
	json_t *stalls = json_array();

	for (size_t i = 0; i < answer->count; i++)
		stalls = jsonx_append(stalls, json_incref(answer->findings[i].stall));
	return stalls;
}

void answer_clear(struct answer *answer)
{
	while (answer->count)
		json_decref(answer->findings[--answer->count].stall);
}
