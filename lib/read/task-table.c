/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "read/task-table.h"

#include <string.h>

#include "base/counts.h"
#include "base/table.h"
#include "format/task-history.h"

#define LONGEST_NAME 63

struct task_table {
	struct task *tasks; /* until they are sorted, @until has the order in which they came */
	size_t count;
	struct table texts;
	struct counts places; /* by pid: its first entry in the high half, and its end in the low */
};

struct task_table *task_table_new(void)
{
	return calloc(1, sizeof(struct task_table));
}

void task_table_free(struct task_table *table)
{
	if (!table)
		return;

	table_clear(&table->texts);
	counts_clear(&table->places);
	free(table->tasks);
	free(table);
}

/* Equal texts share one copy, so their pointers can be compared. */
static const char *keep_text(struct task_table *table, struct line text, int longest)
{
	const void *entry = table_add(&table->texts, text.start, (size_t)MIN(text.length, longest));

	return entry ? table_key(entry) : NULL;
}

static int add_task(struct task_table *table, const struct task_identity *identity,
		    bool has_history)
{
	struct task task = { identity->from,
			     table->count,
			     identity->pid,
			     identity->process,
			     keep_text(table, identity->name, LONGEST_NAME),
			     keep_text(table, identity->cgroup, PATH_MAX),
			     has_history };

	return task.name && task.cgroup && ARRAY_APPEND(table->tasks, table->count, task) ? 0 : -1;
}

/* What one file's plain lists say of a pid. */
struct listed {
	struct task_identity identity;
	bool has_history;
};

static struct listed *list_pid(struct table *listed, uint32_t pid)
{
	struct listed *entry = table_add(listed, &pid, sizeof(pid));

	if (entry && !entry->identity.pid)
		entry->identity = (struct task_identity){ .pid = pid,
							  .name = { "", 0 },
							  .cgroup = { "", 0 } };
	return entry;
}

static int read_list(struct table *listed, const struct buffer *text, bool of_names)
{
	for (struct pid_line line = { 0 }; pid_line_next(buffer_text(text), &line);) {
		struct listed *entry;

		if (!line.value.length || !line.pid || line.pid >= COUNTS_LIMIT)
			continue;
		entry = list_pid(listed, line.pid);
		if (!entry)
			return -1;

		/* Of two names, libtraceevent too keeps one and not the other. */
		if (of_names && !entry->identity.name.length)
			entry->identity.name = line.value;
		if (!of_names)
			entry->identity.process =
				(uint32_t)MIN(strtoul(line.value.start, NULL, 10), COUNTS_LIMIT) %
				COUNTS_LIMIT;
	}
	return 0;
}

static int add_history(struct task_table *table, const struct task_history *history,
		       struct table *listed, uint64_t start)
{
	struct task_identity identity;

	for (size_t position = 0; task_history_next(history, &position, &identity);) {
		struct listed *entry = list_pid(listed, identity.pid);

		if (!entry)
			return -1;
		if (!identity.name.length)
			identity.name = entry->identity.name;
		if (!identity.process)
			identity.process = entry->identity.process;
		if (!identity.from)
			identity.from = start;

		entry->has_history = true;
		if (add_task(table, &identity, true) < 0)
			return -1;
	}
	return 0;
}

int task_table_add(struct task_table *table, const struct header *header, uint64_t start)
{
	CLEANUP(table_clear) struct table listed = { .value_size = sizeof(struct listed) };
	struct task_history *history = task_history_new(buffer_text(&header->task_history.text));
	bool failed = !history || read_list(&listed, &header->names, true) < 0 ||
		      read_list(&listed, &header->tgids, false) < 0 ||
		      add_history(table, history, &listed, start) < 0;

	for (struct listed *entry = table_first(&listed); entry && !failed;
	     entry = table_next(entry)) {
		entry->identity.from = start;
		failed = !entry->has_history && add_task(table, &entry->identity, false) < 0;
	}
	task_history_free(history);
	return failed ? -1 : 0;
}

static int compare_tasks(const void *one, const void *other)
{
	const struct task *first = one, *second = other;

	return compare_numbers(first->pid, second->pid)		  ?:
		       compare_numbers(first->from, second->from) ?:
		       compare_numbers(first->until, second->until);
}

/* Of two entries of one time, the later file's came first, and is right. */
static bool adds_nothing(const struct task *task, const struct task *before)
{
	return task->pid == before->pid &&
	       (task->from == before->from ||
		(task->name == before->name && task->process == before->process &&
		 task->cgroup == before->cgroup));
}

static int index_pids(struct task_table *table)
{
	for (uint64_t i = 0; i < table->count && table->tasks[i].pid < COUNTS_LIMIT; i++) {
		uint64_t *place = counts_place(&table->places, table->tasks[i].pid);

		if (!place)
			return -1;
		*place = *place ? *place + 1 : i << 32 | (i + 1);
	}
	return 0;
}

int task_table_sort(struct task_table *table)
{
	struct task *tasks = table->tasks;
	size_t kept = 0;

	if (table->count)
		qsort(tasks, table->count, sizeof(*tasks), compare_tasks);

	for (size_t i = 0; i < table->count; i++) {
		if (kept && adds_nothing(&tasks[i], &tasks[kept - 1]))
			continue;
		if (kept && tasks[kept - 1].pid == tasks[i].pid)
			tasks[kept - 1].until = tasks[i].from;
		tasks[kept] = tasks[i];
		tasks[kept++].until = UINT64_MAX;
	}
	table->count = kept;
	return index_pids(table);
}

const struct task *task_table_find(const struct task_table *table, int32_t pid, uint64_t time)
{
	uint64_t place = counts_get(&table->places, (uint32_t)pid);
	const struct task *own = place ? table->tasks + (place >> 32) : NULL;

	/* A pid's last entry lasts for ever. */
	return own ? own + BISECT((uint32_t)(place - (place >> 32)) - 1, i, own[i].until <= time) :
		     NULL;
}

const char *task_table_name(const struct task_table *table, int32_t pid, uint64_t time)
{
	const struct task *task = pid ? task_table_find(table, pid, time) : NULL;

	if (task && *task->name)
		return task->name;
	return pid ? TASK_NO_NAME : "<idle>";
}

int32_t task_table_process(const struct task_table *table, int32_t pid, uint64_t time)
{
	const struct task *task = task_table_find(table, pid, time);

	return task && task->process ? (int32_t)task->process : pid;
}

const char *task_table_cgroup(const struct task_table *table, int32_t pid, uint64_t time)
{
	const struct task *task = task_table_find(table, pid, time), *leader;

	if (!task)
		return "";

	leader = task_table_find(table, (int32_t)task->process, time);
	return leader && leader->from > task->from && leader->from <= time ? leader->cgroup :
									     task->cgroup;
}

const struct task *task_table_all(const struct task_table *table, size_t *count)
{
	static const struct task none;

	*count = table->count;
	return table->count ? table->tasks : &none;
}
