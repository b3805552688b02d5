/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Task names by pid, and their text in a file. Safe to use from several threads.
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

struct names *names_new(void);
void names_free(struct names *names);

/* Stores @name unless the pid has a name from a later @time. Time 0 never replaces a name. */
void names_set(struct names *names, uint32_t pid, const char *name, uint64_t time);

bool names_get(struct names *names, uint32_t pid, char *out, size_t size);

/* Links a named @pid to an older thread of its process, or to itself if it is the leader. */
void names_set_sibling(struct names *names, uint32_t pid, uint32_t sibling);

/* Appends a line of pid and process id for each task whose process is known. */
void names_encode_tgids(struct names *names, struct buffer *out);

/* Takes such lines in, for the tasks that have a name. */
void names_parse_tgids(struct names *names, const char *text);

/* Takes in lines of pid, space and name, and skips any other line. */
void names_parse(struct names *names, const char *text, uint64_t time);

/* Takes both locks, so one table must be private to the caller. Returns -1 without memory. */
int names_add_all(struct names *to, struct names *from);

/* Removes the names for which @keep is false. All blocks count as changed afterwards. */
void names_prune(struct names *names, bool (*keep)(void *context, uint32_t pid, uint64_t time),
		 void *context);

/* Whether a name had to be dropped for lack of memory. */
bool names_incomplete(struct names *names);

size_t names_count(struct names *names);

/* The number of bytes that names_encode() would append. */
size_t names_text_size(struct names *names);

/* Appends as many names as fit in @limit bytes. */
void names_encode(struct names *names, size_t limit, struct buffer *out);

/* Gives the first block from *@index on that has changed since it was last taken. */
bool names_take_changed_block(struct names *names, size_t *index, char block[NAMES_BLOCK_SIZE]);

#endif
