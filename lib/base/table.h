/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Values of one size, found by a key of any bytes, and walked in the order in which they came. */
#ifndef FLYREC_BASE_TABLE_H
#define FLYREC_BASE_TABLE_H

#include <stddef.h>

/* Set @value_size, and zero the rest. A value stays in its place until it is removed. */
struct table {
	size_t value_size;
	size_t memory; /* about what the entries take */
	struct table_entry *entries;
};

/* Returns the value, or NULL. */
void *table_find(const struct table *table, const void *key, size_t key_size);
/* The same, but a missing value is added, zeroed. Returns NULL without memory. */
void *table_add(struct table *table, const void *key, size_t key_size);
void table_remove(struct table *table, void *value);
void table_clear(struct table *table);

/* These return a value, or NULL at the end. */
void *table_first(const struct table *table);
void *table_next(const void *value);
/* The key of @value, followed by a NUL. It is aligned as well as the value's size is. */
const void *table_key(const void *value);

#endif
