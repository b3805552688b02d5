/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "symbols/jit-map.h"

#include <string.h>

#include "base/io.h"

#define LARGEST_MAP (256 * MIB)
#define LONGEST_SEARCH 65536

struct jit_function {
	uint64_t start;
	uint64_t size;
	const char *name;
};

static int compare_starts(const void *first, const void *second)
{
	const struct jit_function *one = first, *other = second;

	return compare_numbers(one->start, other->start);
}

static bool add_function(struct jit_map *map, const char *line)
{
	struct jit_function function;
	char *rest;

	function.start = strtoull(line, &rest, 16);
	function.size = strtoull(rest, &rest, 16);
	function.name = rest + strspn(rest, " ");
	if (*rest != ' ' || !*function.name || !function.size)
		return true;

	map->largest = MAX(map->largest, function.size);
	return ARRAY_APPEND(map->functions, map->count, function);
}

/* The JIT may be writing its last line. */
void jit_map_read(struct jit_map *map, int fd)
{
	if (io_read_all(fd, &map->text, LARGEST_MAP) < 0 || !map->text.size)
		return;

	for (char *line = map->text.data, *end; (end = strchr(line, '\n')); line = end + 1) {
		*end = '\0';
		if (!add_function(map, line))
			break;
	}
	if (map->count)
		qsort(map->functions, map->count, sizeof(*map->functions), compare_starts);
}

void jit_map_clear(struct jit_map *map)
{
	buffer_clear(&map->text);
	free(map->functions);
	*map = (struct jit_map){ 0 };
}

const char *jit_map_find(const struct jit_map *map, uint64_t address)
{
	const struct jit_function *all = map->functions;
	size_t next = BISECT(map->count, i, all[i].start <= address);
	const char *name = NULL;

	for (size_t back = 1; back <= MIN(next, LONGEST_SEARCH); back++) {
		const struct jit_function *function = &all[next - back];

		if (address - function->start >= map->largest)
			break;
		if (address - function->start >= function->size)
			continue;
		if (name && strcmp(name, function->name) != 0)
			return NULL;
		name = function->name;
	}
	return name;
}
