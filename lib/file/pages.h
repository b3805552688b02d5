/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What reaches an output: runs of ring-buffer pages, and checkpoints between them. */
#ifndef FLYREC_FILE_PAGES_H
#define FLYREC_FILE_PAGES_H

#include "format/cpustat.h"
#include "format/page.h"
#include "status/status.h"

#define WINDOW_END_IS_MISSING \
	"the end of the window is missing: there was no memory for it (see max-buffer-memory), or a ring could not be read"

/* Consecutive pages of one ring. @stream is the ring's index in the file. */
struct pages {
	uint32_t stream;
	size_t size;
	int pipe_fd;	      /* the pages are next in this pipe; or -1 */
	const uint8_t *bytes; /* or they are here, aligned, until the call returns */
	bool begins_batch;
	bool checkpoint_follows;
	unsigned int backlog_percent; /* of the queue behind them */
};

/* All of one ring's pages in a dump. A history's can be larger than the address space. */
struct dump_pages {
	size_t count;
	/* The page is valid until the next call, for any ring of the dump. */
	const uint8_t *(*fetch)(const void *source, size_t index);
	const void *source;
	/* May be NULL. Spares a fetch: the events of a page that follows no loss; or 0 if unknown.
	 */
	uint32_t (*recall)(const void *source, size_t index);
};

static inline const uint8_t *dump_page(const struct dump_pages *pages, size_t index)
{
	return pages->fetch(pages->source, index);
}

uint32_t dump_page_events(const struct dump_pages *pages, const struct page_layout *layout,
			  size_t index);

/* The first @size bytes of @pages, read into @spare if in a pipe. NULL with errno set. */
const uint8_t *pages_take(const struct pages *pages, size_t size, uint8_t *spare);

/* What became of a ring's events since the session began. */
struct tally {
	uint64_t read;
	uint64_t lost;
	uint64_t waiting;
	uint64_t time; /* of these counts at the latest, by the trace's clock; or 0 */
	bool wrapped;  /* in a dump: older events were overwritten */
	bool trimmed;  /* or they were not asked for */
	char text[CPUSTAT_KERNEL_SIZE];
};

/* Gives @stat the losses of one ring in a dump: those in @tally, and those that its @pages mark. */
void pages_count_losses(const struct dump_pages *pages, const struct page_layout *layout,
			const struct tally *tally, struct cpustat *stat);

/* Follows the pages that it counts. Times are by monotonic_ms(). */
struct checkpoint {
	uint64_t time;	 /* all events from before this are in the pages */
	uint64_t cut_at; /* when the tallies were read */
	bool last;
	bool pages_dropped; /* the rings had events that did not reach the output */
	unsigned int backlog_percent;
	const struct wall_clock *wall_clock; /* these three are borrowed, and may be NULL */
	const struct buffer *coverage;
	const struct buffer *other_options;
	struct file_order order; /* if it has a reason, later pages go into a new file */
	struct tally tallies[];	 /* one for each ring */
};

#endif
