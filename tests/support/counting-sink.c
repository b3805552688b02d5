/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "counting-sink.h"

#include <errno.h>
#include <unistd.h>

static int start(struct sink *base, struct error *error)
{
	int gate_fd = ((struct counting_sink *)base)->gate_fd;

	return gate_fd < 0 || read(gate_fd, &(char){ 0 }, 1) == 1 ? 0 :
								    error_set(error, "no start");
}

static ssize_t take_pages(struct sink *base, const struct pages *pages, struct error *error)
{
	struct counting_sink *sink = (struct counting_sink *)base;
	size_t count = (size_t)MIN(pages->size / sink->page_size, sink->capacity - sink->pages);
	uint8_t page[64 * KIB];

	if (!count && sink->full_errno)
		return error_with_code(error, sink->full_errno, "the sink has failed");

	count = sink->most_at_once ? MIN(count, sink->most_at_once) : count;
	for (size_t i = 0; i < count; i++, sink->pages++) {
		if (read(pages->pipe_fd, page, sink->page_size) < 0)
			return error_errno(error, "cannot read the pipe");
		sink->checksum = sink->checksum * 31 + page[0];
	}
	return (ssize_t)(count * sink->page_size);
}

static int take_checkpoint(struct sink *base, const struct checkpoint *checkpoint,
			   UNUSED struct error *error)
{
	((struct counting_sink *)base)->checkpoints++;
	((struct counting_sink *)base)->checkpoints_after_loss += checkpoint->pages_dropped;
	return 0;
}

static int rotate(struct sink *base, UNUSED const struct checkpoint *boundary,
		  UNUSED struct error *error)
{
	((struct counting_sink *)base)->rotations++;
	return 0;
}

static bool close_sink(UNUSED struct sink *base, const struct sink_end *end)
{
	return end != NULL;
}

void counting_sink_init(struct counting_sink *sink, size_t page_size)
{
	static const struct sink_ops ops = { start, take_pages, take_checkpoint, rotate,
					     close_sink };

	*sink = (struct counting_sink){
		{ .ops = &ops }, page_size, .capacity = UINT64_MAX, .gate_fd = -1
	};
}
