/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "file/pages.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

const uint8_t *pages_take(const struct pages *pages, size_t size, uint8_t *spare)
{
	if (pages->bytes)
		return pages->bytes;

	for (size_t done = 0; done < size;) {
		ssize_t got = read(pages->pipe_fd, spare + done, size - done);

		if (got == 0)
			errno = EIO;
		if (got <= 0)
			return NULL;
		done += (size_t)got;
	}

	return spare;
}

static uint32_t recall(const struct dump_pages *pages, size_t index)
{
	return pages->recall ? pages->recall(pages->source, index) : 0;
}

uint32_t dump_page_events(const struct dump_pages *pages, const struct page_layout *layout,
			  size_t index)
{
	struct page_summary summary = { .events = recall(pages, index) };

	if (!summary.events)
		page_summarize(layout, dump_page(pages, index), &summary);
	return summary.events;
}

/* A loss mark on the first page is only the ring's ageing. */
void pages_count_losses(const struct dump_pages *pages, const struct page_layout *layout,
			const struct tally *tally, struct cpustat *stat)
{
	struct page_cursor cursor;

	stat->lost = tally->lost;
	stat->wrapped = tally->wrapped;
	stat->trimmed = tally->trimmed;
	memcpy(stat->kernel, tally->text, sizeof(stat->kernel));
	for (size_t i = 1; i < pages->count; i++) {
		if (recall(pages, i))
			continue;

		page_open(&cursor, layout, dump_page(pages, i));
		if (cursor.follows_loss) {
			stat->lost += MAX(cursor.lost, 1);
			stat->lost_exact &= cursor.lost > 0;
		}
	}
}
