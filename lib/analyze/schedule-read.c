/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One pass over the events, which keeps the timeline's spans and gives each clue to its module. */
#include "analyze/schedule-private.h"
#include "analyze/sleep-sites.h"
#include "analyze/trigger-event.h"
#include "read/cursor.h"

struct reader {
	struct schedule *schedule;
	struct visibility *visibility;
	const struct sight *sight;
	uint64_t since; /* that the CPUs' state is for */
	uint64_t watched_until;
	uint64_t released; /* of the request that has just ended */
	bool failed;
};

static struct task_state *state_of(struct reader *reader, int32_t pid, uint64_t time)
{
	struct schedule *schedule = reader->schedule;
	struct task_state *task = table_add(&schedule->tasks, &pid, sizeof(pid));

	reader->failed |= !task;
	if (task && !*task->log.name) {
		task->log.pid = pid;
		text_format(task->log.name, SPAN_NAME_SIZE, "%s",
			    task_table_name(trace_set_tasks(schedule->set), pid, time));
		task->log.kind = pid ? task_kind_of(task->log.name) : TASK_OF_THE_KERNEL;
	}
	return task;
}

static void rename_task(struct task_log *log, struct line name)
{
	size_t length = MIN((size_t)name.length, SPAN_NAME_SIZE - 1);

	if (!length || !log->pid ||
	    (memcmp(log->name, name.start, length) == 0 && !log->name[length]))
		return;

	*(char *)mempcpy(log->name, name.start, length) = '\0';
	log->kind = task_kind_of(log->name);
}

static uint64_t seen_since(const struct reader *reader)
{
	return MAX(reader->sight->since, trace_set_times(reader->schedule->set)->first);
}

/* A busy task is mostly woken as it was the last time. */
static uint32_t keep_wake(struct reader *reader, struct task_state *task)
{
	struct schedule *schedule = reader->schedule;

	if (!wakes_are_equal(&task->wake, &schedule->wakes[task->kept_wake])) {
		reader->failed |= !ARRAY_APPEND(schedule->wakes, schedule->wake_count, task->wake);
		task->kept_wake = schedule->wake_count - 1;
	}
	return task->kept_wake;
}

static void add_span(struct reader *reader, struct task_state *task, struct task_span *span)
{
	if (span_is_sleep(span) && !span->is_open && task->woken_at == span->time.end)
		span->wake = keep_wake(reader, task);
	reader->failed |= !intervals_add(&task->log.spans, span, sizeof(*span));
}

/*
 * A task that runs without a wakeup was runnable all along; or its wakeup is on a CPU whose events
 * end earlier. Only a real-time task that had the CPU for all that time makes the first likely.
 */
static bool was_kept_off(const struct schedule *schedule, const struct task_span *wait)
{
	const struct turn *turn =
		wait->cpu < schedule->cpu_count ?
			intervals_until(&schedule->cpus[wait->cpu].turns, wait->time.end) :
			NULL;

	return turn && turn->pid && turn->priority < FIRST_NORMAL_PRIORITY &&
	       turn->time.start <= wait->time.start;
}

/* Where all tasks are traced, a task's first event shows what it has been doing until then. */
static void add_unseen_start(struct reader *reader, struct task_state *task,
			     const struct span *first)
{
	const struct task_span *last = intervals_last(&task->log.spans);
	struct task_span span = { { MAX(seen_since(reader), last ? last->time.end : 0),
				    first->start },
				  first->cpu,
				  first->priority,
				  first->state == SPAN_WOKEN ? SPAN_SLEEPING : SPAN_PREEMPTED,
				  .began_unseen = true,
				  .precedes_birth = task->is_new };

	if (span.time.start >= span.time.end || !reader->sight->has_all_tasks ||
	    !reader->sight->has_all_cpus || !reader->sight->has_wakeups ||
	    (span.time.start > seen_since(reader) && !task->is_new))
		return;
	if (first->state == SPAN_WOKEN ||
	    (first->state == SPAN_RUNNING && was_kept_off(reader->schedule, &span)))
		add_span(reader, task, &span);
}

static void take_task_span(struct reader *reader, struct task_state *task, const struct span *span)
{
	struct schedule *schedule = reader->schedule;
	const struct task_span *last = intervals_last(&task->log.spans);
	uint64_t ran_since = last && last->time.end == span->start ? last->time.start : UINT64_MAX;
	struct task_span kept = { { span->start, span->end },
				  span->cpu < schedule->cpu_count ? span->cpu : NO_CPU,
				  span->priority,
				  span->state,
				  span->is_open,
				  span->is_stopped,
				  .has_timeout = task->timer_started_at >= ran_since,
				  .last_woken =
					  task->woke_other_at >= ran_since ? task->last_woken : 0 };

	if (span->stack_depth) {
		kept.stack = stacks_add(&schedule->stacks, schedule->set, span->stack,
					span->stack_depth);
		reader->failed |= !kept.stack;
	}
	rename_task(&task->log, line_of(span->name));
	if (task->log.kind == TASK_OF_FLYREC && reader->sight->hides_recorder)
		return;

	add_unseen_start(reader, task, span);
	add_span(reader, task, &kept);
	task->is_new = false;
	if (span->start > task->log.ended_at)
		task->log.ended_at = 0;
}

static void take_span(void *context, const struct span *span)
{
	struct reader *reader = context;
	struct task_state *task = state_of(reader, span->pid, span->start);

	if (task && span->state == SPAN_REQUEST)
		reader->failed |= !disks_add_request(&reader->schedule->disks, span, task->log.kind,
						     &reader->released);
	else if (task)
		take_task_span(reader, task, span);
}

static void end_turn(struct reader *reader, struct cpu_log *cpu, uint64_t time, bool is_certain)
{
	/* Of an untraced task's turn, only the start is known. */
	cpu->current.time.end = is_certain ? time : MIN(time, cpu->current.time.start + 1);
	if (is_certain || cpu->has_switched)
		reader->failed |= !intervals_add(&cpu->turns, &cpu->current, sizeof(cpu->current));
}

/* Nobody asks who had a CPU in a hole, so the turns can end as late as the hole does. */
static void start_turns_anew(struct reader *reader, uint64_t time)
{
	struct schedule *schedule = reader->schedule;

	for (struct cpu_log *cpu = schedule->cpus; cpu < schedule->cpus + schedule->cpu_count;
	     cpu++) {
		end_turn(reader, cpu, time, cpu->has_events && !schedule->is_limited);
		*cpu = (struct cpu_log){ cpu->turns, .current = { .time.start = time,
								  .priority = DEFAULT_PRIORITY } };
	}
}

static void take_switch(struct reader *reader, const struct trace_event *event,
			const struct known_event *known)
{
	struct cpu_log *cpu = &reader->schedule->cpus[event->cpu];
	bool is_throttled = cpu->current.is_real_time_throttled ||
			    (known->pid && known->departure == LEAVES_RUNNABLE &&
			     known->priority < FIRST_NORMAL_PRIORITY);
	struct task_state *task =
		known->departure == LEAVES_DEAD ? state_of(reader, known->pid, event->time) : NULL;
	struct task_state *next = state_of(reader, known->next_pid, event->time);

	if (next)
		rename_task(&next->log, known->next_name);
	if (task)
		task->log.ended_at = event->time;
	if (!cpu->has_switched)
		cpu->current.pid = known->pid;
	cpu->current.priority = MIN(cpu->current.priority, known->priority);
	end_turn(reader, cpu, event->time,
		 cpu->current.pid == known->pid &&
			 (reader->sight->has_all_tasks ||
			  visibility_has_task(reader->visibility, known->pid)));

	cpu->has_switched = true;
	cpu->current =
		(struct turn){ { event->time, event->time },
			       known->next_pid,
			       known->next_priority,
			       is_throttled && known->next_priority >= FIRST_NORMAL_PRIORITY };
	reader->failed |= !interrupts_switch(reader->schedule->interrupts, event, known->next_pid);
}

static void take_wakeup(struct reader *reader, const struct trace_event *event,
			const struct known_event *known)
{
	struct task_state *task = state_of(reader, known->pid, event->time), *waker;

	/* Where sched_waking came first, the wakeup proper may run anywhere. */
	if (!task || (known->kind == KNOWN_WAKEUP && reader->sight->has_wakings))
		return;

	task->wake = interrupts_find_wake(reader->schedule->interrupts, event);
	task->woken_at = event->time;
	task->is_new = known->kind == KNOWN_WAKEUP_NEW && reader->sight->has_switches;
	if (task->wake.source == WAKE_TASK &&
	    (waker = state_of(reader, task->wake.waker, event->time))) {
		waker->woke_other_at = event->time;
		waker->last_woken = known->pid;
	}
}

/* Only an interrupt, or a thread that stands in for one, completes requests for others. */
static void take_completion(struct reader *reader, const struct trace_event *event,
			    const struct known_event *known)
{
	const struct task_state *task = state_of(reader, event->pid, event->time);

	if (task && (task->log.kind != TASK_OF_A_PROGRAM || event_interrupt_flags(event)))
		interrupts_note_completion(reader->schedule->interrupts, event,
					   known->request.device, reader->released);
}

static bool take_reclaim(const struct reader *reader, struct task_state *task, uint64_t time,
			 bool begins)
{
	struct interval reclaim = { task->reclaims_since, time };

	if (task->reclaims_since < reader->sight->since)
		task->reclaim_depth = 0;
	if (!begins && !task->reclaim_depth)
		return true;
	if (!task->reclaim_depth)
		task->reclaims_since = time;

	task->reclaim_depth = begins ? task->reclaim_depth + 1 : task->reclaim_depth - 1;
	return task->reclaim_depth || intervals_add(&task->log.reclaims, &reclaim, sizeof(reclaim));
}

static bool take_clue(struct reader *reader, const struct trace_event *event,
		      const struct clue *clue)
{
	struct schedule *schedule = reader->schedule;
	const struct migration migration = { { event->time, event->time },
					     (uint32_t)clue->numbers[1],
					     (uint32_t)clue->numbers[2] };
	bool is_own = !event_interrupt_flags(event);
	int32_t pid = clue->kind == CLUE_MIGRATION ? (int32_t)clue->numbers[0] :
		      is_own			   ? event->pid :
						     0;
	struct task_state *task = state_of(reader, pid, event->time);

	if (!task)
		return false;

	switch (clue->kind) {
	case CLUE_HRTIMER_START:
		task->timer_started_at = event->time;
		return true;
	case CLUE_MIGRATION:
		return MAX(migration.from_cpu, migration.to_cpu) >= schedule->cpu_count ||
		       intervals_add(&task->log.migrations, &migration, sizeof(migration));
	case CLUE_RECLAIM_BEGINS:
	case CLUE_RECLAIM_ENDS:
		return take_reclaim(reader, task, event->time, clue->kind == CLUE_RECLAIM_BEGINS);
	case CLUE_SIGNAL:
	case CLUE_FREEZE:
	case CLUE_THAW:
		return holds_add(&schedule->holds, event->time,
				 task->log.kind == TASK_WORKER ? 0 : pid, clue);
	default:
		return disks_add_clue(&schedule->disks, event, clue, task->log.kind);
	}
}

static void take_user_stack(struct reader *reader, const struct trace_event *event)
{
	struct schedule *schedule = reader->schedule;
	struct task_state *task;
	struct user_stack stack;

	if (trace_set_user_stack(schedule->set, event, &stack) && stack.depth &&
	    (task = state_of(reader, event->pid, event->time)))
		reader->failed |=
			!task_add_site(&task->log, &schedule->user_stacks, &stack, event->time);
}

static void follow_sight(struct reader *reader)
{
	struct schedule *schedule = reader->schedule;
	const struct sight *sight = reader->sight;

	if (sight->since != reader->since) {
		const struct interval blind = { reader->watched_until, sight->blind_until };

		reader->failed |= blind.start && interval_length(blind) &&
				  !intervals_add(&schedule->blind_times, &blind, sizeof(blind));
		reader->since = sight->since;
		start_turns_anew(reader, seen_since(reader));
		interrupts_forget(schedule->interrupts);
	}
	schedule->ever.has_switches |= sight->has_switches;
	schedule->ever.has_wakeups |= sight->has_wakeups;
	schedule->ever.has_requests |= sight->has_requests;
	schedule->is_limited |=
		sight->has_switches && !(sight->has_all_cpus && sight->has_all_tasks);
}

/* The timeline hands a sleep over at its wakeup, so what caused that must be known first. */
static void take_event(struct reader *reader, struct timeline *timeline, const struct item *item)
{
	struct schedule *schedule = reader->schedule;
	const struct trace_event *event = &item->event;
	struct cpu_log *cpu = &schedule->cpus[event->cpu];
	struct known_event known;
	struct clue clue;

	clues_read(&schedule->clues, event, &clue);
	/* A cut's context has set the sight before the first event. */
	if (!sight_holds_for(reader->sight, item) || reader->sight->since != reader->since) {
		timeline_pass_to(timeline, item);
		follow_sight(reader);
	}
	visibility_read(reader->visibility, item, &known);
	reader->failed |= !interrupts_add(schedule->interrupts, event, &clue) ||
			  (clue.kind >= CLUE_HRTIMER_START && !take_clue(reader, event, &clue));
	if (known_is_wakeup(known.kind))
		take_wakeup(reader, event, &known);

	reader->released = 0;
	reader->failed |= timeline_add_known(timeline, item, &known) < 0;
	if (known.kind == KNOWN_COMPLETE)
		take_completion(reader, event, &known);
	if (!reader->sight->has_switches)
		return;

	cpu->has_events = true;
	if (!reader->watched_until)
		schedule->first_seen = event->time;
	reader->watched_until = event->time;
	if (known.kind == KNOWN_SWITCH)
		take_switch(reader, event, &known);
	else if (!cpu->has_switched)
		cpu->current.pid = event->pid;
}

static void finish(struct reader *reader, struct timeline *timeline)
{
	struct schedule *schedule = reader->schedule;
	uint64_t end = trace_set_times(schedule->set)->last;

	timeline_finish(timeline);
	start_turns_anew(reader, end);
	interrupts_finish(schedule->interrupts, !schedule->is_limited);
	for (struct task_state *task = table_first(&schedule->tasks); task;
	     task = table_next(task)) {
		task->reclaim_depth =
			task->reclaim_depth && clues_have(&schedule->clues, CLUE_RECLAIM_ENDS);
		reader->failed |= !take_reclaim(reader, task, end, false);
	}
}

static int read_items(struct reader *reader, struct cursor *cursor, struct timeline *timeline,
		      struct error *error)
{
	struct trigger_search *trigger = trigger_search_new(reader->schedule->set);
	const struct item *item;
	int found = 0;

	while (!reader->failed && (found = cursor_next(cursor, &item, error)) > 0) {
		if (item->kind == ITEM_EVENT || item->kind == ITEM_LEAD_IN)
			take_event(reader, timeline, item);
		else
			reader->failed |= timeline_add(timeline, item) < 0;
		if (!item_is_hole(item))
			take_user_stack(reader, &item->event);
		if (item->kind == ITEM_EVENT)
			trigger_search_offer(trigger, &item->event);
	}

	finish(reader, timeline);
	if (trigger_search_result(trigger))
		reader->schedule->trigger_pid = trigger_search_result(trigger)->pid;
	trigger_search_free(trigger);
	return found >= 0 && reader->failed ? error_no_memory(error) : found;
}

static int read_set(struct schedule *schedule, const struct meter *meter, struct error *error)
{
	struct reader reader = { schedule,
				 .visibility = visibility_new(schedule->set, meter, error),
				 .since = UINT64_MAX };
	struct timeline *timeline =
		reader.visibility ?
			timeline_new(schedule->set, reader.visibility, take_span, &reader, error) :
			NULL;
	struct read_options options = read_options_of(schedule->set);
	struct cursor *cursor;
	int result = -1;

	options.with_lead_in = true;
	cursor = timeline ? cursor_new(schedule->set, options, meter, error) : NULL;
	if (cursor) {
		reader.sight = visibility_sight(reader.visibility);
		result = read_items(&reader, cursor, timeline, error);
	}

	cursor_free(cursor);
	timeline_free(timeline);
	visibility_free(reader.visibility);
	return result;
}

struct schedule *schedule_read(const struct trace_set *set, const struct meter *meter,
			       struct error *error)
{
	struct schedule *schedule = alloc_zeroed(sizeof(*schedule), error);

	if (!schedule)
		return NULL;

	schedule->set = set;
	schedule->tasks.value_size = sizeof(struct task_state);
	schedule->cpus = calloc(trace_set_header(set)->cpu_count, sizeof(*schedule->cpus));
	schedule->cpu_count = schedule->cpus ? trace_set_header(set)->cpu_count : 0;
	schedule->interrupts = interrupts_new(set, &schedule->clues);
	clues_find(&schedule->clues, set);
	disks_init(&schedule->disks, set);
	schedule->wakes = calloc(1, sizeof(*schedule->wakes));
	schedule->wake_count = 1;

	if (!schedule->cpus || !schedule->interrupts || !schedule->wakes)
		error_no_memory(error);
	else if (read_set(schedule, meter, error) == 0)
		return schedule;
	schedule_free(schedule);
	return NULL;
}
