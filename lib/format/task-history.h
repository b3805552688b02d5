/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Each task's name, process and cgroup over time. A recording only appends lines to its text, in
 * any order of time, and a reader sorts them. Times are by the trace's clock.
 */
#ifndef FLYREC_FORMAT_TASK_HISTORY_H
#define FLYREC_FORMAT_TASK_HISTORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/counts.h"
#include "format/words.h"

/* From @time on, the task has this name; or it is in this cgroup, with its threads if it leads. */
struct task_change {
	uint64_t time;
	uint32_t pid;
	uint32_t process; /* 0 if unknown */
	bool of_cgroup;
	struct line text; /* empty for a cgroup that is unknown */
};

void task_change_encode(const struct task_change *change, struct buffer *out);
/* For a line of words_next_line(). Returns false for any other kind of line. */
bool task_change_parse(struct words *words, struct task_change *change);

/*
 * Strikes out, for words_sweep(), the changes that later ones had replaced by @time, and with @pids
 * those of all other tasks. Without memory, it changes nothing.
 */
void task_history_strike(struct buffer *text, uint64_t time, const struct counts *pids);

/* What is known of a task from @from on. The texts are empty if they are unknown. */
struct task_identity {
	uint64_t from;
	uint32_t pid;
	uint32_t process;
	struct line name;
	struct line cgroup;
};

struct task_history;

/* Borrows @text. Returns NULL without memory. */
struct task_history *task_history_new(const char *text);
void task_history_free(struct task_history *history);

/* Walks all identities by pid and then by time, with *@position starting at 0. */
bool task_history_next(const struct task_history *history, size_t *position,
		       struct task_identity *identity);

#endif
