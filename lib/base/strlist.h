/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A list of strings that owns them. Functions that add return -1 when memory runs out. */
#ifndef FLYREC_BASE_STRLIST_H
#define FLYREC_BASE_STRLIST_H

#include <stddef.h>

#include "base/buffer.h"

struct strlist {
	char **items;
	size_t count;
	struct strlist_block *blocks; /* hold the strings until the list is cleared */
};

int strlist_add(struct strlist *list, const char *text);

/* Splits @text at any of @separators, and adds the non-empty pieces. */
int strlist_add_split(struct strlist *list, const char *text, const char *separators);

int strlist_add_all(struct strlist *list, const struct strlist *more);

void strlist_remove_if(struct strlist *list,
		       bool (*unwanted)(const char *item, const void *context),
		       const void *context);

/* @unwanted must be sorted. */
void strlist_remove_all(struct strlist *list, const struct strlist *unwanted);

/* Appends each item, between @before and @after. */
void strlist_join(const struct strlist *list, const char *before, const char *after,
		  struct buffer *out);

void strlist_sort_unique(struct strlist *list);
bool strlist_contains(const struct strlist *list, const char *text);
bool strlist_sorted_contains(const struct strlist *list, const char *text);
bool strlist_equal(const struct strlist *a, const struct strlist *b);
void strlist_clear(struct strlist *list);

#endif
