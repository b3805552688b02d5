/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/attribution.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

/* The id of ftrace:print is fixed, as TRACE_PRINT. */
#define MARKER_EVENT_ID 5

/* Ends the text as the kernel would. The pid follows, and then the kernel's own "\n". */
static const char tag[] = "\n\0flyrec";

static atomic_uint begun, ended;
static pthread_rwlock_t splices = PTHREAD_RWLOCK_INITIALIZER;

void attribution_begin(struct buffer *line, uint32_t pid)
{
	buffer_add(line, tag, sizeof(tag));
	buffer_add(line, &pid, sizeof(pid));

	/* Waits out the splices that were allowed before the count changed. */
	begun++;
	pthread_rwlock_wrlock(&splices);
	pthread_rwlock_unlock(&splices);
}

void attribution_end(void)
{
	ended++;
}

unsigned int attribution_count(void)
{
	return ended;
}

bool attribution_begin_splice(unsigned int read)
{
	if (pthread_rwlock_tryrdlock(&splices) != 0)
		return false;
	if (begun == read)
		return true;

	pthread_rwlock_unlock(&splices);
	return false;
}

void attribution_end_splice(void)
{
	pthread_rwlock_unlock(&splices);
}

static void apply_to_marker(uint8_t *event, size_t size, size_t text_offset)
{
	uint8_t *end = memchr(event + text_offset, '\n', size - text_offset);
	size_t rest = end ? size - (size_t)(end - event) : 0;

	if (rest < sizeof(tag) + sizeof(uint32_t) || memcmp(end, tag, sizeof(tag)) != 0)
		return;

	memcpy(event + EVENT_HEAD_SIZE - sizeof(uint32_t), end + sizeof(tag), sizeof(uint32_t));
	memset(end + 1, 0, rest - 1);
}

static void apply_to_page(const struct page_layout *layout, uint8_t *page)
{
	/* The text follows the writer's address, which is a long. */
	size_t text_offset = EVENT_HEAD_SIZE + layout->commit_size;
	struct page_cursor cursor;

	for (page_open(&cursor, layout, page); page_next_event(&cursor);)
		if (cursor.event_size > text_offset && page_event_id(&cursor) == MARKER_EVENT_ID)
			apply_to_marker(page + (cursor.event - page), cursor.event_size,
					text_offset);
}

void attribution_apply(const struct page_layout *layout, void *pages, size_t size)
{
	for (uint8_t *page = pages; size >= layout->size;
	     page += layout->size, size -= layout->size)
		apply_to_page(layout, page);
}
