/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The processes' mappings in some files. Each file answers for its own time alone, since anything
 * may have happened between two.
 */
#ifndef FLYREC_READ_MAPPING_TABLE_H
#define FLYREC_READ_MAPPING_TABLE_H

#include "format/header.h"
#include "format/mapping-history.h"

/* Initialise to zero. */
struct mapping_table {
	struct mapping_period *periods; /* the latest first */
	size_t count;
};

/* Add the files from the latest to the earliest. Returns -1 without memory. */
int mapping_table_add(struct mapping_table *table, const struct header *header, uint64_t start);
void mapping_table_clear(struct mapping_table *table);

bool mapping_table_is_empty(const struct mapping_table *table);

/* What @process had at @address at @time, or NULL. */
const struct mapping *mapping_table_find(const struct mapping_table *table, uint32_t process,
					 uint64_t address, uint64_t time);

/* Appends the lines that say the same of these @processes from @from to @to. */
void mapping_table_encode(const struct mapping_table *table, const struct counts *processes,
			  uint64_t from, uint64_t to, struct buffer *out);

#endif
