/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/stacks.h"

/*
 * The first row that fits decides. Functions are renamed and gain suffixes, so a row has parts of
 * names, and fits if each of them is in some frame.
 */
static const struct rule {
	const char *parts[2];
	enum cause cause;
	const char *remark;
	bool is_journal;
} rules[] = {
	{ { "refrigerator" }, .cause = CAUSE_FROZEN },
	{ { "balance_dirty_pages" }, .cause = CAUSE_DIRTY_THROTTLING },
	{ { "try_to_free_pages" }, .cause = CAUSE_RECLAIM },
	{ { "try_to_free_mem_cgroup" }, .cause = CAUSE_RECLAIM },
	{ { "throttle_direct_reclaim" }, .cause = CAUSE_RECLAIM },
	{ { "compact_zone" }, .cause = CAUSE_RECLAIM },
	{ { "handle_over_high" }, .cause = CAUSE_MEMORY_HIGH },
	{ { "blkcg_maybe_throttle" }, CAUSE_IO_LIMIT, .remark = "io.latency or io.cost" },
	{ { "ioc_rqos_throttle" }, CAUSE_IO_LIMIT, .remark = "io.cost" },
	{ { "iolatency_throttle" }, CAUSE_IO_LIMIT, .remark = "io.latency" },
	{ { "rwsem_down" }, .cause = CAUSE_KERNEL_LOCK },
	{ { "percpu_rwsem_wait" }, .cause = CAUSE_KERNEL_LOCK },
	{ { "mutex_lock" }, .cause = CAUSE_KERNEL_LOCK },
	{ { "rt_mutex" }, .cause = CAUSE_KERNEL_LOCK },
	{ { "rtlock" }, .cause = CAUSE_KERNEL_LOCK },
	{ { "rwbase_" }, .cause = CAUSE_KERNEL_LOCK },
	{ { "__down" }, .cause = CAUSE_KERNEL_LOCK },
	{ { "jbd2_log_wait" }, CAUSE_DISK, "journal commit", true },
	{ { "wait_transaction_" }, CAUSE_DISK, "journal commit", true },
	{ { "xlog_wait" }, CAUSE_DISK, "journal commit", true },
	{ { "xlog_cil_force" }, CAUSE_DISK, "journal commit", true },
	{ { "xlog_grant_head_wait" }, CAUSE_DISK, "journal space", true },
	{ { "io_schedule", "filemap_fault" }, .cause = CAUSE_PAGE_FAULT },
	{ { "io_schedule", "do_swap_page" }, CAUSE_PAGE_FAULT, .remark = "swap" },
	{ { "io_schedule", "_writeback" }, CAUSE_DISK, .remark = "writeback" },
	{ { "io_schedule", "blk_mq_get_tag" }, CAUSE_DISK, .remark = "full queue" },
	{ { "io_schedule", "rq_qos_wait" }, CAUSE_DISK, .remark = "full queue" },
	{ { "io_schedule" }, .cause = CAUSE_DISK },
	{ { "submit_bio_wait" }, .cause = CAUSE_DISK },
	{ { "xfs_buf_iowait" }, .cause = CAUSE_DISK },
};

/* On 32-bit ARM a stack lacks the function that called schedule(). Its caller gives it away. */
static const struct {
	const char *caller;
	const char *missing;
} missing_frames[] = {
	{ "wait_bit_common", "io_schedule" },	 { "wait_on_page_bit", "io_schedule" },
	{ "__lock_page", "io_schedule" },	 { "bit_wait_io", "io_schedule" },
	{ "blockdev_direct_IO", "io_schedule" }, { "blk_mq_get_tag", "io_schedule" },
	{ "rq_qos_wait", "io_schedule" },	 { "down_write", "rwsem_down" },
};

static bool contains(struct line name, const char *part)
{
	return name.start && memmem(name.start, (size_t)name.length, part, strlen(part));
}

static bool has_part(const struct trace_set *set, const struct stack *stack, const char *part)
{
	if (!part)
		return true;

	for (uint32_t i = 0; i < stack->depth; i++)
		if (contains(trace_set_symbol(set, stack->frames[i]), part))
			return true;
	for (size_t i = 0; i < ARRAY_SIZE(missing_frames); i++)
		if (strcmp(missing_frames[i].missing, part) == 0 &&
		    contains(trace_set_symbol(set, stack->frames[0]), missing_frames[i].caller))
			return true;
	return false;
}

/* The tracer's own frames come before the scheduler's. */
static void drop_inner_frames(const struct trace_set *set, struct stack *stack)
{
	uint32_t inner = 0;

	while (inner < stack->depth &&
	       !contains(trace_set_symbol(set, stack->frames[inner]), "schedule"))
		inner++;
	while (inner + 1 < stack->depth &&
	       contains(trace_set_symbol(set, stack->frames[inner]), "schedule"))
		inner++;
	if (inner < stack->depth) {
		stack->frames += inner;
		stack->depth -= inner;
	}
}

/* As in __x64_sys_fsync, __arm64_sys_fsync, __do_sys_fsync, sys_fsync or ksys_read. */
static void find_system_call(const struct trace_set *set, struct stack *stack)
{
	for (uint32_t i = 0; i < stack->depth; i++) {
		struct line symbol = trace_set_symbol(set, stack->frames[i]);
		char name[64];
		const char *call;

		text_format(name, sizeof(name), "%.*s", symbol.length,
			    symbol.start ? symbol.start : "");
		call = strstr(name, "sys_");
		/* x64_sys_call only dispatches. */
		if (call && strcmp(call, "sys_call") != 0 &&
		    (call <= name + 1 || (*name == '_' && call[-1] == '_')))
			text_format(stack->system_call, sizeof(stack->system_call), "%.*s",
				    (int)strcspn(call + 4, "."), call + 4);
	}
}

static void classify(const struct trace_set *set, struct stack *stack)
{
	const struct rule *rule = rules;
	struct line function;

	while (rule < rules + ARRAY_SIZE(rules) &&
	       !(has_part(set, stack, rule->parts[0]) && has_part(set, stack, rule->parts[1])))
		rule++;
	if (rule < rules + ARRAY_SIZE(rules))
		*stack = (struct stack){ rule->cause, rule->is_journal, rule->remark,
					 .depth = stack->depth, .frames = stack->frames };

	find_system_call(set, stack);
	drop_inner_frames(set, stack);
	function = trace_set_symbol(set, stack->frames[0]);
	if (function.start)
		text_format(stack->function, sizeof(stack->function), "%.*s", function.length,
			    function.start);
}

const struct stack *stacks_add(struct stacks *stacks, const struct trace_set *set,
			       const uint64_t *frames, uint32_t depth)
{
	struct stack *stack;

	stacks->by_frames.value_size = sizeof(*stack);
	stack = table_add(&stacks->by_frames, frames, depth * sizeof(*frames));
	if (stack && !stack->frames) {
		stack->frames = table_key(stack);
		stack->depth = depth;
		classify(set, stack);
	}
	return stack;
}

void stacks_clear(struct stacks *stacks)
{
	table_clear(&stacks->by_frames);
}
