/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finishes a partial file whose pages are synced: final header, gaps closed, and the rename. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "base/version.h"
#include "file/journal.h"
#include "file/part-private.h"

/* Which of the metadata collected during the recording goes into the final header. */
struct plan {
	bool new_metadata;
	bool tgids;
	bool history;
	uint64_t names_limit;
	bool keep_gaps;
};

static void lay_out(struct part *part, const struct plan *plan, struct journal *journal)
{
	uint64_t end = journal->data_start;

	for (uint32_t index = 0; index < part->header.stream_count; index++) {
		const struct stream *stream = &part->streams[index];
		struct header_stream *entry = &part->header.streams[index];

		entry->offset = plan->keep_gaps && stream->size ? stream->offset : end;
		entry->size = stream->size;
		end = entry->offset + stream_footprint(part, stream);
	}

	journal->final_size = end;
}

static uint64_t room_for_text(const struct part *part, uint64_t header_size)
{
	uint64_t room = part->max_size ? subtract_or_zero(part->max_size, header_size) : UINT64_MAX;

	return MIN(part->latency_text.size, room);
}

/* The table's offsets follow from the header's size, so the trailer is encoded twice. */
static int encode_header(struct part *part, const struct plan *plan, struct journal *journal)
{
	struct header *header = &part->header;
	struct buffer *patch = &journal->patch;
	size_t trailer;

	journal->patch_offset = plan->new_metadata ? 0 : part->map.names;
	if (plan->new_metadata)
		part_encode_metadata(part, patch);

	buffer_clear(&header->names);
	names_encode(part->names, (size_t)plan->names_limit, &header->names);
	header_encode_names(header, journal->patch_offset + patch->size, patch);

	buffer_clear(&header->tgids);
	if (plan->tgids)
		names_encode_tgids(part->names, &header->tgids);
	buffer_clear(&header->task_history.text);
	if (plan->history)
		names_encode_history(part->names, &header->task_history.text);

	trailer = patch->size;
	header_encode_trailer(header, journal->patch_offset + trailer, patch);
	journal->data_start = round_up(journal->patch_offset + patch->size, part->layout.size);
	lay_out(part, plan, journal);
	header->text_size = room_for_text(part, journal->patch_offset + patch->size);
	buffer_truncate(patch, trailer);
	header_encode_trailer(header, journal->patch_offset + trailer, patch);

	errno = ENOMEM;
	if (patch->failed || header->names.failed || header->tgids.failed)
		return -1;

	errno = EFBIG;
	if (journal->data_start > PART_FIRST_REGION ||
	    (part->max_size && journal->data_start + part_data_size(part) > part->max_size))
		return -1;
	return 0;
}

static int list_pieces(const struct part *part, struct journal *journal)
{
	journal->pieces = calloc(part->header.stream_count, sizeof(*journal->pieces));
	if (!journal->pieces)
		return -1;

	for (uint32_t index = 0; index < part->header.stream_count; index++) {
		const struct stream *stream = &part->streams[index];
		struct piece *piece = &journal->pieces[journal->piece_count];

		if (!stream->size)
			continue;

		*piece = (struct piece){ .offset = stream->offset,
					 .size = stream_footprint(part, stream) };
		if (journal_fingerprint(part->fd, piece->offset, &piece->fingerprint) < 0)
			return -1;
		journal->piece_count++;
	}

	return 0;
}

static int write_journal(struct part *part, const struct plan *plan)
{
	CLEANUP(journal_clear) struct journal journal = { .trace_id = part->header.trace_id };
	uint64_t size;

	if (encode_header(part, plan, &journal) < 0 || io_size(part->fd, &size) < 0 ||
	    (!plan->keep_gaps && list_pieces(part, &journal) < 0) ||
	    space_grow_header(part, journal.patch_offset + journal.patch.size) < 0)
		return -1;

	/* A copied file may lack its sparse tail, and be on a disk that cannot regrow it. */
	size = MAX(round_up(size, part->layout.size), PART_FIRST_REGION);
	journal.origin = MIN(size, part_tail(part));
	return journal_write(part->fd, &journal);
}

/* The bytes that --max-size leaves for task names. Tasks without events are trimmed by now. */
static uint64_t room_for_names(const struct part *part, const struct plan *plan)
{
	uint64_t metadata = plan->new_metadata ? part_metadata_size(part) : part->map.names;
	uint64_t trailer = subtract_or_zero(part->header_size, part->map.names) +
			   part->header.other_options.size;
	uint64_t rest = metadata + trailer + KIB + part_data_size(part);
	uint64_t room = subtract_or_zero(round_down(part->max_size, part->layout.size), rest);

	if (!part->max_size)
		return HEADER_MAX_SIZE / 2;
	return plan->tgids ? room / 2 : room;
}

/* Falls back to a header that fits the reserved blocks and is no larger than the one on disk. */
static void make_lean(struct part *part, struct plan *plan)
{
	const struct plan lean = { 0 };
	uint64_t limit;

	if (part->header.other_options.size)
		progress_warn(part->progress, "there was no room for the processes' mappings");
	buffer_clear(&part->header.other_options);

	limit = MIN(MIN(part->slots_size, PART_RESERVED_NAMES), room_for_names(part, &lean));

	if (plan->new_metadata || plan->tgids || plan->history ||
	    names_text_size(part->names) > limit)
		progress_warn(part->progress,
			      "there was no room for some task names or symbols that "
			      "came during the recording");
	plan->new_metadata = plan->tgids = plan->history = false;
	plan->names_limit = limit;
}

/* A header that grows takes its size twice: in the journal, and in its place. */
static bool has_room(const struct part *part, const struct plan *plan)
{
	uint64_t metadata = plan->new_metadata ? part_metadata_size(part) : 0;
	uint64_t names =
		subtract_or_zero(names_text_size(part->names), PART_RESERVED_NAMES) +
		subtract_or_zero(names_history_size(part->names), part->header.task_history.room);

	return io_free_space(part->fd) >= 2 * (metadata + names);
}

static int finish_regions(struct part *part, struct plan *plan, struct error *error)
{
	/* Moving pages down needs free space, unless holes can be punched behind them. */
	space_release(part);
	plan->keep_gaps =
		io_free_space(part->fd) < part_data_size(part) + MIB &&
		io_punch(part->fd, PART_FIRST_REGION - part->layout.size, part->layout.size) < 0;
	if (plan->keep_gaps)
		progress_warn(part->progress,
			      "there was no room to close the file's gaps; it is valid, "
			      "but copy it with `cp --sparse=always`");

	if (!has_room(part, plan) || write_journal(part, plan) < 0) {
		make_lean(part, plan);
		if (write_journal(part, plan) < 0)
			return part_error(part, "complete", error);
	}

	/* The file is not a valid trace now, so retry once in case the error is transient. */
	if (replay_stored_journal(part->fd) < 0) {
		part_error(part, "complete", error);
		if (replay_stored_journal(part->fd) < 0)
			return -1;
	}

	part->live = false;
	return 0;
}

/* Spools and a latency tracer's text have no place in the partial file, so a new one is made. */
static int finish_anew(struct part *part, struct plan *plan, struct error *error)
{
	CLEANUP(journal_clear) struct journal journal = { 0 };
	CLEANUP(buffer_clear) struct buffer header = { 0 };
	int result = encode_header(part, plan, &journal);
	char *metadata;

	if (result < 0) {
		journal_clear(&journal);
		make_lean(part, plan);
		result = encode_header(part, plan, &journal);
	}

	metadata = result < 0 ? NULL : buffer_extend(&header, (size_t)journal.patch_offset);
	if (!metadata || io_read_at(part->fd, metadata, header.size, 0) < 0)
		return part_error(part, "complete", error);

	buffer_add(&header, journal.patch.data, journal.patch.size);
	buffer_add(&header, part->latency_text.data, (size_t)part->header.text_size);
	return header.failed ? error_no_memory(error) : spool_gather(part, &header, error);
}

static struct plan full_plan(struct part *part)
{
	text_format(part->header.version, sizeof(part->header.version), "flyrec %s", build_version);
	for (uint32_t index = 0; index < part->header.stream_count; index++)
		cpustat_encode(&part->streams[index].stat, index % part->header.cpu_count, false,
			       part->header.streams[index].stats);

	return (struct plan){ .new_metadata = part->has_new_metadata,
			      .tgids = part->with_tgids,
			      .history = names_history_size(part->names) > 0,
			      .names_limit = HEADER_MAX_SIZE / 2 };
}

int finish_write_header(struct part *part)
{
	CLEANUP(journal_clear) struct journal journal = { 0 };
	struct plan plan = full_plan(part);

	if (encode_header(part, &plan, &journal) < 0 ||
	    io_write_at(part->fd, journal.patch.data, journal.patch.size, 0) < 0)
		return -1;
	return ftruncate(part->fd, (off_t)journal.data_start);
}

/* The kernel's count is not the file's if the ring was erased, or if someone else read it. */
static int count_events(struct part *part, struct stream *stream, bool exact, struct error *error)
{
	if (!exact && stream->counted_by_kernel)
		stream->stat.bytes = stream->stat.events = 0;
	if (part_count_events(part, stream, error) < 0)
		return -1;

	stream->stat.lost =
		MAX(stream->stat.lost, subtract_or_zero(stream->offered, stream->stat.events));
	stream->stat.lost_exact = exact;
	return 0;
}

/* The counts are synced before the journal, whose fingerprints cover them. */
static int settle_chunks(struct part *part)
{
	int changed;

	/* After a power cut, the count and the table on disk may be of different checkpoints. */
	for (uint32_t index = 0; index < part->header.stream_count && part->resumed; index++) {
		struct stream *stream = &part->streams[index];
		uint64_t size = stream->size;

		if (stream->chunked &&
		    readback_find_chunks(part, stream, size, UINT32_MAX, false) < 0)
			return -1;
		if (stream->size < size) {
			progress_lose_count(part->progress);
			progress_warn(part->progress,
				      "CPU %" PRIu32 "'s events end early, at a damaged chunk",
				      index % part->header.cpu_count);
		}
	}

	changed = chunks_list_synced(part);
	return changed > 0 ? fdatasync(part->fd) : changed;
}

static int finish_contents(struct part *part, struct error *error)
{
	struct plan plan;
	bool exact;

	if (!part->live)
		return 0;
	if (part_settle_header(part, error) < 0 && part->header_is_torn)
		return -1;
	if (settle_chunks(part) < 0)
		return part_error(part, "complete", error);

	exact = progress_is_exact(part->progress);

	for (uint32_t index = 0; index < part->header.stream_count; index++)
		if (count_events(part, &part->streams[index], exact, error) < 0)
			return -1;

	/* With exact counts nothing is unknown, as when a rotation had ended the file. */
	part->is_cut_short &= !exact;
	part_add_last_holes(part);
	plan = full_plan(part);
	plan.names_limit = room_for_names(part, &plan);
	if (names_text_size(part->names) + names_history_size(part->names) > plan.names_limit)
		make_lean(part, &plan);
	part->header.latency = part->latency_text.data != NULL;
	if (part->region_size && !part->header.latency)
		return finish_regions(part, &plan, error);
	return finish_anew(part, &plan, error);
}

/* A file without a name cannot be given one, so its contents are copied. */
static int publish_copy(struct part *part, struct error *error)
{
	CLEANUP(io_close) int fd = -1;
	uint64_t size;

	location_remove_file(&part->location, SUFFIX_COPY);
	fd = location_create_file(&part->location, SUFFIX_COPY, error);
	if (fd < 0)
		return -1;

	if (io_size(part->fd, &size) < 0 || io_copy(part->fd, 0, fd, 0, size) < 0 ||
	    fdatasync(fd) < 0 || dup3(fd, part->fd, O_CLOEXEC) < 0) {
		error_errno(error, "cannot make the deleted %s" SUFFIX_PART " again",
			    part->location.path);
		location_remove_file(&part->location, SUFFIX_COPY);
		return -1;
	}
	return location_publish(&part->location, SUFFIX_COPY, part->fd, error);
}

static void share_with_group(const struct part *part)
{
	if (part->group &&
	    (fchown(part->fd, (uid_t)-1, *part->group) < 0 || fchmod(part->fd, 0640) < 0))
		progress_warn(part->progress, "the group cannot read the file: %s",
			      strerror(errno));
}

static int publish(struct part *part, struct error *error)
{
	bool deleted = part_is_deleted(part);

	if (deleted)
		progress_warn(part->progress, PART_DELETED);
	if (!part->region_size)
		spool_remove_all(part);
	if (deleted && publish_copy(part, error) < 0)
		return -1;

	share_with_group(part);
	if (!deleted && location_publish(&part->location, SUFFIX_PART, part->fd, error) < 0)
		return -1;

	if (!part->is_temporary && io_sync_directory(part->location.dir_fd) < 0)
		progress_warn(part->progress,
			      "cannot sync the directory: %s; after a power cut the file "
			      "may be called " SUFFIX_PART " again",
			      strerror(errno));
	return 0;
}

static struct cpu_counts count_stream(void *context, uint32_t index)
{
	const struct part *part = context;
	const struct stream *stream = &part->streams[index];

	return (struct cpu_counts){ stream_footprint(part, stream), stream->stat.events,
				    stream->stat.lost, 0 };
}

static int finish_as_owner(void *context, struct error *error)
{
	struct part *part = context;
	uint64_t size = 0;

	if (location_revive(&part->location, credentials_are_restricted(part->owner), error) < 0)
		return -1;

	trim_names_at_finish(part);
	if (finish_contents(part, error) < 0 || (!part->renamed && publish(part, error) < 0))
		return -1;

	for (uint32_t index = 0; index < part->header.stream_count; index++)
		if (!part->streams[index].stat.lost_exact)
			PROGRESS_SET(part->progress, lost_exact, false);

	io_size(part->fd, &size);
	progress_set_counts(part->progress, part->header.stream_count, count_stream, part);
	progress_set_file(part->progress, part->location.path,
			  subtract_or_zero(size, part_data_size(part)));
	progress_set_contents(part->progress, &part->header);
	return 0;
}

int part_finish(struct part *part, struct error *error)
{
	return credentials_run(part->owner, finish_as_owner, part, error);
}
