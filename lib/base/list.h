/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A doubly linked list whose links are embedded in its items. musl has no <sys/queue.h>. */
#ifndef FLYREC_BASE_LIST_H
#define FLYREC_BASE_LIST_H

#include <stddef.h>

struct list_link {
	struct list_link *previous;
	struct list_link *next;
	void *item;
};

/* A zeroed struct is an empty list, and a list can be moved by assignment. */
struct list {
	struct list_link *first;
	struct list_link *last;
};

static inline void list_insert_before(struct list *list, struct list_link *next,
				      struct list_link *link, void *item)
{
	*link = (struct list_link){ next ? next->previous : list->last, next, item };
	*(link->previous ? &link->previous->next : &list->first) = link;
	*(link->next ? &link->next->previous : &list->last) = link;
}

static inline void list_append(struct list *list, struct list_link *link, void *item)
{
	list_insert_before(list, NULL, link, item);
}

static inline void list_prepend(struct list *list, struct list_link *link, void *item)
{
	list_insert_before(list, list->first, link, item);
}

static inline void list_remove(struct list *list, const struct list_link *link)
{
	*(link->previous ? &link->previous->next : &list->first) = link->next;
	*(link->next ? &link->next->previous : &list->last) = link->previous;
}

/* These return an item, or NULL at the end. */
static inline void *list_first(const struct list *list)
{
	return list->first ? list->first->item : NULL;
}

static inline void *list_next(const struct list_link *link)
{
	return link->next ? link->next->item : NULL;
}

static inline void *list_pop(struct list *list)
{
	struct list_link *first = list->first;

	if (!first)
		return NULL;
	list->first = first->next;
	*(first->next ? &first->next->previous : &list->last) = NULL;
	return first->item;
}

#endif
