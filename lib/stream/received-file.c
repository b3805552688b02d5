/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stream/received-file.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/thread.h"
#include "file/writer.h"
#include "stream/frame.h"

#define DIRECT_IO_ALIGNMENT (4 * KIB)

struct received_file {
	struct inbox *inbox;
	const struct sender_state *sender;
	struct progress *progress; /* the receiver's */
	struct progress *result;
	struct part *part;
	struct held_dump *held; /* takes the pages in place of the next two; or NULL */
	struct writer *writer;
	uint8_t *aligned; /* a copy of a frame's pages, for direct I/O */
	struct checkpoint *checkpoint;
	struct buffer text;
	bool stopped;
};

static bool has_events_or_lives(void *context, uint32_t pid, UNUSED uint64_t time)
{
	const void *const *sets = context;
	char name[NAMES_SLOT_SIZE];

	return counts_get(sets[0], pid) ||
	       names_get((struct names *)sets[1], pid, name, sizeof(name));
}

static void forget_tasks(void *context, UNUSED uint64_t time, const struct counts *pids)
{
	struct received_file *file = context;
	const void *sets[] = { pids, file->sender->names };

	names_prune(part_names(file->part), has_events_or_lives, (void *)sets);
}

/* Events that the sender has counted and that are in no page are lost. */
static void fill_checkpoint(struct received_file *file, bool last)
{
	const struct header *description = &file->sender->description;
	struct checkpoint *checkpoint = file->checkpoint;

	*checkpoint = (struct checkpoint){ .time = monotonic_ms(),
					   .last = last,
					   .pages_dropped = file->stopped,
					   .wall_clock = &description->wall_clock,
					   .coverage = &description->coverage.text };
	for (uint32_t index = 0; index < description->stream_count; index++) {
		const struct received_stream *stream = &file->sender->streams[index];
		const struct cpustat *claimed = &stream->claimed;
		struct tally *tally = &checkpoint->tallies[index];

		tally->read = claimed->earlier + stream->events;
		tally->lost = claimed->lost;
		tally->wrapped = claimed->wrapped;
		tally->trimmed = claimed->trimmed;
		memcpy(tally->text, claimed->kernel, sizeof(tally->text));
		if (!claimed->lost_exact)
			progress_lose_count(file->result);
	}
}

static void free_file(struct received_file *file)
{
	writer_stop(file->writer);
	free(file->aligned);
	part_free(file->part);
	held_dump_free(file->held);
	progress_free(file->result);
	buffer_clear(&file->text);
	free(file->checkpoint);
	free(file);
}

static bool may_cut_dump(const struct sender_state *sender, const struct part_setup *part)
{
	bool is_dump = false;

	for (uint32_t index = 0; index < sender->description.stream_count; index++)
		is_dump |= sender->streams[index].announced && !sender->streams[index].events;
	return is_dump && part->max_size &&
	       (!part->rotate_size || part->max_size <= part->rotate_size);
}

static int create_part(struct received_file *file, struct error *error)
{
	const struct sender_state *sender = file->sender;
	struct part_setup part;

	if (inbox_next(file->inbox, &part, error) < 0)
		return -1;

	part.progress = file->result;
	part.description = &sender->description;
	part.layout = sender->layout;
	part.with_tgids = sender->with_tgids;
	file->part = part_new(&part, error);
	if (!file->part)
		return -1;
	if (names_add_all(part_names(file->part), sender->names) < 0)
		return error_no_memory(error);

	if (may_cut_dump(sender, &part)) {
		file->held = held_dump_new(&sender->description, sender->layout, sender->streams,
					   part.max_size, error);
		return file->held ? 0 : -1;
	}

	fill_checkpoint(file, false);
	part_set_coverage(file->part, file->checkpoint->coverage);
	if (part_create(file->part, sender->metadata, error) < 0)
		return -1;
	return part_continue(file->part, file->checkpoint, error);
}

static int set_up(struct received_file *file, struct error *error)
{
	const struct header *description = &file->sender->description;

	file->result = progress_fork(file->progress, &(struct file_order){ 0 }, error);
	if (!file->result ||
	    progress_set_cpu_count(file->result, description->cpu_count, error) < 0)
		return -1;

	file->checkpoint = alloc_zeroed(sizeof(*file->checkpoint) +
						description->stream_count * sizeof(struct tally),
					error);
	if (!file->checkpoint || create_part(file, error) < 0)
		return -1;
	if (file->held)
		return 0;

	file->aligned = aligned_alloc(DIRECT_IO_ALIGNMENT, FRAME_MAX_SIZE);
	if (!file->aligned)
		return error_no_memory(error);

	file->writer = writer_start(file->part, forget_tasks, file, error);
	return file->writer ? 0 : -1;
}

struct received_file *received_file_create(struct inbox *inbox, const struct sender_state *sender,
					   struct progress *progress, struct error *error)
{
	struct received_file *file = alloc_zeroed(sizeof(*file), error);

	if (!file)
		return NULL;

	*file = (struct received_file){ inbox, sender, .progress = progress };
	if (set_up(file, error) == 0)
		return file;

	part_remove(file->part);
	free_file(file);
	return NULL;
}

struct names *received_file_names(struct received_file *file)
{
	return part_names(file->part);
}

bool received_file_is_held(const struct received_file *file)
{
	return file->held != NULL;
}

uint64_t received_file_size(const struct received_file *file)
{
	return file->held ? 0 : part_expected_size(file->part);
}

uint64_t received_file_data_size(const struct received_file *file)
{
	return file->held ? 0 : part_data_size(file->part);
}

/* The writer and its sync thread report limits and failures to the file's result. */
static bool takes_more(struct received_file *file, bool failed, const struct error *error)
{
	if (failed)
		progress_fail(file->result, error);
	file->stopped |= progress_end_is_asked(file->result);
	return !file->stopped;
}

bool received_file_add_pages(struct received_file *file, uint32_t stream, const void *bytes,
			     size_t size)
{
	/* A sender has a single page to send only at a checkpoint. */
	struct pages pages = { stream,
			       size,
			       -1,
			       file->aligned,
			       .begins_batch = true,
			       .checkpoint_follows = size == file->sender->layout.size };
	struct error error;
	ssize_t taken = 0;

	if (file->held)
		return takes_more(file, held_dump_add(file->held, stream, bytes, size, &error) < 0,
				  &error);

	memcpy(file->aligned, bytes, size);
	while (takes_more(file, taken < 0, &error) && pages.size) {
		taken = writer_append(file->writer, &pages, &error);
		file->stopped = taken <= 0;
		pages.bytes += MAX(taken, 0);
		pages.size -= (size_t)MAX(taken, 0);
	}
	return !file->stopped;
}

bool received_file_checkpoint(struct received_file *file, bool last)
{
	struct error error;

	fill_checkpoint(file, last);
	if (!file->held && !last && writer_edition(file->writer) != file->sender->metadata.edition)
		writer_set_metadata(file->writer, file->sender->metadata);
	return takes_more(
		file, !file->held && writer_checkpoint(file->writer, file->checkpoint, &error) < 0,
		&error);
}

void received_file_set_text(struct received_file *file, const char *text, size_t size)
{
	buffer_clear(&file->text);
	buffer_add(&file->text, text, size);
}

static void add_notes(struct received_file *file, const struct received_end *end)
{
	const struct header *description = &file->sender->description;
	const char *remark = description->remark;

	part_set_date(file->part, description->date_us);
	part_set_wall_clock(file->part, &description->wall_clock);
	part_set_other_options(file->part, &description->other_options);
	part_set_coverage(file->part, &description->coverage.text);
	if (end->cut)
		part_set_cut_short(file->part, HOLE_LINK);
	if (end->reason == END_ROTATE || end->reason == END_ROTATE_SIZE ||
	    end->reason == END_ROTATE_TIME)
		part_set_continued(file->part);
	part_set_remark(
		file->part,
		end->cut ?
			text_printf("%s%s%s", end->cut->message, *remark ? "; " : "", remark).text :
			remark);
	if (end->trigger)
		part_set_trigger(file->part, end->trigger);
	if (file->text.data)
		part_set_text(file->part, &file->text);
}

static void complete(struct received_file *file, const struct received_end *end)
{
	struct error error;

	add_notes(file, end);
	if (file->held)
		part_set_pages(file->part, held_dump_pages(file->held));
	part_set_metadata(file->part, file->sender->metadata);
	if (file->held &&
	    held_dump_write(file->held, file->part, file->checkpoint, file->result, &error) < 0) {
		part_remove(file->part);
		takes_more(file, true, &error);
		progress_publish_file(file->result, NULL, 0, false);
		return;
	}

	if (part_finish(file->part, &error) == 0) {
		inbox_publish(file->inbox, file->result);
		return;
	}

	file->stopped = true;
	progress_fail_unfinished(file->result, part_location(file->part)->path, &error);
	progress_publish_file(file->result, NULL, 0, false);
}

bool received_file_finish(struct received_file *file, const struct received_end *end)
{
	struct status status;
	bool whole;

	if (end->cut)
		progress_lose_count(file->result);
	if (received_file_checkpoint(file, true))
		progress_end(file->result, end->reason, NULL);
	writer_stop(file->writer);
	file->writer = NULL;

	if (end->reason == END_DISCARDED)
		part_remove(file->part);
	else
		complete(file, end);

	status = progress_get(file->result);
	whole = !file->stopped && !(file->held && error_is_set(&status.error));
	if (!whole)
		progress_end(file->progress, status.reason,
			     error_is_set(&status.error) ? &status.error : NULL);
	free_file(file);
	return whole;
}
