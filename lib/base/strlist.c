/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/strlist.h"

#include <string.h>

#include "base/macros.h"

#define SMALLEST_BLOCK 256
#define LARGEST_BLOCK (64 * KIB)

/* The kernel's lists have thousands of short names, which are not worth an allocation each. */
struct strlist_block {
	struct strlist_block *previous;
	size_t size;
	size_t used;
	char bytes[];
};

static char *store(struct strlist *list, const char *text, size_t length)
{
	struct strlist_block *block = list->blocks;
	char *copy;

	if (!block || block->size - block->used <= length) {
		size_t size = block ? MIN(2 * block->size, LARGEST_BLOCK) : SMALLEST_BLOCK;

		size = MAX(size, length + 1);
		block = malloc(sizeof(*block) + size);
		if (!block)
			return NULL;

		*block = (struct strlist_block){ .previous = list->blocks, .size = size };
		list->blocks = block;
	}

	copy = memcpy(block->bytes + block->used, text, length);
	copy[length] = '\0';
	block->used += length + 1;
	return copy;
}

static int add_span(struct strlist *list, const char *text, size_t length)
{
	char *copy = store(list, text, length);

	return copy && ARRAY_APPEND(list->items, list->count, copy) ? 0 : -1;
}

int strlist_add(struct strlist *list, const char *text)
{
	return add_span(list, text, strlen(text));
}

int strlist_add_split(struct strlist *list, const char *text, const char *separators)
{
	for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
		size_t length = strcspn(text, separators);

		if (add_span(list, text, length) < 0)
			return -1;
		text += length;
	}

	return 0;
}

int strlist_add_all(struct strlist *list, const struct strlist *more)
{
	for (size_t i = 0; i < more->count; i++)
		if (strlist_add(list, more->items[i]) < 0)
			return -1;

	return 0;
}

void strlist_remove_if(struct strlist *list,
		       bool (*unwanted)(const char *item, const void *context), const void *context)
{
	size_t kept = 0;

	for (size_t i = 0; i < list->count; i++)
		if (!unwanted(list->items[i], context))
			list->items[kept++] = list->items[i];
	list->count = kept;
}

static bool is_listed(const char *item, const void *sorted)
{
	return strlist_sorted_contains(sorted, item);
}

void strlist_remove_all(struct strlist *list, const struct strlist *unwanted)
{
	strlist_remove_if(list, is_listed, unwanted);
}

void strlist_join(const struct strlist *list, const char *before, const char *after,
		  struct buffer *out)
{
	for (size_t i = 0; i < list->count; i++) {
		buffer_add_text(out, before);
		buffer_add_text(out, list->items[i]);
		buffer_add_text(out, after);
	}
}

static int compare_items(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void strlist_sort_unique(struct strlist *list)
{
	size_t kept = 1;

	if (!list->count)
		return;

	qsort(list->items, list->count, sizeof(*list->items), compare_items);
	for (size_t i = 1; i < list->count; i++)
		if (strcmp(list->items[i], list->items[kept - 1]) != 0)
			list->items[kept++] = list->items[i];
	list->count = kept;
}

bool strlist_contains(const struct strlist *list, const char *text)
{
	for (size_t i = 0; i < list->count; i++)
		if (strcmp(list->items[i], text) == 0)
			return true;

	return false;
}

bool strlist_sorted_contains(const struct strlist *list, const char *text)
{
	return list->count &&
	       bsearch(&text, list->items, list->count, sizeof(*list->items), compare_items);
}

bool strlist_equal(const struct strlist *a, const struct strlist *b)
{
	if (a->count != b->count)
		return false;

	for (size_t i = 0; i < a->count; i++)
		if (strcmp(a->items[i], b->items[i]) != 0)
			return false;

	return true;
}

void strlist_clear(struct strlist *list)
{
	while (list->blocks) {
		struct strlist_block *previous = list->blocks->previous;

		free(list->blocks);
		list->blocks = previous;
	}

	free(list->items);
	*list = (struct strlist){ 0 };
}
