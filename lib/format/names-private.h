/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The inside of the table of names, which names.c shares with names-history.c. */
#ifndef FLYREC_FORMAT_NAMES_PRIVATE_H
#define FLYREC_FORMAT_NAMES_PRIVATE_H

#include <pthread.h>

#include "format/names.h"

#define PID_LIMIT (4U * 1024 * 1024) /* the kernel's PID_MAX_LIMIT */
#define NAME_SIZE 16		     /* the kernel's TASK_COMM_LEN */
#define BLOCK_LIMIT (PID_LIMIT / NAMES_BLOCK_SLOTS)
#define PIDS_PER_LEAF 1024U

struct entry {
	uint64_t time;
	uint32_t pid;
	uint32_t sibling;
	char name[NAME_SIZE];
	bool has_history;
	uint64_t
		changed_at; /* the time of its latest line there, and of the latest on its cgroup */
	uint64_t placed_at;
	char *cgroup; /* of a process; or NULL */
};

struct block {
	bool changed;
	struct entry entries[NAMES_BLOCK_SLOTS];
};

struct names {
	pthread_mutex_t lock;
	uint32_t count;
	size_t text_size;
	bool incomplete;
	struct buffer history;
	uint64_t history_edition;
	size_t history_taken;
	size_t history_after_trim;
	struct buffer unplaced; /* of uint32_t */
	/* Pids come in dense runs, so two levels of arrays map a pid to its slot number plus 1. */
	uint32_t *leaves[PID_LIMIT / PIDS_PER_LEAF];
	struct block *blocks[BLOCK_LIMIT];
};

/* For the holder of the lock. Storing returns NULL for a pid that it cannot keep. */
struct entry *names_store(struct names *names, uint32_t pid, const char *name, uint64_t time);
struct entry *names_find(const struct names *names, uint32_t pid);
/* Returns 0 if it is unknown. */
uint32_t names_find_process(const struct names *names, struct entry *entry);
void names_clean(char out[NAME_SIZE], const char *name);

/* Drops the history of tasks that the table no longer has. */
void names_prune_history(struct names *names);
struct entry *names_entry_at(const struct names *names, size_t slot);

#endif
