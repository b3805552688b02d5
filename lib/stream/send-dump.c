/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stream/send-dump.h"

#include "stream/sent-file.h"

static int send_stream(struct sent_file *file, const struct page_layout *layout, uint32_t index,
		       struct dump_pages pages, struct error *error)
{
	CLEANUP(buffer_clear) struct buffer frame = { 0 };

	for (size_t done = 0; done < pages.count; done += frame.size / layout->size) {
		buffer_truncate(&frame, 0);
		for (size_t i = done;
		     i < pages.count && frame.size < FRAME_MAX_SIZE && !frame.failed; i++)
			buffer_add(&frame, dump_page(&pages, i), layout->size);
		if (frame.failed)
			return error_no_memory(error);

		if (done == 0)
			page_forget_loss(layout, (uint8_t *)frame.data);
		if (sent_file_add_pages(file, index, (uint8_t *)frame.data, frame.size, error) < 0)
			return -1;
	}
	return 0;
}

static int send_file(struct sender *sender, struct sent_file *file, const struct snapshot *snapshot,
		     const struct dump_target *target, struct error *error)
{
	struct page_layout layout = metadata_layout(sender_metadata(sender));

	/* A receiver with a limit needs the sizes first, to keep the newest pages of every ring. */
	for (uint32_t index = 0; index < snapshot->stream_count; index++) {
		struct cpustat *stat = sent_file_counts(file, index);
		struct dump_pages pages = snapshot_pages(snapshot, index);

		pages_count_losses(&pages, &layout, &snapshot->counts->tallies[index], stat);
		stat->bytes = (uint64_t)pages.count * layout.size;
	}
	if (snapshot->counts->pages_dropped) {
		progress_lose_count(target->result);
		progress_warn(target->result, WINDOW_END_IS_MISSING);
	}
	if (sent_file_begin(file, "", error) < 0)
		return -1;

	for (uint32_t index = 0; index < snapshot->stream_count; index++) {
		sent_file_counts(file, index)->bytes = 0;
		if (send_stream(file, &layout, index, snapshot_pages(snapshot, index), error) < 0)
			return -1;
	}

	if (sent_file_end(file, progress_get(target->result).reason, &target->order->trigger,
			  error) < 0)
		return -1;
	return sender_can_retry(sender) ? sender_hang_up(sender, error) : 0;
}

bool dump_to_sender(struct sender *sender, struct output *output, const struct snapshot *snapshot,
		    const struct dump_target *target)
{
	struct error error;
	struct sent_file *file = sent_file_new(sender, output, target->result, &error);
	bool complete;

	/* A lack of memory is reported as for a local file. */
	if (!file)
		return dump_to_file(output, sender_metadata(sender), NULL, target);

	complete = send_file(sender, file, snapshot, target, &error) == 0;
	if (!complete && target->refusal) {
		*target->refusal = error;
	} else {
		if (!complete)
			progress_fail(target->result, &error);
		sent_file_publish(file, target->result, complete, target->order->ticket);
	}

	sent_file_free(file);
	return complete;
}
