/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/table.h"

#include <search.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"

struct table_entry {
	struct list_link link;
	const void *key;
	size_t key_size;
	uint64_t value[]; /* and then the key */
};

static struct table_entry *entry_of(const void *value)
{
	return without_const((const char *)value - offsetof(struct table_entry, value));
}

static size_t entry_size(const struct table *table, size_t key_size)
{
	return sizeof(struct table_entry) + table->value_size + key_size + 1;
}

static int compare(const void *a, const void *b)
{
	const struct table_entry *first = a, *second = b;

	if (first->key_size != second->key_size)
		return first->key_size < second->key_size ? -1 : 1;
	return memcmp(first->key, second->key, first->key_size);
}

void *table_find(const struct table *table, const void *key, size_t key_size)
{
	struct table_entry wanted = { .key = key, .key_size = key_size };
	struct table_entry *const *found = tfind(&wanted, &table->root, compare);

	return found ? (*found)->value : NULL;
}

void *table_add(struct table *table, const void *key, size_t key_size)
{
	void *value = table_find(table, key, key_size);
	struct table_entry *entry = value ? NULL : calloc(1, entry_size(table, key_size));

	if (!entry)
		return value;

	entry->key = memcpy((char *)entry->value + table->value_size, key, key_size);
	entry->key_size = key_size;
	if (!tsearch(entry, &table->root, compare)) {
		free(entry);
		return NULL;
	}

	list_append(&table->entries, &entry->link, entry->value);
	table->memory += entry_size(table, key_size);
	return entry->value;
}

void table_remove(struct table *table, void *value)
{
	struct table_entry *entry = entry_of(value);

	tdelete(entry, &table->root, compare);
	list_remove(&table->entries, &entry->link);
	table->memory -= entry_size(table, entry->key_size);
	free(entry);
}

void table_clear(struct table *table)
{
	tdestroy(table->root, free);
	*table = (struct table){ .value_size = table->value_size };
}

void *table_first(const struct table *table)
{
	return list_first(&table->entries);
}

void *table_next(const void *value)
{
	return list_next(&entry_of(value)->link);
}

const void *table_key(const void *value)
{
	return entry_of(value)->key;
}
