/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/task-history.h"

#include <stdlib.h>
#include <string.h>

#include "base/macros.h"

struct entry {
	struct task_change change;
	struct line line;
	/* The task's latest changes up to this one, or NULL. */
	const struct task_change *name;
	const struct task_change *cgroup;
};

struct task_history {
	struct entry *entries;
	size_t count;
};

void task_change_encode(const struct task_change *change, struct buffer *out)
{
	buffer_add_text(out, change->of_cgroup ? "cgroup" : "name");
	words_add_number(out, change->time);
	words_add_number(out, change->pid);
	words_add_number(out, change->process);
	buffer_add_text(out, " ");
	buffer_add(out, change->text.start, (size_t)change->text.length);
	buffer_add_text(out, "\n");
}

bool task_change_parse(struct words *words, struct task_change *change)
{
	uint64_t pid, process;

	change->of_cgroup = words_take(words, "cgroup");
	if (!change->of_cgroup && !words_take(words, "name"))
		return false;

	change->time = words_number(words);
	pid = words_number(words);
	process = words_number(words);
	change->pid = (uint32_t)pid;
	change->process = (uint32_t)process;
	change->text = words->rest;
	return !words->malformed && pid && MAX(pid, process) < COUNTS_LIMIT;
}

static int compare_places(const void *first, const void *second)
{
	const struct entry *one = first, *other = second;

	return (one->line.start > other->line.start) - (one->line.start < other->line.start);
}

/* Of two changes at one time, the later line is right. */
static int compare_changes(const void *first, const void *second)
{
	const struct entry *one = first, *other = second;

	return compare_numbers(one->change.pid, other->change.pid)	     ?:
		       compare_numbers(one->change.time, other->change.time) ?:
		       compare_places(one, other);
}

static struct task_history *parse_entries(const char *text)
{
	struct task_history *history = calloc(1, sizeof(*history));

	for (struct words words = { 0 }; history && words_next_line(text, &words);) {
		struct entry entry = { .line = words.line };

		if (task_change_parse(&words, &entry.change) &&
		    !ARRAY_APPEND(history->entries, history->count, entry)) {
			task_history_free(history);
			return NULL;
		}
	}
	return history;
}

/* When a pid has gone to a thread of another process, its earlier cgroup no longer holds. */
static void link_changes(struct task_history *history)
{
	if (history->count)
		qsort(history->entries, history->count, sizeof(*history->entries), compare_changes);
	for (size_t i = 0; i < history->count; i++) {
		struct entry *entry = &history->entries[i];

		if (i && entry[-1].change.pid == entry->change.pid) {
			entry->name = entry[-1].name;
			entry->cgroup = entry[-1].cgroup;
		}
		if (entry->cgroup && entry->cgroup->process != entry->change.process)
			entry->cgroup = NULL;
		*(entry->change.of_cgroup ? &entry->cgroup : &entry->name) = &entry->change;
	}
}

struct task_history *task_history_new(const char *text)
{
	struct task_history *history = parse_entries(text);

	if (history)
		link_changes(history);
	return history;
}

void task_history_free(struct task_history *history)
{
	if (history)
		free(history->entries);
	free(history);
}

/* The task's last entry up to @time, or NULL. */
static const struct entry *find_entry(const struct task_history *history, uint32_t pid,
				      uint64_t time)
{
	const struct entry *all = history->entries;
	size_t next = BISECT(history->count, i,
			     all[i].change.pid < pid ||
				     (all[i].change.pid == pid && all[i].change.time <= time));

	return next && all[next - 1].change.pid == pid ? &all[next - 1] : NULL;
}

/* A thread is in its process's cgroup, unless it was moved by itself since. */
static const struct task_change *cgroup_of(const struct task_history *history,
					   const struct entry *entry)
{
	const struct entry *leader = find_entry(history, entry->change.process, entry->change.time);
	const struct task_change *shared = leader ? leader->cgroup : NULL;

	return entry->cgroup && (!shared || entry->cgroup->time >= shared->time) ? entry->cgroup :
										   shared;
}

bool task_history_next(const struct task_history *history, size_t *position,
		       struct task_identity *identity)
{
	const struct task_change *cgroup;
	const struct entry *entry;

	if (*position >= history->count)
		return false;

	entry = &history->entries[*position];
	entry = find_entry(history, entry->change.pid, entry->change.time);
	if (!entry)
		return false;

	*position = (size_t)(entry - history->entries) + 1;
	cgroup = cgroup_of(history, entry);
	*identity =
		(struct task_identity){ entry->change.time, entry->change.pid,
					entry->change.process,
					entry->name ? entry->name->text : (struct line){ "", 0 },
					cgroup ? cgroup->text : (struct line){ "", 0 } };
	return true;
}

static bool is_replaced(const struct task_history *history, const struct entry *entry,
			uint64_t time)
{
	const struct entry *then = find_entry(history, entry->change.pid, time);

	return then && entry < then && then->name != &entry->change &&
	       then->cgroup != &entry->change;
}

void task_history_strike(struct buffer *text, uint64_t time, const struct counts *pids)
{
	struct task_history *history = parse_entries(buffer_text(text));

	if (!history)
		return;
	if (time)
		link_changes(history);

	for (size_t i = 0; i < history->count; i++) {
		const struct entry *entry = &history->entries[i];

		if ((time && is_replaced(history, entry, time)) ||
		    (pids && !counts_get(pids, entry->change.pid)))
			words_strike(text, entry->line.start);
	}
	task_history_free(history);
}
