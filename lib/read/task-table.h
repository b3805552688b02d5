/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Who each pid was at each time, from the names, process ids and histories of some files. */
#ifndef FLYREC_READ_TASK_TABLE_H
#define FLYREC_READ_TASK_TABLE_H

#include "format/header.h"

#define TASK_NO_NAME "<...>"

/* What is known of a pid from @from on, until its next entry. */
struct task {
	uint64_t from;
	uint64_t until; /* the next entry's @from, or UINT64_MAX */
	uint32_t pid;
	uint32_t process;   /* 0 if unknown */
	const char *name;   /* "" if unknown */
	const char *cgroup; /* likewise */
	bool has_history;   /* or else the file has only one name for the pid */
};

struct task_table;

/* These return NULL or -1 without memory. */
struct task_table *task_table_new(void);
void task_table_free(struct task_table *table);

/* Add the files from the latest to the earliest. What a file does not date counts from @start on.
 */
int task_table_add(struct task_table *table, const struct header *header, uint64_t start);
/* After the last file, and before any of the following. */
int task_table_sort(struct task_table *table);

/* Returns NULL for a pid that no file has. A pid's first entry also stands for earlier times. */
const struct task *task_table_find(const struct task_table *table, int32_t pid, uint64_t time);

/* "<idle>" for pid 0, and TASK_NO_NAME if no file says. */
const char *task_table_name(const struct task_table *table, int32_t pid, uint64_t time);

/* @pid itself if no file says. */
int32_t task_table_process(const struct task_table *table, int32_t pid, uint64_t time);

/* A thread moves with its process. */
const char *task_table_cgroup(const struct task_table *table, int32_t pid, uint64_t time);

/* By pid, and then by time. Never NULL. */
const struct task *task_table_all(const struct task_table *table, size_t *count);

#endif
