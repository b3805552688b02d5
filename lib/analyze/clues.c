/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/clues.h"

static const struct {
	const char *name;
	enum clue_kind kind;
	const char *numbers[CLUE_NUMBERS];
	const char *text;
} rows[CLUE_EVENTS] = {
	{ 0 },
	{ "irq:irq_handler_entry", CLUE_HANDLER_ENTRY, { "irq" }, "name" },
	{ "irq:irq_handler_exit", .kind = CLUE_HANDLER_EXIT },
	{ "irq:softirq_entry", CLUE_SOFTIRQ_ENTRY, .numbers = { "vec" } },
	{ "irq:softirq_exit", .kind = CLUE_SOFTIRQ_EXIT },
	{ "irq:softirq_raise", CLUE_SOFTIRQ_RAISE, .numbers = { "vec" } },
	{ "timer:hrtimer_start", CLUE_HRTIMER_START,
	  .numbers = { "function", "hrtimer", "expires" } },
	{ "timer:hrtimer_expire_entry", CLUE_HRTIMER_ENTRY,
	  .numbers = { "function", "hrtimer", "now" } },
	{ "timer:hrtimer_expire_exit", .kind = CLUE_HRTIMER_EXIT },
	{ "timer:timer_expire_entry", CLUE_TIMER_ENTRY, .numbers = { "function" } },
	{ "timer:timer_expire_exit", .kind = CLUE_TIMER_EXIT },
	{ "sched:sched_migrate_task", CLUE_MIGRATION,
	  .numbers = { "pid", "orig_cpu", "dest_cpu" } },
	{ "workqueue:workqueue_execute_start", CLUE_WORK, .numbers = { "function" } },
	{ "block:block_bio_queue", CLUE_BIO, .numbers = { "dev", "sector", "nr_sector" } },
	{ "writeback:writeback_dirty_inode", CLUE_INODE_DIRTIED, { "ino" }, "name" },
	{ "writeback:writeback_single_inode_start", CLUE_INODE_WRITTEN, { "ino" }, "name" },
	{ "vmscan:mm_vmscan_direct_reclaim_begin", .kind = CLUE_RECLAIM_BEGINS },
	{ "vmscan:mm_vmscan_direct_reclaim_end", .kind = CLUE_RECLAIM_ENDS },
	{ "vmscan:mm_vmscan_memcg_reclaim_begin", .kind = CLUE_RECLAIM_BEGINS },
	{ "vmscan:mm_vmscan_memcg_reclaim_end", .kind = CLUE_RECLAIM_ENDS },
	{ "compaction:mm_compaction_begin", .kind = CLUE_RECLAIM_BEGINS },
	{ "compaction:mm_compaction_end", .kind = CLUE_RECLAIM_ENDS },
	{ "signal:signal_generate", CLUE_SIGNAL, .numbers = { "sig", "pid" } },
	{ "cgroup:cgroup_freeze", CLUE_FREEZE, .text = "path" },
	{ "cgroup:cgroup_unfreeze", CLUE_THAW, .text = "path" },
};

static bool is_in_scope(const struct trace_set *set, const char *name)
{
	const struct coverage *coverage = trace_set_coverage(set);

	for (size_t i = 0; i < coverage->scope_count; i++)
		if (coverage->scope[i].kind == SCOPE_EVENT &&
		    strcmp(coverage->scope[i].value, name) == 0)
			return true;
	return false;
}

void clues_find(struct clues *clues, const struct trace_set *set)
{
	clues->cpu_count = trace_set_header(set)->cpu_count;

	for (uint8_t row = 1; row < CLUE_EVENTS && rows[row].name; row++) {
		const struct event_type *type = trace_set_find_type(set, rows[row].name);

		if (!type)
			continue;

		clues->rows[type->id] = row;
		clues->is_stated[rows[row].kind] |= is_in_scope(set, rows[row].name);
		for (size_t i = 0; i < CLUE_NUMBERS && rows[row].numbers[i]; i++)
			clues->fields[row][i] = event_type_field(type, rows[row].numbers[i]);
		if (rows[row].text)
			clues->fields[row][CLUE_NUMBERS] = event_type_field(type, rows[row].text);
	}
}

void clues_read(struct clues *clues, const struct trace_event *event, struct clue *clue)
{
	uint8_t row = clues->rows[event->id];
	uint32_t buffer;

	clue->kind = CLUE_NONE;
	if (!row)
		return;

	buffer = event->stream / clues->cpu_count + 1;
	if (!clues->buffers[rows[row].kind])
		clues->buffers[rows[row].kind] = buffer;
	if (clues->buffers[rows[row].kind] != buffer)
		return;

	clue->kind = rows[row].kind;
	for (size_t i = 0; i < CLUE_NUMBERS; i++)
		clue->numbers[i] = field_integer(clues->fields[row][i], event);
	clue->text = field_string(clues->fields[row][CLUE_NUMBERS], event);
}

bool clues_have(const struct clues *clues, enum clue_kind kind)
{
	return clues->is_stated[kind] || clues->buffers[kind];
}
