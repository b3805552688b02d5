/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Task names by pid with their history, and their text in a file. Thread-safe.
 *
 * While recording, each name has a slot of fixed size that is filled up with newlines, which
 * readers skip. A name can then be added or changed in place, a block of slots at a time.
 */
#ifndef FLYREC_FORMAT_NAMES_H
#define FLYREC_FORMAT_NAMES_H

#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"

#define NAMES_SLOT_SIZE 32
#define NAMES_BLOCK_SLOTS 128
#define NAMES_BLOCK_SIZE ((size_t)NAMES_BLOCK_SLOTS * NAMES_SLOT_SIZE)

struct names;

enum sighting_kind {
	TASK_SEEN, /* the change happened at some earlier time */
	TASK_BORN,
	TASK_RENAMED,
	TASK_MOVED,    /* to another cgroup */
	TASK_FORMERLY, /* had this name until the rename that follows */
};

/* What an event or /proc says of a task. */
struct task_sighting {
	enum sighting_kind kind;
	uint32_t pid;
	const char *name;   /* or NULL */
	const char *cgroup; /* or NULL; "" for a birth into a cgroup that the event does not name */
	uint32_t parent;    /* of a birth */
	uint32_t sibling;   /* an older thread of its process, itself if it is the first, or 0 */
	uint64_t time;	    /* of two names for one pid, the later is right */
	uint64_t trace_time; /* of an event, by the trace's clock */
};

struct names *names_new(void);
void names_free(struct names *names);

/* Stores @name unless the pid has a name from a later @time. Time 0 never replaces a name. */
void names_set(struct names *names, uint32_t pid, const char *name, uint64_t time);

bool names_get(struct names *names, uint32_t pid, char *out, size_t size);

/* Returns 0 if the process of the task @pid is unknown. */
uint32_t names_get_process(struct names *names, uint32_t pid);

/* As names_set(), and adds any change to the history; see task-history.h. */
void names_note(struct names *names, const struct task_sighting *task);

/* Takes the next task that was born into an unknown cgroup. Returns 0 if there is none. */
uint32_t names_take_unplaced(struct names *names);

/* A number that changes with the history. */
uint64_t names_history_edition(struct names *names);
size_t names_history_size(struct names *names);
void names_encode_history(struct names *names, struct buffer *out);
/* Appends the lines of history that are new since the last call. */
void names_take_new_history(struct names *names, struct buffer *out);
/*
 * Adds lines of history, after their tasks' names, and those of mapping-history.h. With @replace,
 * they are all that is known.
 */
void names_parse_history(struct names *names, const char *text, bool replace);
/* Keeps only the history from @time on, by the trace's clock. */
void names_forget_before(struct names *names, uint64_t time);

/* Appends a line of pid and process id for each task whose process is known. */
void names_encode_tgids(struct names *names, struct buffer *out);

/* Takes such lines in, for the tasks that have a name. */
void names_parse_tgids(struct names *names, const char *text);

/* Outranks guessed names (time 0), and is outranked by any event. */
#define TIME_OF_SAVED_NAMES 1

/* Takes in lines of pid, space and name, and skips any other line. */
void names_parse(struct names *names, const char *text, uint64_t time);

/* Takes both locks, so one table must be private to the caller. Returns -1 without memory. */
int names_add_all(struct names *to, struct names *from);

/* Removes the tasks for which @keep is false. All blocks count as changed afterwards. */
void names_prune(struct names *names, bool (*keep)(void *context, uint32_t pid, uint64_t time),
		 void *context);

/* Whether a name had to be dropped for lack of memory. */
bool names_incomplete(struct names *names);

size_t names_count(struct names *names);

/* The number of bytes that names_encode() would append. */
size_t names_text_size(struct names *names);

/* Appends as many names as fit in @limit bytes. */
void names_encode(struct names *names, size_t limit, struct buffer *out);

/* Makes all blocks count as changed. */
void names_touch_blocks(struct names *names);

/* Gives the first block from *@index on that has changed since it was last taken. */
bool names_take_changed_block(struct names *names, size_t *index, char block[NAMES_BLOCK_SIZE]);

#endif
