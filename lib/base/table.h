/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Values of one size, found by a key of any bytes, and walked in the order in which they came. */
#ifndef FLYREC_BASE_TABLE_H
#define FLYREC_BASE_TABLE_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define TABLE_RECENT 16

/* Set @value_size, and zero the rest. A value stays in its place until it is removed. */
struct table {
	size_t value_size;
	size_t memory; /* about what the entries take */
	struct table_entry *entries;
	struct table_entry *recent[TABLE_RECENT];
};

/* Most keys are a number or two, so it takes four bytes at a time. */
static inline uint32_t table_hash(const void *key, size_t size)
{
	const uint8_t *bytes = key;
	uint64_t hash = size;

	for (size_t at = 0; at < size;) {
		uint32_t word = bytes[at];

		if (size - at >= sizeof(word))
			memcpy(&word, bytes + at, sizeof(word));
		at += size - at >= sizeof(word) ? sizeof(word) : 1;
		hash = ((hash << 23 | hash >> 41) ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	}
	return (uint32_t)(hash >> 32);
}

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
