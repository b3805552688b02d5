/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "options/preset.h"

#include <string.h>

#include "base/macros.h"
#include "kernel/events.h"

#define EVENTS(...) ((const struct preset_event[]){ __VA_ARGS__, { 0 } })

/* clang-format off */
static const struct preset_group stall_groups[] = {
	{ "who ran, who woke whom, and where a task blocked or was stopped", EVENTS(
		/* States D, T and t. Interruptible sleeps are too many to take a stack at each. */
		{ "sched:sched_switch", .stack_filter = "prev_state & 14", .field = "prev_state" },
		{ .name = "sched:sched_waking" },
		{ .name = "sched:sched_wakeup_new" },
		{ .name = "sched:sched_migrate_task" }) },
	{ "time in interrupts, wakeups by devices, and who sent a packet", EVENTS(
		{ .name = "irq:irq_handler_entry" },
		{ .name = "irq:irq_handler_exit" },
		{ .name = "irq:softirq_entry" },
		{ .name = "irq:softirq_exit" },
		/* NET_RX, which a sender raises on loopback. */
		{ "irq:softirq_raise", .filter = "vec == 3", .field = "vec" }) },
	{ "a sleeper's deadline, timeouts, and the periods of CPU limits", EVENTS(
		/* Not the tick, which is started as pinned, and restarted in its interrupt. */
		{ "timer:hrtimer_start", .filter = "!(mode & 2) && !(common_flags & 8)",
		  .field = "mode" },
		{ .name = "timer:hrtimer_expire_entry" },
		{ .name = "timer:hrtimer_expire_exit" },
		{ .name = "timer:timer_expire_entry" },
		{ .name = "timer:timer_expire_exit" }) },
	{ "who loads a disk, and how long its requests wait and take", EVENTS(
		{ .name = "block:block_bio_queue" },
		{ .name = "block:block_rq_issue" },
		{ .name = "block:block_rq_requeue" },
		{ .name = "block:block_rq_complete" }) },
	{ "what a kernel worker is doing", EVENTS(
		{ .name = "workqueue:workqueue_execute_start" }) },
	{ "who dirtied what the flusher writes", EVENTS(
		{ .name = "writeback:writeback_dirty_inode" },
		{ .name = "writeback:writeback_single_inode_start" }) },
	{ "time spent on reclaiming and compacting memory", EVENTS(
		{ .name = "vmscan:mm_vmscan_direct_reclaim_begin" },
		{ .name = "vmscan:mm_vmscan_direct_reclaim_end" },
		{ .name = "vmscan:mm_vmscan_memcg_reclaim_begin" },
		{ .name = "vmscan:mm_vmscan_memcg_reclaim_end" },
		{ .name = "compaction:mm_compaction_begin" },
		{ .name = "compaction:mm_compaction_end" }) },
	{ "who stopped or froze a task, and who let it continue", EVENTS(
		/* SIGCONT, SIGSTOP, SIGTSTP, SIGTTIN and SIGTTOU. */
		{ "signal:signal_generate", .filter = "sig >= 18 && sig <= 22", .field = "sig" },
		{ .name = "cgroup:cgroup_freeze" },
		{ .name = "cgroup:cgroup_unfreeze" }) },
	{ 0 },
};
/* clang-format on */

const struct preset presets[] = {
	{ "stalls", "what `flyrec why` needs to name the cause of a stall", stall_groups },
};

const size_t preset_count = ARRAY_SIZE(presets);

const struct preset_event *preset_find_event(const struct preset *preset, const char *name)
{
	if (!preset)
		return NULL;

	for (const struct preset_group *group = preset->groups; group->reason; group++)
		for (const struct preset_event *event = group->events; event->name; event++)
			if (strcmp(event->name, name) == 0)
				return event;
	return NULL;
}

static bool has_field(const struct tracing *tracing, const struct preset_event *event)
{
	CLEANUP(buffer_clear) struct buffer format = { 0 };

	tracing_read(tracing, event_path("", event->name, "format").text, &format, IGNORE_ERROR);
	return strstr(buffer_text(&format), text_printf(" %s;", event->field).text) != NULL;
}

/* The option and the trigger both come with CONFIG_STACKTRACE. */
static bool has_stack_trigger(const struct tracing *tracing, const struct preset_event *event)
{
	return tracing_has(tracing, "options/stacktrace") &&
	       tracing_has(tracing, event_path("", event->name, "trigger").text);
}

struct preset_event preset_event_fit(const struct preset_event *event,
				     const struct tracing *tracing, const struct strlist *available,
				     struct buffer *lacking)
{
	const char *separator = lacking->size ? ", " : "";
	struct preset_event fitted = *event;

	if (!strlist_sorted_contains(available, event->name)) {
		buffer_printf(lacking, "%s%s", separator, event->name);
		fitted = (struct preset_event){ 0 };
	} else if (event->field && !has_field(tracing, event)) {
		buffer_printf(lacking, "%sthe field %s of %s", separator, event->field,
			      event->name);
		fitted = (struct preset_event){ .name = event->name };
	} else if (event->stack_filter && !has_stack_trigger(tracing, event)) {
		buffer_printf(lacking, "%sstack triggers", separator);
		fitted.stack_filter = NULL;
	}
	return fitted;
}
