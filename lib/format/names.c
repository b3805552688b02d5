/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/names.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "base/thread.h"
#include "format/names-private.h"
#include "format/words.h"

#define LONGEST_LINEAGE 1024

struct names *names_new(void)
{
	struct names *names = calloc(1, sizeof(*names));

	if (names)
		mutex_init_inheriting(&names->lock);
	return names;
}

void names_free(struct names *names)
{
	if (!names)
		return;

	for (size_t slot = 0; slot < names->count; slot++)
		free(names_entry_at(names, slot)->cgroup);
	for (size_t i = 0; i < ARRAY_SIZE(names->leaves); i++)
		free(names->leaves[i]);
	for (size_t i = 0; i < BLOCK_LIMIT && names->blocks[i]; i++)
		free(names->blocks[i]);
	buffer_clear(&names->history);
	buffer_clear(&names->unplaced);
	pthread_mutex_destroy(&names->lock);
	free(names);
}

struct entry *names_entry_at(const struct names *names, size_t slot)
{
	return &names->blocks[slot / NAMES_BLOCK_SLOTS]->entries[slot % NAMES_BLOCK_SLOTS];
}

static size_t format_line(const struct entry *entry, char line[NAMES_SLOT_SIZE])
{
	text_format(line, NAMES_SLOT_SIZE, "%" PRIu32 " %s\n", entry->pid, entry->name);
	return strlen(line);
}

static bool find_slot(struct names *names, uint32_t pid, size_t *slot)
{
	uint32_t **leaf = &names->leaves[pid / PIDS_PER_LEAF];

	if (!*leaf)
		*leaf = calloc(PIDS_PER_LEAF, sizeof(**leaf));
	if (!*leaf)
		return false;

	if (!(*leaf)[pid % PIDS_PER_LEAF]) {
		struct block **block = &names->blocks[names->count / NAMES_BLOCK_SLOTS];

		if (!*block)
			*block = calloc(1, sizeof(**block));
		if (!*block)
			return false;
		(*leaf)[pid % PIDS_PER_LEAF] = ++names->count;
	}

	*slot = (*leaf)[pid % PIDS_PER_LEAF] - 1;
	return true;
}

/*
 * A reader drops all names after a line that it cannot parse. trace-cmd fails on a blank name or a
 * newline, and LISA on bytes that are not UTF-8.
 */
void names_clean(char out[NAME_SIZE], const char *name)
{
	text_format(out, NAME_SIZE, "%.*s", NAME_SIZE - 1, *name ? name : "<unnamed>");
	text_make_printable(out);
	if (out[0] == ' ')
		out[0] = '_';
}

static void replace_entry(struct names *names, size_t slot, const struct entry *update)
{
	struct entry *entry = names_entry_at(names, slot);
	char line[NAMES_SLOT_SIZE];

	if (entry->pid && (update->time == 0 || update->time < entry->time))
		return;

	if (strcmp(entry->name, update->name) != 0) {
		names->text_size -= entry->pid ? format_line(entry, line) : 0;
		names->text_size += format_line(update, line);
		names->blocks[slot / NAMES_BLOCK_SLOTS]->changed = true;
	}
	entry->time = update->time;
	entry->pid = update->pid;
	memcpy(entry->name, update->name, sizeof(entry->name));
}

struct entry *names_store(struct names *names, uint32_t pid, const char *name, uint64_t time)
{
	struct entry update = { .time = time, .pid = pid };
	size_t slot;

	if (pid == 0 || pid >= PID_LIMIT)
		return NULL;
	if (!find_slot(names, pid, &slot)) {
		names->incomplete = true;
		return NULL;
	}

	names_clean(update.name, name);
	replace_entry(names, slot, &update);
	return names_entry_at(names, slot);
}

void names_set(struct names *names, uint32_t pid, const char *name, uint64_t time)
{
	GUARD(&names->lock);
	names_store(names, pid, name, time);
}

struct entry *names_find(const struct names *names, uint32_t pid)
{
	const uint32_t *leaf = pid < PID_LIMIT ? names->leaves[pid / PIDS_PER_LEAF] : NULL;

	return leaf && leaf[pid % PIDS_PER_LEAF] ?
		       names_entry_at(names, leaf[pid % PIDS_PER_LEAF] - 1) :
		       NULL;
}

bool names_get(struct names *names, uint32_t pid, char *out, size_t size)
{
	const struct entry *entry;
	GUARD(&names->lock);

	entry = names_find(names, pid);
	if (entry)
		text_format(out, size, "%s", entry->name);
	return entry != NULL;
}

/* Reused pids can make the sibling links a cycle. The result is cached in @entry->sibling. */
uint32_t names_find_process(const struct names *names, struct entry *entry)
{
	const struct entry *older = entry;

	for (int steps = 0; older && steps < LONGEST_LINEAGE; steps++) {
		if (older->sibling == older->pid)
			return entry->sibling = older->pid;
		older = names_find(names, older->sibling);
	}

	return 0;
}

uint32_t names_get_process(struct names *names, uint32_t pid)
{
	GUARD(&names->lock);

	return names_find_process(names, names_find(names, pid));
}

void names_encode_tgids(struct names *names, struct buffer *out)
{
	GUARD(&names->lock);

	for (size_t slot = 0; slot < names->count; slot++) {
		struct entry *entry = names_entry_at(names, slot);
		uint32_t process = names_find_process(names, entry);

		if (process)
			buffer_printf(out, "%" PRIu32 " %" PRIu32 "\n", entry->pid, process);
	}
}

void names_parse_tgids(struct names *names, const char *text)
{
	GUARD(&names->lock);

	for (struct pid_line line = { 0 }; pid_line_next(text, &line);) {
		unsigned long process = line.value.length ? strtoul(line.value.start, NULL, 10) : 0;
		struct entry *entry = names_find(names, line.pid);

		if (entry && process && process < PID_LIMIT)
			entry->sibling = (uint32_t)process;
	}
}

void names_parse(struct names *names, const char *text, uint64_t time)
{
	for (struct pid_line line = { 0 }; pid_line_next(text, &line);) {
		char name[NAME_SIZE];

		/* The kernel prints "<...>" for a name that it has forgotten. */
		if (!line.value.length || line.pid >= PID_LIMIT ||
		    text_starts_with(line.value.start, "<...>"))
			continue;
		text_format(name, sizeof(name), "%.*s", line.value.length, line.value.start);
		names_set(names, line.pid, name, time);
	}
}

int names_add_all(struct names *to, struct names *from)
{
	size_t added, slot;

	GUARD(&from->lock);
	pthread_mutex_lock(&to->lock);
	for (added = 0; added < from->count; added++) {
		const struct entry *entry = names_entry_at(from, added);

		if (!find_slot(to, entry->pid, &slot))
			break;
		replace_entry(to, slot, entry);
		names_entry_at(to, slot)->sibling = entry->sibling;
	}
	if (from->history.size > to->history.size) {
		buffer_clear(&to->history);
		buffer_add(&to->history, from->history.data, from->history.size);
		to->history_edition++;
		to->history_taken = 0;
	}
	pthread_mutex_unlock(&to->lock);
	return added == from->count ? 0 : -1;
}

static void free_unused_memory(struct names *names)
{
	static const uint32_t no_pids[PIDS_PER_LEAF];

	for (size_t i = 0; i < BLOCK_LIMIT && names->blocks[i]; i++) {
		names->blocks[i]->changed = true;
		if (i * NAMES_BLOCK_SLOTS >= names->count) {
			free(names->blocks[i]);
			names->blocks[i] = NULL;
		}
	}

	for (size_t i = 0; i < ARRAY_SIZE(names->leaves); i++) {
		if (names->leaves[i] && memcmp(names->leaves[i], no_pids, sizeof(no_pids)) == 0) {
			free(names->leaves[i]);
			names->leaves[i] = NULL;
		}
	}
}

void names_prune(struct names *names, bool (*keep)(void *context, uint32_t pid, uint64_t time),
		 void *context)
{
	uint32_t kept = 0;
	GUARD(&names->lock);

	/* Resolve the processes first: a sibling link may lead through an entry that is pruned. */
	for (size_t slot = 0; slot < names->count; slot++)
		names_find_process(names, names_entry_at(names, slot));

	for (size_t slot = 0; slot < names->count; slot++) {
		struct entry entry = *names_entry_at(names, slot);
		uint32_t *place =
			&names->leaves[entry.pid / PIDS_PER_LEAF][entry.pid % PIDS_PER_LEAF];
		char line[NAMES_SLOT_SIZE];

		*names_entry_at(names, slot) = (struct entry){ 0 };
		*place = keep(context, entry.pid, entry.time) ? ++kept : 0;
		if (*place) {
			*names_entry_at(names, kept - 1) = entry;
		} else {
			names->text_size -= format_line(&entry, line);
			free(entry.cgroup);
		}
	}

	names->count = kept;
	free_unused_memory(names);
	names_prune_history(names);
}

bool names_incomplete(struct names *names)
{
	GUARD(&names->lock);

	return names->incomplete || names->history.failed;
}

size_t names_count(struct names *names)
{
	GUARD(&names->lock);

	return names->count;
}

size_t names_text_size(struct names *names)
{
	GUARD(&names->lock);

	return names->text_size;
}

void names_encode(struct names *names, size_t limit, struct buffer *out)
{
	GUARD(&names->lock);

	for (size_t slot = 0; slot < names->count; slot++) {
		char line[NAMES_SLOT_SIZE];
		size_t length = format_line(names_entry_at(names, slot), line);

		if (length > limit)
			break;
		buffer_add(out, line, length);
		limit -= length;
	}
}

static void encode_block(const struct block *block, char out[NAMES_BLOCK_SIZE])
{
	memset(out, '\n', NAMES_BLOCK_SIZE);
	for (size_t i = 0; i < NAMES_BLOCK_SLOTS && block->entries[i].pid; i++) {
		char *slot = out + i * NAMES_SLOT_SIZE;

		slot[format_line(&block->entries[i], slot)] = '\n';
	}
}

void names_touch_blocks(struct names *names)
{
	GUARD(&names->lock);
	for (size_t i = 0; i < BLOCK_LIMIT && names->blocks[i]; i++)
		names->blocks[i]->changed = true;
}

bool names_take_changed_block(struct names *names, size_t *index, char block[NAMES_BLOCK_SIZE])
{
	GUARD(&names->lock);
	for (; *index < BLOCK_LIMIT && names->blocks[*index]; ++*index) {
		if (names->blocks[*index]->changed) {
			encode_block(names->blocks[*index], block);
			names->blocks[*index]->changed = false;
			return true;
		}
	}

	return false;
}
