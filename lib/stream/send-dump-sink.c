/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Notes where a dump's pages are and sends them at the close, where a failure can be refused. */
#include <stdlib.h>
#include <string.h>

#include "stream/send-sink.h"

struct send_dump_sink {
	struct sink sink;
	struct sent_file_setup setup;
	struct dump_sink_setup dump;
	struct sent_file *file;
	struct page_layout layout;
	uint32_t stream_count;
	struct pages *streams;
	uint8_t *frame;
};

static int take_metadata(UNUSED struct sink *base, UNUSED struct metadata *metadata,
			 UNUSED struct error *error)
{
	return 0;
}

static ssize_t take_pages(struct sink *base, const struct pages *pages, UNUSED struct error *error)
{
	((struct send_dump_sink *)base)->streams[pages->stream] = *pages;
	return (ssize_t)pages->size;
}

/* A loss mark on the first page is only the ring's ageing. */
static void count_losses(struct send_dump_sink *sink, uint32_t index, const struct tally *tally)
{
	struct cpustat *stat = sent_file_counts(sink->file, index);
	const struct pages *pages = &sink->streams[index];
	struct page_cursor cursor;

	stat->lost = tally->lost;
	stat->wrapped = tally->wrapped;
	stat->trimmed = tally->trimmed;
	memcpy(stat->kernel, tally->text, sizeof(stat->kernel));
	for (size_t i = 1; i < pages->size / sink->layout.size; i++) {
		page_open(&cursor, &sink->layout, pages->memory[i]);
		if (cursor.follows_loss) {
			stat->lost += MAX(cursor.lost, 1);
			stat->lost_exact &= cursor.lost > 0;
		}
	}
}

static int take_checkpoint(struct sink *base, const struct checkpoint *checkpoint,
			   UNUSED struct error *error)
{
	struct send_dump_sink *sink = (struct send_dump_sink *)base;

	for (uint32_t index = 0; index < sink->stream_count; index++)
		count_losses(sink, index, &checkpoint->tallies[index]);
	if (checkpoint->pages_dropped) {
		progress_lose_count(sink->dump.progress);
		progress_warn(sink->dump.progress, WINDOW_END_IS_MISSING);
	}
	return 0;
}

static int send_stream(struct send_dump_sink *sink, uint32_t index, struct error *error)
{
	const struct pages *pages = &sink->streams[index];
	size_t page_size = sink->layout.size;

	for (size_t done = 0; done < pages->size; done += FRAME_MAX_SIZE) {
		size_t size = (size_t)MIN(FRAME_MAX_SIZE, pages->size - done);

		for (size_t at = 0; at < size; at += page_size)
			memcpy(sink->frame + at, pages->memory[(done + at) / page_size], page_size);
		if (done == 0)
			page_forget_loss(&sink->layout, sink->frame);
		if (sent_file_add_pages(sink->file, index, sink->frame, size, error) < 0)
			return -1;
	}
	return 0;
}

static int send_dump(struct send_dump_sink *sink, const struct firing *trigger, struct error *error)
{
	struct sender *sender = sink->setup.sender;
	struct status status;

	/* A receiver with a limit needs the sizes first, to keep the newest pages of every ring. */
	for (uint32_t index = 0; index < sink->stream_count; index++)
		sent_file_counts(sink->file, index)->bytes = sink->streams[index].size;
	if (sent_file_begin(sink->file, "", error) < 0)
		return -1;

	for (uint32_t index = 0; index < sink->stream_count; index++) {
		sent_file_counts(sink->file, index)->bytes = 0;
		if (send_stream(sink, index, error) < 0)
			return -1;
	}

	progress_get(sink->dump.progress, &status);
	if (sent_file_end(sink->file, status.reason, trigger, error) < 0)
		return -1;
	return sender_can_retry(sender) ? sender_hang_up(sender, error) : 0;
}

static void free_sink(struct send_dump_sink *sink)
{
	sent_file_free(sink->file);
	free(sink->streams);
	free(sink->frame);
	free(sink);
}

static bool close_sink(struct sink *base, const struct sink_end *end)
{
	struct send_dump_sink *sink = (struct send_dump_sink *)base;
	const struct dump_sink_setup *dump = &sink->dump;
	struct error error;
	bool complete = send_dump(sink, end->trigger, &error) == 0;

	if (!complete && dump->refusal) {
		*dump->refusal = error;
	} else {
		if (!complete)
			progress_fail(dump->progress, &error);
		sent_file_publish(sink->file, dump->progress, complete, dump->order->ticket);
	}

	free_sink(sink);
	return complete;
}

struct sink *send_dump_sink_new(const struct sent_file_setup *setup,
				const struct dump_sink_setup *dump, struct error *error)
{
	static const struct sink_ops ops = { .metadata = take_metadata,
					     .pages = take_pages,
					     .checkpoint = take_checkpoint,
					     .close = close_sink };
	struct send_dump_sink *sink = alloc_zeroed(sizeof(*sink), error);

	if (!sink)
		return NULL;

	*sink = (struct send_dump_sink){
		{ .ops = &ops },
		*setup,
		*dump,
		.file = sent_file_new(setup, error),
		.layout = metadata_layout(setup->metadata),
		.stream_count = metadata_description(setup->metadata)->stream_count,
		.frame = malloc(FRAME_MAX_SIZE),
	};
	sink->streams = calloc(sink->stream_count, sizeof(*sink->streams));
	if (sink->file && sink->frame && sink->streams)
		return &sink->sink;

	error_no_memory(error);
	free_sink(sink);
	return NULL;
}
