/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "convert/findings.h"

#include <inttypes.h>
#include <string.h>

#include "base/table.h"
#include "convert/fields.h"

/* A kernel before 4.14 shows an idle worker as uninterruptible, with TASK_NOLOAD beside it. */
#define STATE_UNINTERRUPTIBLE 0x2
#define STATE_NO_LOAD 0x400
/* Only a trace without completions has more open requests. */
#define MOST_REQUEST_MEMORY (8 * MIB)
#define MINOR_BITS 20
#define PAUSE_MARKER "flyrec: paused"

enum role { WAKING, WAKEUP, WAKEUP_NEW, SWITCH, ISSUE, COMPLETE, MARKER, ROLES };

#define MOST_FIELDS 5

static const struct {
	const char *name;
	const char *fields[MOST_FIELDS];
} roles[ROLES] = {
	[WAKING] = { "sched:sched_waking", { "pid" } },
	[WAKEUP] = { "sched:sched_wakeup", { "pid" } },
	[WAKEUP_NEW] = { "sched:sched_wakeup_new", { "pid" } },
	[SWITCH] = { "sched:sched_switch",
		     { "prev_pid", "prev_state", "prev_comm", "next_pid", "next_comm" } },
	[ISSUE] = { "block:block_rq_issue", { "dev", "sector", "nr_sector", "rwbs", "comm" } },
	[COMPLETE] = { "block:block_rq_complete", { "dev", "sector", "nr_sector" } },
	[MARKER] = { "ftrace:print", { "buf" } },
};

/* Places in those lists of fields. */
enum { PREVIOUS_PID, PREVIOUS_STATE, PREVIOUS_NAME, NEXT_PID, NEXT_NAME };
enum { DEVICE, SECTOR, SECTORS, OPERATION, ISSUER };

struct task {
	uint64_t woken_at; /* or 0 */
	bool woken_early;  /* by sched_waking, which the wakeup proper follows */
	struct wait sleep; /* with a start of 0 if it is in none */
};

struct request_key {
	uint64_t device;
	uint64_t sector;
};

struct finder {
	struct excerpt *excerpt;
	struct findings *findings;
	int ids[ROLES];
	const struct tep_format_field *fields[ROLES][MOST_FIELDS];
	uint64_t trusted_from;
	struct table tasks;    /* by pid */
	struct table requests; /* of struct wait */
};

static void offer(struct finder *finder, enum wait_kind kind, struct wait wait, uint64_t end)
{
	struct wait *longest = finder->findings->longest[kind];
	size_t *count = &finder->findings->counts[kind], at = *count;

	wait.length = subtract_or_zero(end, wait.start);
	if (!wait.start || wait.start < finder->trusted_from)
		return;

	for (; at && longest[at - 1].length < wait.length; at--)
		if (at < FINDINGS_KEPT)
			longest[at] = longest[at - 1];
	if (at < FINDINGS_KEPT)
		longest[at] = wait;
	*count = MIN(*count + 1, FINDINGS_KEPT);
}

static struct wait begin_wait(uint64_t start, int32_t pid, struct line task)
{
	struct wait wait = { .start = start, .pid = pid };

	memcpy(wait.task, task.start, MIN((size_t)task.length, sizeof(wait.task) - 1));
	return wait;
}

static int take_wakeup(struct finder *finder, enum role role, const struct trace_event *event)
{
	int32_t pid = (int32_t)field_integer(finder->fields[role][0], event);
	struct task *task = table_add(&finder->tasks, &pid, sizeof(pid));

	if (!task)
		return -1;

	offer(finder, WAIT_SLEEP, task->sleep, event->time);
	task->sleep.start = 0;
	if (role == WAKING || !task->woken_early)
		task->woken_at = event->time;
	task->woken_early = role == WAKING;
	return 0;
}

static int switch_out(struct finder *finder, const struct trace_event *event)
{
	const struct tep_format_field *const *fields = finder->fields[SWITCH];
	int32_t pid = (int32_t)field_integer(fields[PREVIOUS_PID], event);
	uint64_t state = field_integer(fields[PREVIOUS_STATE], event);
	struct task *task = table_find(&finder->tasks, &pid, sizeof(pid));

	/* A task can be woken while it still runs, and then has not waited. */
	if (task)
		table_remove(&finder->tasks, task);
	if ((state & (STATE_UNINTERRUPTIBLE | STATE_NO_LOAD)) != STATE_UNINTERRUPTIBLE)
		return 0;

	task = table_add(&finder->tasks, &pid, sizeof(pid));
	if (task)
		task->sleep =
			begin_wait(event->time, pid, field_string(fields[PREVIOUS_NAME], event));
	return task ? 0 : -1;
}

static void switch_in(struct finder *finder, const struct trace_event *event)
{
	const struct tep_format_field *const *fields = finder->fields[SWITCH];
	int32_t pid = (int32_t)field_integer(fields[NEXT_PID], event);
	struct task *task = table_find(&finder->tasks, &pid, sizeof(pid));

	if (!task)
		return;

	offer(finder, WAIT_SLEEP, task->sleep, event->time);
	offer(finder, WAIT_WAKEUP,
	      begin_wait(task->woken_at, pid, field_string(fields[NEXT_NAME], event)), event->time);
	table_remove(&finder->tasks, task);
}

static int take_request(struct finder *finder, enum role role, const struct trace_event *event)
{
	const struct tep_format_field *const *fields = finder->fields[role];
	uint64_t sectors = field_integer(fields[SECTORS], event);
	/* A flush has no sectors, and its two events give different numbers for the first. */
	struct request_key key = { field_integer(fields[DEVICE], event),
				   sectors ? field_integer(fields[SECTOR], event) : UINT64_MAX };
	struct line operation = field_string(fields[OPERATION], event);
	struct wait *wait = table_find(&finder->requests, &key, sizeof(key));

	if (wait && role == COMPLETE)
		offer(finder, WAIT_BLOCK, *wait, event->time);
	if (wait)
		table_remove(&finder->requests, wait);
	if (role == COMPLETE)
		return 0;

	if (finder->requests.memory > MOST_REQUEST_MEMORY)
		table_remove(&finder->requests, table_first(&finder->requests));
	wait = table_add(&finder->requests, &key, sizeof(key));
	if (!wait)
		return -1;

	*wait = begin_wait(event->time, event->pid, field_string(fields[ISSUER], event));
	text_format(wait->request, sizeof(wait->request),
		    "%" PRIu64 ":%" PRIu64 " %.*s %" PRIu64 "+%" PRIu64, key.device >> MINOR_BITS,
		    key.device % (1U << MINOR_BITS), operation.length, operation.start,
		    sectors ? key.sector : 0, sectors);
	return 0;
}

static void take_marker(struct finder *finder, const struct trace_event *event)
{
	struct line text = field_string(finder->fields[MARKER][0], event);

	if (text.length >= (int)strlen(PAUSE_MARKER) && text_starts_with(text.start, PAUSE_MARKER))
		finder->trusted_from = MAX(finder->trusted_from, event->time);
}

static int take_event(struct finder *finder, const struct trace_event *event)
{
	enum role role = 0;

	while (role < ROLES && finder->ids[role] != (int)event->id)
		role++;

	switch (role) {
	case WAKING:
	case WAKEUP:
	case WAKEUP_NEW:
		return take_wakeup(finder, role, event);
	case SWITCH:
		switch_in(finder, event);
		return switch_out(finder, event);
	case ISSUE:
	case COMPLETE:
		return take_request(finder, role, event);
	case MARKER:
		take_marker(finder, event);
		return 0;
	default:
		return 0;
	}
}

static int take_all(struct finder *finder, struct error *error)
{
	const struct trace_event *event;
	int found;

	while ((found = excerpt_next(finder->excerpt, &event, error)) > 0) {
		/* A loss is told only at its end, and other CPUs' events come meanwhile. */
		finder->trusted_from =
			MAX(finder->trusted_from, excerpt_lossy_until(finder->excerpt));
		if (take_event(finder, event) < 0)
			return error_no_memory(error);
	}
	return found;
}

int findings_collect(struct excerpt *excerpt, struct findings *findings, struct error *error)
{
	struct finder finder = {
		.excerpt = excerpt,
		.findings = findings,
		.trusted_from = excerpt->chosen[0]->span.complete_from,
		.tasks.value_size = sizeof(struct task),
		.requests.value_size = sizeof(struct wait),
	};
	int result = 0;

	*findings = (struct findings){ 0 };
	for (enum role role = 0; role < ROLES; role++) {
		struct tep_event *type = decoder_type_named(excerpt->decoder, roles[role].name);

		finder.ids[role] = type ? type->id : -1;
		for (size_t i = 0; type && i < MOST_FIELDS && roles[role].fields[i]; i++)
			finder.fields[role][i] = tep_find_field(type, roles[role].fields[i]);
	}

	if (finder.ids[SWITCH] >= 0 || finder.ids[ISSUE] >= 0)
		result = take_all(&finder, error);
	table_clear(&finder.tasks);
	table_clear(&finder.requests);
	return result;
}
