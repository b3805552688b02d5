/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/stall-json.h"

#include "analyze/sleep-sites.h"
#include "analyze/task-times.h"
#include "base/jsonx.h"
#include "render/json-values.h"
#include "render/stall-words.h"
#include "render/user-frames.h"

#define STRIP_WIDTH 60

static const char strip_marks[ACTIVITIES] = {
	[ACTIVITY_RUNNING] = '#', [ACTIVITY_RUNNABLE] = '-', [ACTIVITY_THROTTLED] = 't',
	[ACTIVITY_DISK] = 'd',	  [ACTIVITY_MEMORY] = 'm',   [ACTIVITY_ASLEEP] = '.',
	[ACTIVITY_UNKNOWN] = '?',
};

static json_t *describe_task(const struct schedule *schedule, int32_t pid, uint64_t time)
{
	if (!pid)
		return json_null();
	return json_pack("{s:i, s:o}", "pid", pid, "task",
			 jsonx_text(schedule_task_name(schedule, pid, time)));
}

static json_t *describe_tasks(const struct schedule *schedule, const int32_t *pids, size_t count,
			      uint64_t time)
{
	json_t *list = json_array();

	for (size_t i = 0; i < count; i++)
		list = jsonx_append(list, describe_task(schedule, pids[i], time));
	return list;
}

static json_t *describe_stack(const struct schedule *schedule, const struct stack *stack)
{
	json_t *list = json_array();

	for (uint32_t i = 0; stack && i < stack->depth; i++)
		list = jsonx_append(list, json_of_symbol(schedule_set(schedule), stack->frames[i]));
	return list;
}

static struct named_stack name_site(const struct schedule *schedule, struct symbolizer *symbolizer,
				    int32_t pid, uint64_t time)
{
	const struct sleep_site *site = task_find_site_at(schedule_task(schedule, pid), time);

	if (!site)
		return (struct named_stack){ .count = 0 };
	return symbolizer_name(symbolizer, schedule_set(schedule), site->stack, site->time.start);
}

static json_t *describe_site(const struct schedule *schedule, struct symbolizer *symbolizer,
			     int32_t pid, uint64_t time)
{
	struct named_stack stack = name_site(schedule, symbolizer, pid, time);

	return json_of_user_frames(&stack);
}

static json_t *describe_part(const struct schedule *schedule, int32_t victim,
			     const struct stall_part *part, struct symbolizer *symbolizer)
{
	const struct blame *blame = &part->blame;
	struct named_stack stack = name_site(schedule, symbolizer, blame->pid, blame->time);
	const struct user_frame *own = user_frames_find_own(&stack);
	CLEANUP(buffer_clear) struct buffer evidence = { 0 };

	words_of_blame(schedule, blame, &evidence);
	if (own) {
		buffer_add_text(&evidence, ", at ");
		user_frame_describe(own, &evidence);
	}
	/* clang-format off */
	return json_pack("{s:s, s:i, s:o, s:o, s:I, s:o, s:b, s:o, s:o, s:o}",
			 "cause", cause_rows[blame->cause].name,
			 "pid", blame->pid,
			 "task", jsonx_text(schedule_task_name(schedule, blame->pid, blame->time)),
			 "culprit", describe_task(schedule, blame->culprit, blame->time),
			 "duration_ns", (json_int_t)blame->duration,
			 "evidence", evidence.failed ? NULL : jsonx_text(buffer_text(&evidence)),
			 "inferred", blame->is_inferred,
			 "stack", describe_stack(schedule, blame->cause == CAUSE_RUNNING ? NULL : blame->stack),
			 "user_stack", describe_site(schedule, symbolizer, blame->pid, blame->time),
			 "victim_user_stack", describe_site(schedule, symbolizer, victim, blame->time));
	/* clang-format on */
}

static char find_mark(const struct schedule *schedule, const struct task_log *task,
		      struct interval slice)
{
	const struct task_span *span =
		task ? intervals_until(&task->spans, slice.start + interval_length(slice) / 2 + 1) :
		       NULL;

	if (!task)
		return strip_marks[ACTIVITY_UNKNOWN];
	if ((span && span->precedes_birth) || (task->ended_at && task->ended_at <= slice.start))
		return ' ';
	return strip_marks[task_times_find_main(schedule, task, slice)];
}

static json_t *describe_strip(const struct schedule *schedule, const struct stall *stall,
			      int32_t pid)
{
	const struct task_log *task = schedule_task(schedule, pid);
	uint64_t length = interval_length(stall->time);
	char marks[STRIP_WIDTH + 1] = "";

	for (uint64_t i = 0; i < STRIP_WIDTH; i++) {
		uint64_t start = stall->time.start + length / STRIP_WIDTH * i +
				 length % STRIP_WIDTH * i / STRIP_WIDTH;

		marks[i] =
			find_mark(schedule, task,
				  (struct interval){ start, start + MAX(length / STRIP_WIDTH, 1) });
	}
	return json_pack("{s:i, s:o, s:s}", "pid", pid, "task",
			 jsonx_text(schedule_task_name(schedule, pid, stall->verdict->blame.time)),
			 "marks", marks);
}

static json_t *describe_strips(const struct schedule *schedule, const struct stall *stall)
{
	const struct stall_part *verdict = stall->verdict;
	json_t *list = json_array();

	for (size_t i = 0; i < verdict->chain_length; i++)
		if (stall_shows_link(stall, i))
			list = jsonx_append(list,
					    describe_strip(schedule, stall, verdict->chain[i]));
	if (verdict->blame.culprit &&
	    stall_find_in_chain(stall, verdict->blame.culprit) == SIZE_MAX)
		list = jsonx_append(list, describe_strip(schedule, stall, verdict->blame.culprit));
	return list;
}

static json_t *describe_parts(const struct schedule *schedule, const struct stall *stall,
			      struct symbolizer *symbolizer)
{
	json_t *list = json_array();

	for (size_t i = 0; i < stall->part_count; i++)
		list = jsonx_append(
			list, describe_part(schedule, stall->pid, &stall->parts[i], symbolizer));
	return list;
}

json_t *advice_describe(const bool needs[ADVICES])
{
	json_t *list = json_array();

	for (enum advice advice = ADVICE_NONE + 1; advice < ADVICES; advice++)
		if (needs[advice])
			list = jsonx_append(list, json_string(advice_texts[advice]));
	return list;
}

static json_t *describe_advice(const struct stall *stall)
{
	bool needs[ADVICES];

	for (enum advice advice = 0; advice < ADVICES; advice++)
		needs[advice] = stall_needs(stall, advice);
	return advice_describe(needs);
}

static json_t *json_of_median(uint64_t nanoseconds)
{
	return nanoseconds ? json_integer((json_int_t)nanoseconds) : json_null();
}

json_t *stall_describe(const struct schedule *schedule, const struct stall *stall,
		       struct symbolizer *symbolizer)
{
	const struct header *header = trace_set_header(schedule_set(schedule));
	const struct stall_part *verdict = stall->verdict;
	CLEANUP(buffer_clear) struct buffer summary = { 0 };

	words_of_stall(schedule, stall, &summary);
	/* clang-format off */
	return json_pack("{s:o, s:i, s:o, s:o, s:o, s:I, s:b, s:s, s:o, s:b, s:o, s:o, s:o, s:o, s:I, s:o, s:o, s:o}",
			 "summary", summary.failed ? NULL : jsonx_text(buffer_text(&summary)),
			 "pid", stall->pid,
			 "task", jsonx_text(schedule_task_name(schedule, stall->pid, stall->time.start)),
			 "time", json_of_time(header, stall->time.start),
			 "date", json_of_date(&header->wall_clock, stall->time.start),
			 "duration_ns", (json_int_t)interval_length(stall->time),
			 "open", stall->is_open,
			 "cause", cause_rows[verdict->blame.cause].name,
			 "culprit", describe_task(schedule, verdict->blame.culprit, verdict->blame.time),
			 "inferred", verdict->blame.is_inferred,
			 "chain", describe_tasks(schedule, verdict->chain, verdict->chain_length, verdict->blame.time),
			 "parts", describe_parts(schedule, stall, symbolizer),
			 "usual_sleep_ns", json_of_median(stall->habit.sleep),
			 "usual_work_ns", json_of_median(stall->habit.work),
			 "other_count", (json_int_t)stall->other_count,
			 "others", describe_tasks(schedule, stall->others, MIN(stall->other_count, STALL_OTHERS), stall->time.start),
			 "strips", describe_strips(schedule, stall),
			 "advice", describe_advice(stall));
	/* clang-format on */
}
