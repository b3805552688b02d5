/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/table.h"

#include "base/macros.h"

#define HASH_NONFATAL_OOM 1
#define HASH_FUNCTION(key, size, hash) ((hash) = table_hash(key, size))
#include <uthash.h>

struct table_entry {
	UT_hash_handle hh;
	uint64_t value[]; /* and then the key */
};

static struct table_entry *entry_of(const void *value)
{
	return without_const((const char *)value - offsetof(struct table_entry, value));
}

static void *value_of(struct table_entry *entry)
{
	return entry ? entry->value : NULL;
}

static size_t entry_size(const struct table *table, size_t key_size)
{
	return sizeof(struct table_entry) + table->value_size + key_size + 1;
}

void *table_find(const struct table *table, const void *key, size_t key_size)
{
	struct table_entry *entry;

	/* A pid is the commonest key, and a constant size needs no loop and no call. */
	if (key_size == sizeof(int32_t))
		HASH_FIND(hh, table->entries, key, sizeof(int32_t), entry);
	else
		HASH_FIND(hh, table->entries, key, (unsigned int)key_size, entry);
	return value_of(entry);
}

static void *find_or_add(struct table *table, const void *key, size_t key_size)
{
	void *value = table_find(table, key, key_size);
	struct table_entry *entry = value ? NULL : calloc(1, entry_size(table, key_size));
	const void *own_key;

	if (!entry)
		return value;

	own_key = memcpy((char *)entry->value + table->value_size, key, key_size);
	HASH_ADD_KEYPTR(hh, table->entries, own_key, (unsigned int)key_size, entry);
	if (!entry->hh.tbl) {
		free(entry);
		return NULL;
	}

	table->memory += entry_size(table, key_size);
	return entry->value;
}

/* The same few pids come again and again, and this spares them the way through the buckets. */
void *table_add(struct table *table, const void *key, size_t key_size)
{
	struct table_entry **recent;
	uint32_t number;
	void *value;

	if (key_size != sizeof(number))
		return find_or_add(table, key, key_size);

	memcpy(&number, key, sizeof(number));
	recent = &table->recent[number % TABLE_RECENT];
	if (*recent && memcmp((*recent)->hh.key, &number, sizeof(number)) == 0)
		return (*recent)->value;

	value = find_or_add(table, key, key_size);
	*recent = value ? entry_of(value) : NULL;
	return value;
}

void table_remove(struct table *table, void *value)
{
	struct table_entry *entry = entry_of(value);

	memset(table->recent, 0, sizeof(table->recent));
	table->memory -= entry_size(table, entry->hh.keylen);
	HASH_DELETE(hh, table->entries, entry);
	free(entry);
}

void table_clear(struct table *table)
{
	struct table_entry *entry = table->entries, *next;

	HASH_CLEAR(hh, table->entries);
	for (; entry; entry = next) {
		next = entry->hh.next;
		free(entry);
	}
	*table = (struct table){ .value_size = table->value_size };
}

void *table_first(const struct table *table)
{
	return value_of(table->entries);
}

void *table_next(const void *value)
{
	return value_of(entry_of(value)->hh.next);
}

const void *table_key(const void *value)
{
	return entry_of(value)->hh.key;
}
