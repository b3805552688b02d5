/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Turns sightings of tasks into their history, and keeps that as small as the table of names. */
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"
#include "base/text.h"
#include "base/thread.h"
#include "format/mapping-history.h"
#include "format/names-private.h"
#include "format/task-history.h"

/* Past this, the older half of the history goes. Reused pids, renames and mappings pile up so. */
#define LARGE_HISTORY (8 * MIB)
#define MOST_UNPLACED 4096

static void trim(struct names *names, uint64_t time, const struct counts *pids)
{
	size_t size = names->history.size;

	task_history_strike(&names->history, time, pids);
	mapping_history_strike(&names->history, time, pids);
	words_sweep(&names->history, &names->history_taken);
	names->history_edition += names->history.size != size;
	names->history_after_trim = names->history.size;
}

static void trim_if_large(struct names *names)
{
	struct words words = { 0 };
	struct task_change middle = { 0 };
	struct mapping mapping;
	const char *later_half;

	if (names->history.size < MAX(LARGE_HISTORY, 2 * names->history_after_trim))
		return;

	later_half = strchrnul(names->history.data + names->history.size / 2, '\n');
	while (!middle.time && words_next_line(later_half, &words)) {
		if (mapping_parse(words, &mapping))
			middle.time = mapping.time;
		else
			task_change_parse(&words, &middle);
	}
	trim(names, middle.time, NULL);
}

static void add_change(struct names *names, struct entry *entry, uint64_t time, bool of_cgroup,
		       const char *text)
{
	const struct task_change change = { time,
					    entry->pid,
					    names_find_process(names, entry),
					    of_cgroup,
					    { text, (int)strlen(text) } };

	task_change_encode(&change, &names->history);
	names->history_edition++;
	entry->changed_at = MAX(entry->changed_at, time);
	entry->has_history = true;
}

/* @path is NULL or empty if it is unknown. */
static void keep_cgroup(struct entry *entry, const char *path)
{
	char *copy = path && *path ? strdup(path) : NULL;

	if (copy)
		text_make_printable(copy);
	free(entry->cgroup);
	entry->cgroup = copy;
}

static void move_to_cgroup(struct names *names, struct entry *entry, uint64_t time,
			   const char *path)
{
	keep_cgroup(entry, path);
	entry->placed_at = time;
	add_change(names, entry, time, true, entry->cgroup ? entry->cgroup : "");
	if (!entry->cgroup && names->unplaced.size < MOST_UNPLACED * sizeof(entry->pid))
		buffer_add(&names->unplaced, &entry->pid, sizeof(entry->pid));
}

static const char *cgroup_of_process(const struct names *names, uint32_t thread)
{
	struct entry *entry = names_find(names, thread);

	if (entry)
		entry = names_find(names, names_find_process(names, entry));
	return entry ? entry->cgroup : NULL;
}

/* A change that was not seen to happen is dated as early as it can have been. */
static uint64_t time_of_change(const struct task_sighting *task, bool replaces, uint64_t previous)
{
	return task->kind == TASK_SEEN ? previous + replaces : task->trace_time;
}

static struct entry *note_name(struct names *names, const struct task_sighting *task)
{
	struct entry *entry = names_find(names, task->pid);
	char name[NAME_SIZE];
	bool is_news;

	names_clean(name, task->name);
	is_news = task->kind != TASK_SEEN || !entry || !entry->has_history ||
		  (task->time >= entry->time && strcmp(entry->name, name) != 0);
	entry = names_store(names, task->pid, name, task->time);
	if (entry && task->sibling)
		entry->sibling = task->sibling;
	if (entry && is_news)
		add_change(names, entry,
			   time_of_change(task, entry->has_history, entry->changed_at), false,
			   name);
	return entry;
}

static void note_cgroup(struct names *names, struct entry *entry, const struct task_sighting *task)
{
	if (task->kind == TASK_BORN && task->sibling != task->pid)
		keep_cgroup(entry, NULL);
	else if (task->kind == TASK_BORN)
		move_to_cgroup(names, entry, task->trace_time,
			       task->cgroup ? task->cgroup :
					      cgroup_of_process(names, task->parent));
	else if (task->cgroup && (task->kind == TASK_MOVED || !entry->cgroup ||
				  strcmp(entry->cgroup, task->cgroup) != 0))
		move_to_cgroup(names, entry, time_of_change(task, entry->cgroup, entry->placed_at),
			       task->cgroup);
}

/* A scan of /proc dates what it finds from the start, even if it has come after a rename. */
static void note_former_name(struct names *names, const struct task_sighting *task)
{
	struct entry *entry = names_find(names, task->pid);
	char name[NAME_SIZE];

	names_clean(name, task->name);
	if (entry && (entry->changed_at || (entry->has_history && strcmp(entry->name, name) == 0)))
		return;
	if (entry || (entry = names_store(names, task->pid, name, 0)))
		add_change(names, entry, 0, false, name);
}

void names_note(struct names *names, const struct task_sighting *task)
{
	struct entry *entry;

	GUARD(&names->lock);
	if (task->kind == TASK_FORMERLY) {
		note_former_name(names, task);
		return;
	}

	entry = task->name ? note_name(names, task) : names_find(names, task->pid);
	if (entry)
		note_cgroup(names, entry, task);
	trim_if_large(names);
}

uint32_t names_take_unplaced(struct names *names)
{
	uint32_t pid = 0;

	GUARD(&names->lock);
	if (names->unplaced.size) {
		memcpy(&pid, names->unplaced.data + names->unplaced.size - sizeof(pid),
		       sizeof(pid));
		buffer_truncate(&names->unplaced, names->unplaced.size - sizeof(pid));
	}
	return pid;
}

uint64_t names_history_edition(struct names *names)
{
	GUARD(&names->lock);
	return names->history_edition;
}

size_t names_history_size(struct names *names)
{
	GUARD(&names->lock);
	return names->history.size;
}

void names_encode_history(struct names *names, struct buffer *out)
{
	GUARD(&names->lock);
	buffer_add_text(out, buffer_text(&names->history));
}

void names_take_new_history(struct names *names, struct buffer *out)
{
	GUARD(&names->lock);
	buffer_add_text(out, buffer_text(&names->history) + names->history_taken);
	names->history_taken = names->history.size;
}

static void restore_entry(struct entry *entry, const struct task_change *change)
{
	bool is_latest = change->time >= entry->changed_at;

	entry->has_history = true;
	entry->changed_at = MAX(entry->changed_at, change->time);
	if (change->process && is_latest)
		entry->sibling = change->process;
	if (!change->of_cgroup || change->time < entry->placed_at)
		return;
	entry->placed_at = change->time;
	keep_cgroup(entry, text_printf("%.*s", change->text.length, change->text.start).text);
}

void names_parse_history(struct names *names, const char *text, bool replace)
{
	struct task_change change;
	struct mapping mapping;

	GUARD(&names->lock);
	if (replace) {
		buffer_clear(&names->history);
		names->history_taken = 0;
		names->history_edition++;
	}
	for (struct words words = { 0 }; words_next_line(text, &words);) {
		struct entry *entry;

		if (mapping_parse(words, &mapping)) {
			mapping_encode(&mapping, &names->history);
			names->history_edition++;
		}
		if (!task_change_parse(&words, &change))
			continue;
		task_change_encode(&change, &names->history);
		entry = names_find(names, change.pid);
		if (entry)
			restore_entry(entry, &change);
		names->history_edition++;
	}
	trim_if_large(names);
}

void names_forget_before(struct names *names, uint64_t time)
{
	GUARD(&names->lock);
	if (time)
		trim(names, time, NULL);
}

/* A thread's cgroup is in its leader's lines. */
void names_prune_history(struct names *names)
{
	struct counts *pids = calloc(1, sizeof(*pids));
	bool counted = pids != NULL;

	for (size_t slot = 0; slot < names->count && counted; slot++) {
		const struct entry *entry = names_entry_at(names, slot);

		counted = counts_add(pids, entry->pid) &&
			  (entry->sibling >= COUNTS_LIMIT || counts_add(pids, entry->sibling));
	}
	if (counted)
		trim(names, 0, pids);
	if (pids)
		counts_clear(pids);
	free(pids);
}
