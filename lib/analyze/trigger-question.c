/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/trigger-question.h"

#include "format/app-firing.h"

/* A program notices a stall when it is over, and a marker or pressure is noticed later still. */
#define REACH (2 * NANOSECONDS)

/* A latency is timed by a clock of its own. */
#define CLOCK_SLACK MILLISECOND

/* From a text such as "latency:wakeup 1ms: NAME (pid 7) waited 1.250 ms to run", or a program's. */
struct claim {
	int32_t pid;	   /* or 0 */
	uint64_t duration; /* 0 if the trigger gives none */
};

static struct claim read_claim(const struct firing *trigger)
{
	const char *last = NULL;
	uint64_t pid, whole, fraction;
	struct app_firing app;
	char *end;

	if (app_firing_parse(trigger->text, &app)) {
		pid = app.is_vouched && app.pid < COUNTS_LIMIT ? app.pid : 0;
		return (struct claim){ (int32_t)pid, app.took_ns };
	}

	for (const char *at = trigger->text; (at = strstr(at, " (pid ")); at++)
		last = at;
	if (!last || !text_starts_with(trigger->text, "latency:"))
		return (struct claim){ 0 };

	pid = strtoull(last + strlen(" (pid "), &end, 10);
	whole = strtoull(end + strcspn(end, "0123456789"), &end, 10);
	fraction = *end == '.' ? strtoull(end + 1, &end, 10) : 0;
	if (!text_starts_with(end, " ms") || pid >= COUNTS_LIMIT)
		return (struct claim){ 0 };
	return (struct claim){ (int32_t)pid,
			       whole * MILLISECOND + fraction * (MILLISECOND / 1000) };
}

struct interval trigger_question_focus(const struct firing *trigger)
{
	uint64_t duration = read_claim(trigger).duration;

	return (struct interval){ subtract_or_zero(trigger->time, duration ? duration : REACH),
				  trigger->time };
}

static struct interval find_wait_for_cpu(const struct task_log *task, struct interval claimed)
{
	struct interval near = { subtract_or_zero(claimed.start, CLOCK_SLACK),
				 claimed.end + CLOCK_SLACK };
	const struct task_span *span;

	INTERVALS_EACH (span, &task->spans, near)
		if (span->state == SPAN_WOKEN && !span->is_open &&
		    interval_length(span->time) >= interval_length(claimed) / 10 * 9)
			return span->time;
	return claimed;
}

/* From a text such as "pressure:cpu 500ms/2s in web: stalled for 526 ms". */
static struct formatted find_pressed_cgroup(const struct firing *trigger)
{
	const char *name = strstr(trigger->text, " in ");

	name = name ? name + strlen(" in ") : "";
	return text_printf("%.*s", (int)strcspn(name, ":"), name);
}

int trigger_question_answer(struct stalls *stalls, const struct schedule *schedule,
			    const struct firing *trigger)
{
	struct stall_question question = { trigger_question_focus(trigger), .is_reported = true };
	struct claim claim = read_claim(trigger);
	const struct task_log *task = schedule_task(schedule, claim.pid);
	const struct formatted cgroup = find_pressed_cgroup(trigger);
	CLEANUP(counts_clear) struct counts pids = { 0 };

	if (text_starts_with(trigger->text, "pressure:"))
		question.pressed = cgroup.text;

	/* The task that issues a request is seldom the one that waits for it. */
	if (!claim.pid || text_starts_with(trigger->text, "latency:block")) {
		if (stalls_find(stalls, schedule, &question) < 0)
			return -1;
		if (stalls->count || !claim.pid)
			return 0;
	}

	if (task && text_starts_with(trigger->text, "latency:wakeup"))
		question.focus = find_wait_for_cpu(task, question.focus);
	question.pids = &pids;
	question.is_exact = true;
	return counts_add(&pids, (uint32_t)claim.pid) ? stalls_find(stalls, schedule, &question) :
							-1;
}
