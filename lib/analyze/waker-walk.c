/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/waker-walk.h"

#include "analyze/cpu-blame.h"
#include "analyze/sleeps.h"

/* A convoy on one lock is as long as the threads are many. */
#define MOST_LINKS 2048

/* One job can wake the worker of the next. */
#define MOST_WORKERS 4
#define MOST_SEARCHED_SPANS 4096

/* A timer that is late by less than both is on time. */
#define TOLERATED_DELAY (MILLISECOND / 10)
#define TOLERATED_DELAY_RATIO 10

/* A task, and the time of it that is still to be accounted for. */
struct visit {
	struct chain_link link;
	struct visit *below; /* on the stack of work */
	struct interval left;
	bool is_inferred;
	const struct stack *waiters_stack; /* or NULL */
};

struct walker {
	const struct schedule *schedule;
	waker_walk_fn *take;
	void *context;
	struct blame_sink sink;
	struct visit *top;
	const struct visit *current;
	int16_t victim_priority;
	bool failed;
};

/* A sleep, as far as it is not yet accounted for. */
struct sleep {
	const struct task_span *span;
	struct blame own;
	struct interval range;
	struct wake wake;
	uint64_t woken_at;
	bool is_indirect; /* @wake is that of a worker which then ended the sleep */
};

static const struct visit *waiter_of(const struct visit *visit)
{
	return (const struct visit *)visit->link.waiter;
}

static bool serves_others(const struct task_log *task)
{
	return task->kind != TASK_OF_A_PROGRAM && task->kind != TASK_OF_FLYREC;
}

/* What a journal or a worker waits for a disk, it waits for on behalf of a program. */
static const struct visit *find_client(const struct visit *visit, const struct stack **stack)
{
	for (; waiter_of(visit) && serves_others(visit->link.task); visit = waiter_of(visit))
		*stack = visit->waiters_stack;
	return visit;
}

static void take_blame(void *context, const struct blame *given)
{
	struct walker *walk = context;
	const struct visit *end = walk->current;
	struct blame blame = *given;

	if (blame.cause == CAUSE_DISK)
		end = find_client(end, &blame.stack);
	blame.pid = end->link.task->pid;
	blame.is_inferred = (blame.is_inferred || end->is_inferred) && blame.cause != CAUSE_UNKNOWN;
	walk->take(walk->context, &blame, &end->link);
}

static void push(struct walker *walk, struct visit visit)
{
	struct visit *added = malloc(sizeof(*added));

	walk->failed |= !added;
	if (added) {
		*added = visit;
		added->below = walk->top;
		walk->top = added;
	}
}

static bool can_follow(const struct walker *walk, const struct task_log *task)
{
	const struct chain_link *link = &walk->current->link;

	if (!task || link->depth + 1 >= MOST_LINKS)
		return false;
	while (link && link->task != task)
		link = link->waiter;
	return !link;
}

static void follow(struct walker *walk, const struct sleep *sleep, const struct task_log *task,
		   struct interval range, bool is_inferred)
{
	const struct visit *waiter = walk->current;

	if (interval_length(range))
		push(walk, (struct visit){ { task, &waiter->link, waiter->link.depth + 1 },
					   NULL,
					   range,
					   is_inferred || waiter->is_inferred,
					   sleep->span->stack });
}

static void give(struct walker *walk, struct blame blame, struct interval range)
{
	blame.duration = interval_length(range);
	blame.time = range.start;
	blame_give(&walk->sink, blame);
}

static void give_unknown(struct walker *walk, const struct sleep *sleep, const char *label,
			 enum advice advice)
{
	struct blame blame = blame_unknown(walk->current->link.task, sleep->range, label, advice);

	blame.stack = sleep->span->stack;
	blame.cpu = label == sleep->wake.label ? sleep->wake.cpu : NO_CPU;
	blame_give(&walk->sink, blame);
}

/* Takes the part of *@range that lies before @time out of it. */
static struct interval take_until(struct interval *range, uint64_t time)
{
	struct interval taken = interval_clip((struct interval){ 0, time }, *range);

	range->start = taken.end;
	return taken;
}

static bool waits_for_disk(const struct sleep *sleep)
{
	return sleep->own.cause == CAUSE_DISK || sleep->own.cause == CAUSE_PAGE_FAULT;
}

static struct disk_load find_load(const struct walker *walk, const struct sleep *sleep)
{
	const struct stack *stack;

	return disks_find_load(schedule_disks(walk->schedule), sleep->wake.device,
			       sleep->span->time,
			       find_client(walk->current, &stack)->link.task->pid);
}

static void blame_disk(struct walker *walk, struct sleep *sleep)
{
	const struct task_log *task = walk->current->link.task;
	struct blame limit = blame_of(CAUSE_IO_LIMIT, task, sleep->range);
	struct blame disk = sleep->own;

	limit.stack = sleep->span->stack;
	limit.culprit = serves_others(task) ? 0 : task->pid;
	limit.label = task_table_cgroup(trace_set_tasks(schedule_set(walk->schedule)), task->pid,
					sleep->range.start);
	give(walk, limit,
	     take_until(&sleep->range, sleep->wake.source == WAKE_DISK ? sleep->wake.due : 0));

	disk.load = find_load(walk, sleep);
	if (disk.cause != CAUSE_PAGE_FAULT) {
		disk.cause = CAUSE_DISK;
		disk.culprit = disk.load.owner;
	}
	if (!schedule_has_requests(walk->schedule) ||
	    (!disk.load.owner && !schedule_has_clue(walk->schedule, CLUE_BIO)))
		disk.advice = ADVICE_REQUESTS;
	else if (!disk.stack && sleep->span->state == SPAN_BLOCKED)
		disk.advice = ADVICE_STACKS;
	give(walk, disk, sleep->range);
}

static void blame_timer(struct walker *walk, struct sleep *sleep)
{
	const struct task_log *task = walk->current->link.task;
	uint64_t due =
		sleep->wake.due ? MAX(sleep->wake.due, sleep->span->time.start) : sleep->woken_at;
	uint64_t delay = subtract_or_zero(sleep->woken_at, due);
	bool is_late = delay > TOLERATED_DELAY &&
		       delay > interval_length(sleep->span->time) / TOLERATED_DELAY_RATIO;
	struct blame asleep = blame_of(CAUSE_SLEEP, task, sleep->range);

	/* The kernel's throttlings end by timers too. */
	if (sleep->span->state == SPAN_BLOCKED &&
	    !(sleep->span->stack && *sleep->span->stack->function)) {
		give_unknown(walk, sleep, "blocked until a timer of the kernel", ADVICE_STACKS);
		return;
	}

	asleep.stack = sleep->span->stack;
	give(walk, asleep, take_until(&sleep->range, is_late ? due : UINT64_MAX));
	cpu_blame_late_timer(walk->schedule, task, sleep->wake.cpu, sleep->range, &walk->sink);
}

static void blame_unended(struct walker *walk, struct sleep *sleep)
{
	const struct task_log *task = walk->current->link.task;
	const struct task_span *span = sleep->span;
	struct interval after = { span->time.end, span->time.end + 1 };
	struct blame asleep = blame_of(CAUSE_SLEEP, task, sleep->range);
	const struct task_log *waker;

	if (!schedule_has_wakeups(walk->schedule) || !span->is_open) {
		give_unknown(walk, sleep, "asleep, and the trace lacks its waker",
			     span->is_open || !schedule_has_wakeups(walk->schedule) ?
				     ADVICE_WAKINGS :
				     ADVICE_NONE);
	} else if (sleep_is_likely_timed(walk->schedule, task, span)) {
		asleep.is_inferred = true;
		asleep.advice = schedule_advise(walk->schedule, after);
		blame_give(&walk->sink, asleep);
	} else if (span->state == SPAN_SLEEPING &&
		   can_follow(walk, waker = sleep_guess_waker(walk->schedule, task, span))) {
		follow(walk, sleep, waker, sleep->range, true);
	} else if (span->state == SPAN_BLOCKED) {
		give_unknown(walk, sleep, "still blocked",
			     span->stack ? schedule_advise(walk->schedule, after) : ADVICE_STACKS);
	} else {
		give_unknown(walk, sleep, "still asleep", schedule_advise(walk->schedule, after));
	}
}

static void blame_source(struct walker *walk, struct sleep *sleep)
{
	const struct task_log *task = walk->current->link.task;
	enum wake_source source = sleep->wake.source;

	if (!interval_length(sleep->range))
		return;

	if (sleep->own.cause == CAUSE_KERNEL_LOCK)
		give(walk, sleep->own, sleep->range);
	else if (waits_for_disk(sleep) || source == WAKE_DISK)
		blame_disk(walk, sleep);
	else if (source == WAKE_NETWORK)
		blame_give(&walk->sink, blame_of(CAUSE_NETWORK, task, sleep->range));
	else if (source == WAKE_TIMER && !sleep->is_indirect)
		blame_timer(walk, sleep);
	else if (source == WAKE_UNSEEN && !sleep->is_indirect)
		blame_unended(walk, sleep);
	else if (source == WAKE_TASK && !schedule_task(walk->schedule, sleep->wake.waker))
		give_unknown(walk, sleep, "waiting for a task that the trace does not follow",
			     schedule_advise(walk->schedule, sleep->range));
	else if (source == WAKE_TASK || source == WAKE_UNSEEN)
		give_unknown(walk, sleep, "waiting for a task that cannot be followed",
			     ADVICE_NONE);
	else if (sleep->wake.label)
		give_unknown(walk, sleep, sleep->wake.label,
			     sleep->span->state == SPAN_BLOCKED && !sleep->span->stack ?
				     ADVICE_STACKS :
				     ADVICE_NONE);
	else
		give_unknown(walk, sleep, "asleep until some interrupt",
			     schedule_has_clue(walk->schedule, CLUE_HRTIMER_ENTRY) &&
					     schedule_has_clue(walk->schedule, CLUE_HANDLER_ENTRY) ?
				     ADVICE_NONE :
				     ADVICE_INTERRUPTS);
}

/* A timer or a completion that is handled in a thread is late while that thread waits for a CPU. */
static void follow_delayed_thread(struct walker *walk, struct sleep *sleep)
{
	const struct task_log *thread = schedule_task(walk->schedule, sleep->wake.thread);
	const struct task_span *run, *wait;
	struct sleep before = *sleep;

	if (!thread || (thread->kind != TASK_FOR_INTERRUPTS && thread->kind != TASK_WORKER) ||
	    !can_follow(walk, thread))
		return;

	run = intervals_until(&thread->spans, sleep->woken_at);
	wait = span_before(thread, run);
	if (!wait || !span_is_runnable(wait) ||
	    sleep->woken_at - run->time.start > interval_length(wait->time))
		return;

	before.range = take_until(&sleep->range, MAX(wait->time.start, sleep->wake.due));
	blame_source(walk, &before);
	follow(walk, sleep, thread, take_until(&sleep->range, wait->time.end), false);
}

static const struct task_span *find_last_rest(const struct task_log *worker, uint64_t time)
{
	const struct task_span *span = intervals_until(&worker->spans, time);

	for (size_t i = 0; span && i < MOST_SEARCHED_SPANS; i++, span = span_before(worker, span))
		if (span->state == SPAN_SLEEPING)
			return span;
	return NULL;
}

/* What a worker did before it was woken for this job has nothing to do with the sleeper. */
static bool pass_through_worker(struct walker *walk, struct sleep *sleep)
{
	const struct task_log *worker = schedule_task(walk->schedule, sleep->wake.waker);
	bool is_packet = sleep->wake.is_packet || (worker && strstr(worker->name, "napi/"));
	const struct task_span *rest;
	struct interval before;

	if (sleep->wake.source != WAKE_TASK || sleep->own.cause == CAUSE_KERNEL_LOCK || !worker ||
	    !can_follow(walk, worker) ||
	    (worker->kind != TASK_WORKER && worker->kind != TASK_FOR_INTERRUPTS) ||
	    !(rest = find_last_rest(worker, sleep->woken_at)))
		return false;

	before = take_until(&sleep->range, rest->time.end);
	follow(walk, sleep, worker, sleep->range, false);
	sleep->range = before;
	sleep->wake = *schedule_wake(walk->schedule, rest);

	/* A device's handler can run in a thread, which then seems to send the packet. */
	if (is_packet && sleep->wake.source == WAKE_INTERRUPT)
		sleep->wake.source = WAKE_NETWORK;
	sleep->wake.is_packet |= is_packet;
	sleep->woken_at = rest->time.end;
	sleep->is_indirect = true;
	return true;
}

/* One who waits for a page or for room in a queue can be woken by another who waited too. */
static bool should_follow(const struct walker *walk, const struct sleep *sleep,
			  const struct task_log *waker)
{
	if (sleep->wake.source != WAKE_TASK || !can_follow(walk, waker))
		return false;
	if (!waits_for_disk(sleep))
		return true;
	return sleep->span->stack->is_journal ?
		       waker->kind == TASK_JOURNAL || !find_load(walk, sleep).requests :
		       !sleep->is_indirect && !find_load(walk, sleep).requests &&
			       schedule_has_requests(walk->schedule);
}

static void blame_sleep(struct walker *walk, const struct task_span *span, struct interval range)
{
	struct sleep sleep = {
		span,		sleep_blame(walk->schedule, walk->current->link.task, span, range),
		range,		*schedule_wake(walk->schedule, span),
		span->time.end, false
	};
	const struct task_log *waker;

	if (sleep_cause_is_final(sleep.own.cause)) {
		blame_give(&walk->sink, sleep.own);
		return;
	}

	for (size_t i = 0;
	     i < MOST_WORKERS && interval_length(sleep.range) && pass_through_worker(walk, &sleep);)
		i++;
	if (sleep.wake.source != WAKE_UNSEEN && sleep.wake.source != WAKE_TASK)
		follow_delayed_thread(walk, &sleep);

	waker = schedule_task(walk->schedule, sleep.wake.waker);
	if (should_follow(walk, &sleep, waker))
		follow(walk, &sleep, waker, sleep.range, sleep.is_indirect);
	else
		blame_source(walk, &sleep);
}

static void blame_gap(struct walker *walk, struct interval gap)
{
	const struct task_log *task = walk->current->link.task;
	bool has_ended = task->ended_at && gap.start >= task->ended_at;

	blame_give(&walk->sink,
		   blame_unknown(task, gap,
				 has_ended ? "no longer there" :
					     "in a state that the trace does not show",
				 has_ended ? ADVICE_NONE : schedule_advise(walk->schedule, gap)));
}

static void take_next_span(struct walker *walk, struct visit *visit)
{
	const struct task_log *task = visit->link.task;
	const struct task_span *span = intervals_first_in(&task->spans, visit->left);
	struct interval range;

	while (span && !interval_length(span->time))
		span = intervals_next_in(&task->spans, span, visit->left);

	walk->current = visit;
	blame_gap(walk, take_until(&visit->left, span ? span->time.start : UINT64_MAX));
	if (!span)
		return;

	range = take_until(&visit->left, span->time.end);
	if (!visit->link.waiter)
		walk->victim_priority = span->priority;
	if (span_is_sleep(span))
		blame_sleep(walk, span, range);
	else if (span_is_runnable(span))
		cpu_blame_runnable(walk->schedule, task, span, range, walk->victim_priority,
				   &walk->sink);
	else
		cpu_blame_running(walk->schedule, task, span, range, &walk->sink);
}

int waker_walk(const struct schedule *schedule, const struct task_log *victim,
	       struct interval range, waker_walk_fn *take, void *context)
{
	struct walker walk = { schedule, take, context, .sink = { take_blame, &walk } };

	push(&walk, (struct visit){ .link.task = victim, .left = range });
	while (walk.top) {
		struct visit *visit = walk.top;

		if (interval_length(visit->left) && !walk.failed) {
			take_next_span(&walk, visit);
		} else {
			walk.top = visit->below;
			free(visit);
		}
	}
	return walk.failed ? -1 : 0;
}
