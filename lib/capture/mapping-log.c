/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/mapping-log.h"

#include "base/thread.h"
#include "capture/address-space.h"
#include "kernel/tasks.h"

/*
 * A library becomes code only some time after its addresses were chosen. So a process is read
 * again, less and less often, until it has been quiet for a while.
 */
#define FIRST_DELAY_MS 5
#define LONGEST_DELAY_MS 1000
#define LONGEST_FIRST_DELAY_MS 100 /* after a change that follows others */
#define QUIET_MS 2000

/* Every file holds the present mappings, so nobody's processes may make them grow without end. */
#define LARGEST_SIZE (16 * MIB)

struct process {
	struct address_space space;
	uint64_t code_size;
	bool is_changing;
	struct list_link link;
	uint64_t due; /* these three are by monotonic_ms() */
	uint64_t delay;
	uint64_t quiet_at;
};

static struct process *find_process(const struct mapping_log *log, uint32_t pid)
{
	return table_find(&log->processes, &pid, sizeof(pid));
}

static struct process *add_process(struct mapping_log *log, uint32_t pid)
{
	struct process *process;

	log->processes.value_size = sizeof(*process);
	process = table_add(&log->processes, &pid, sizeof(pid));
	if (process && !process->space.process)
		process->space = (struct address_space){ pid, .since = log->since };
	return process;
}

static void add_thread(struct mapping_log *log, uint32_t thread, uint32_t pid)
{
	uint32_t *owner;

	log->threads.value_size = sizeof(*owner);
	owner = thread == pid ? NULL : table_add(&log->threads, &thread, sizeof(thread));
	if (owner)
		*owner = pid;
}

static void forget_thread(struct mapping_log *log, uint32_t thread)
{
	void *owner = table_find(&log->threads, &thread, sizeof(thread));

	if (owner)
		table_remove(&log->threads, owner);
}

static struct process *process_of(const struct mapping_log *log, uint32_t thread)
{
	const uint32_t *owner = table_find(&log->threads, &thread, sizeof(thread));

	return find_process(log, owner ? *owner : thread);
}

static void set_changing(struct mapping_log *log, struct process *process, bool is_changing)
{
	if (process->is_changing && !is_changing)
		list_remove(&log->changing, &process->link);
	else if (!process->is_changing && is_changing)
		list_prepend(&log->changing, &process->link, process);
	process->is_changing = is_changing;
}

static void notice_change(struct mapping_log *log, struct process *process)
{
	uint64_t now = monotonic_ms();

	if (!process->is_changing) {
		process->delay = FIRST_DELAY_MS;
		process->due = now + FIRST_DELAY_MS;
	}
	process->due = MIN(process->due, now + LONGEST_FIRST_DELAY_MS);
	process->quiet_at = now + QUIET_MS;
	set_changing(log, process, true);
}

static void reset(struct mapping_log *log, struct process *process, uint64_t time)
{
	log->size -= address_space_size(&process->space);
	address_space_reset(&process->space, time, &log->news);
	set_changing(log, process, false);
}

void mapping_log_clear(struct mapping_log *log)
{
	for (struct process *process = table_first(&log->processes); process;
	     process = table_next(process))
		reset(log, process, 0);
	table_clear(&log->processes);
	table_clear(&log->threads);
	buffer_clear(&log->news);
}

uint64_t mapping_log_restore(struct mapping_log *log, const char *history)
{
	CLEANUP(mapping_history_clear) struct mapping_history known = { 0 };
	bool is_read = mapping_history_read(&known, history);
	uint64_t latest = 0;

	for (size_t i = 0; i < known.count && is_read; i++) {
		const struct mapping *mapping = &known.all[i];
		struct process *process = mapping_history_holds(&known, mapping, UINT64_MAX) ?
						  add_process(log, mapping->process) :
						  NULL;

		latest = MAX(latest, mapping->time);
		if (!process)
			continue;
		log->size -= address_space_size(&process->space);
		address_space_restore(&process->space, mapping);
		log->size += address_space_size(&process->space);
	}
	return latest;
}

static void add_task(void *log, const struct task_sighting *task)
{
	add_process(log, task->sibling);
	add_thread(log, task->pid, task->sibling);
}

/* Nothing says that these processes are changing, so each is read once. */
void mapping_log_scan(struct mapping_log *log, uint64_t from, uint64_t to)
{
	log->since = to;
	table_clear(&log->threads);
	tasks_scan_proc(add_task, log, 0);
	for (struct process *process = table_first(&log->processes); process;
	     process = table_next(process)) {
		address_space_doubt(&process->space, from, to);
		process->due = 0;
		set_changing(log, process, true);
	}
}

static void begin_program(struct mapping_log *log, uint32_t pid, uint64_t time)
{
	struct process *process = add_process(log, pid);

	forget_thread(log, pid);
	if (process) {
		reset(log, process, time);
		notice_change(log, process);
	}
}

void mapping_log_add_event(struct mapping_log *log, const struct mapping_event *event)
{
	struct process *process = process_of(log, event->thread);

	if (event->kind == MAPPING_EXEC) {
		begin_program(log, event->thread, event->time);
	} else if (event->kind == MAPPING_BIRTH && !event->is_thread) {
		begin_program(log, event->child, event->time);
	} else if (event->kind == MAPPING_BIRTH && process) {
		add_thread(log, event->child, process->space.process);
	} else if (event->kind == MAPPING_PLACEMENT && process) {
		address_space_place(&process->space,
				    (struct placement){ event->time, event->start, event->end },
				    &log->news);
		notice_change(log, process);
	} else if (event->kind == MAPPING_EXIT && process) {
		forget_thread(log, event->thread);
		notice_change(log, process);
	}
}

void mapping_log_hurry(struct mapping_log *log)
{
	for (struct process *process = list_first(&log->changing); process;
	     process = list_next(&process->link))
		process->due = 0;
}

uint64_t mapping_log_next_due(const struct mapping_log *log)
{
	uint64_t due = UINT64_MAX;

	for (const struct process *process = list_first(&log->changing); process && due;
	     process = list_next(&process->link))
		due = MIN(due, process->due);
	return due;
}

/* The youngest come first, since they are the likeliest to end soon. */
bool mapping_log_begin_look(struct mapping_log *log, struct code_look *look)
{
	uint64_t now = monotonic_ms();
	struct process *process = list_first(&log->changing);

	while (process && process->due > now)
		process = list_next(&process->link);
	if (!process)
		return false;

	look->pid = process->space.process;
	look->old_size = address_space_is_stale(&process->space) ? 0 : process->code_size;
	process->delay = MIN(4 * MAX(process->delay, FIRST_DELAY_MS), LONGEST_DELAY_MS);
	process->due = now + process->delay;
	set_changing(log, process, false);
	if (now < process->quiet_at) {
		list_append(&log->changing, &process->link, process);
		process->is_changing = true;
	}
	return true;
}

bool mapping_log_end_look(struct mapping_log *log, const struct code_look *look)
{
	struct process *process = find_process(log, look->pid);
	size_t others = log->size - address_space_size(&process->space);

	/* Otherwise its pid has gone to a new process already. */
	if (look->state == CODE_IS_GONE && process->space.since <= look->time) {
		reset(log, process, look->time);
		table_remove(&log->processes, process);
	} else if (others + look->lines.size > LARGEST_SIZE) {
		reset(log, process, look->time);
		return false;
	} else if (look->lines.size) {
		address_space_update(&process->space, &look->lines, look->time, &log->news);
		process->code_size = look->size;
		log->size = others + address_space_size(&process->space);
	}
	return true;
}
