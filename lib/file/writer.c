/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "file/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <semaphore.h>
#include <string.h>
#include <unistd.h>

#include "base/io.h"
#include "base/thread.h"
#include "base/worker.h"
#include "file/packer.h"
#include "file/part-private.h"

/* A direct write waits for the disk, which pays only for a long run and while the disk keeps up. */
#define SHORTEST_DIRECT_RUN (64 * KIB)
/* Queue backlog at which syncs are put off, and at which writes go to the page cache. */
#define BEHIND_PERCENT 25
#define OVERFLOW_PERCENT 60

/* While the disk syncs this much, arriving pages may overflow the queue. */
#define LONG_SYNC_SIZE (32 * MIB)

/* The disk's own cache is flushed this often, so that a stop finds little in it. */
#define FLUSH_STEP (8 * MIB)

struct writer {
	struct part *part;
	writer_forget_fn *forget;
	void *context;
	struct allowance allowance;
	bool stopped;	    /* it takes no more pages */
	struct error error; /* the first failure */
	int direct_fd;	    /* the part, opened again with O_DIRECT; or -1 */
	bool direct;	    /* the current run is written to direct_fd */
	bool splice_refused;
	uint64_t unflushed;
	struct packer *packer; /* or NULL */
	uint8_t *spare;	       /* two pages */
	int64_t saved;
	uint64_t edition;
	struct packed_metadata metadata; /* for the next checkpoint */

	/* While syncing, the sync thread owns the header, the stats and the synced sizes. */
	struct worker *syncer;
	struct work_item sync;
	sem_t sync_done;
	bool syncing;
	bool long_sync;		  /* the latest sync had LONG_SYNC_SIZE or more to write */
	uint64_t checkpoint_time; /* 0 for a sync of the pages only */
	bool pages_failed;
	struct error sync_error;
};

static void give_up(struct writer *writer, const struct error *error)
{
	if (!error_is_set(&writer->error))
		writer->error = *error;
	writer->stopped = true;
}

static void forget_tasks(void *context, const struct counts *pids)
{
	const struct writer *writer = context;

	writer->forget(writer->context, writer->checkpoint_time, pids);
}

static void sync_part(void *context)
{
	struct writer *writer = context;
	struct part *part = writer->part;

	writer->pages_failed = part_sync_sealed(part, &writer->sync_error) < 0;
	if (!writer->pages_failed && writer->checkpoint_time) {
		if (!part->resumed)
			trim_names_at_checkpoint(part, forget_tasks, writer);
		if (part_update_header(part, false, &writer->sync_error) == 0)
			PROGRESS_SET(part->progress, checkpoint_at, writer->checkpoint_time);
	}

	/* End the session from here, since an idle pump would not notice the error. */
	if (error_is_set(&writer->sync_error))
		progress_fail(part->progress, &writer->sync_error);
	sem_post(&writer->sync_done);
}

static void start_sync(struct writer *writer, uint64_t checkpoint_time)
{
	part_seal(writer->part);
	writer->checkpoint_time = checkpoint_time;
	writer->syncing = true;
	writer->long_sync = writer->unflushed >= LONG_SYNC_SIZE;
	writer->unflushed = 0;
	worker_submit(writer->syncer, &writer->sync);
}

static bool is_syncing(struct writer *writer)
{
	writer->syncing = writer->syncing && sem_trywait(&writer->sync_done) < 0;
	return writer->syncing;
}

/* Returns whether no sync is running and all is well. */
static bool join_sync(struct writer *writer, bool wait)
{
	if (!wait && is_syncing(writer))
		return false;
	while (writer->syncing)
		writer->syncing = sem_wait(&writer->sync_done) < 0;

	if (error_is_set(&writer->sync_error)) {
		if (writer->pages_failed)
			part_roll_back(writer->part);
		give_up(writer, &writer->sync_error);
		writer->sync_error = (struct error){ 0 };
	}
	return !writer->stopped;
}

static ssize_t copy_from_pipe(int pipe_fd, int fd, uint64_t offset, size_t size)
{
	char chunk[64 * KIB];
	ssize_t got = read(pipe_fd, chunk, MIN(size, sizeof(chunk)));

	return got <= 0 || io_write_at(fd, chunk, (size_t)got, offset) < 0 ? -1 : got;
}

/* A failed splice leaves its pages in the pipe. Returns whether to retry, maybe in another way. */
static bool find_another_way(struct writer *writer)
{
	int code = errno;
	bool full = code == ENOSPC || code == EDQUOT;
	bool found = !writer->splice_refused;

	if (found && full)
		found = space_release(writer->part);
	else if (found && code != EINVAL && code != ENOSYS && code != EOPNOTSUPP && code != EFAULT)
		found = code == EINTR;
	else if (found && writer->direct)
		io_close(&writer->direct_fd);
	else
		writer->splice_refused = true;

	writer->direct = false;
	errno = code;
	return found;
}

/* Like write(), for the pages from @done to @size. */
static ssize_t put(const struct writer *writer, const struct pages *pages,
		   const struct stream *stream, size_t done, size_t size)
{
	off_t offset = (off_t)(stream->offset + stream->size + done);
	int fd = writer->direct ? writer->direct_fd : stream->fd;

	if (pages->bytes)
		return pwrite(fd, pages->bytes + done, size - done, offset);
	if (writer->splice_refused)
		return copy_from_pipe(pages->pipe_fd, stream->fd, (uint64_t)offset, size - done);
	return splice(pages->pipe_fd, NULL, fd, &offset, size - done, 0);
}

static int transfer(struct writer *writer, const struct pages *pages, struct stream *stream,
		    size_t size)
{
	size_t done = 0;

	while (done < size) {
		ssize_t moved = put(writer, pages, stream, done, size);

		if (moved > 0) {
			done += (size_t)moved;
			continue;
		}
		if (moved == 0)
			errno = EIO;
		if (!find_another_way(writer))
			break;
	}

	stream->size += round_down(done, writer->part->layout.size);
	return done == size ? 0 : -1;
}

static void stop_at_limit(struct writer *writer, const struct allowance *allowance)
{
	struct error error = { 0 };

	space_explain(writer->part, allowance, &error);
	progress_end(writer->part->progress, allowance->reason,
		     allowance->reason == END_MAX_SIZE ? NULL : &error);
	writer->stopped = true;
}

/* The page cache takes what would wait behind a long sync, and what the disk is too slow for. */
static bool goes_direct(struct writer *writer, size_t size, unsigned int backlog_percent)
{
	return writer->direct_fd >= 0 && size >= SHORTEST_DIRECT_RUN &&
	       backlog_percent < OVERFLOW_PERCENT && (!writer->long_sync || !is_syncing(writer));
}

/* The allowance, or what is left of the ring's region. */
static struct allowance limit_of(const struct writer *writer, const struct stream *stream)
{
	const struct part *part = writer->part;
	uint64_t room = part->region_size - stream_footprint(part, stream);
	struct allowance limit = writer->allowance;

	/* Readers keep the count of chunks in an int. */
	if (stream->chunks.written >= INT32_MAX)
		return (struct allowance){ .reason = END_FILE_SIZE };
	if (part->region_size && room < limit.bytes)
		return (struct allowance){ .bytes = room, .reason = END_FILE_SIZE };
	return limit;
}

static void spend(struct writer *writer, struct stream *stream, uint64_t size)
{
	space_preallocate(writer->part, stream, size, &writer->allowance);
	writer->unflushed += size;
	writer->allowance.bytes -= size;
}

/* The write_*() functions return the bytes taken, or -1 with errno set. */
static ssize_t write_pages(struct writer *writer, struct stream *stream, const struct pages *pages)
{
	struct allowance limit = limit_of(writer, stream);
	size_t size = (size_t)MIN(pages->size, limit.bytes);

	stream->tail.events = 0;
	writer->direct = goes_direct(writer, size, pages->backlog_percent);
	spend(writer, stream, size);
	if (transfer(writer, pages, stream, size) < 0)
		return -1;
	if (size < pages->size)
		stop_at_limit(writer, &limit);
	return (ssize_t)size;
}

/* The page of a checkpoint that is sure to be synced next, and not to be skipped. */
static bool may_join_tail(struct writer *writer, const struct stream *stream,
			  const struct pages *pages)
{
	const struct part *part = writer->part;

	return pages->size == part->layout.size && pages->checkpoint_follows &&
	       pages->backlog_percent < BEHIND_PERCENT && part->region_size && !part->resumed &&
	       limit_of(writer, stream).bytes && !writer->long_sync && join_sync(writer, true);
}

static ssize_t write_last_page(struct writer *writer, struct stream *stream,
			       const struct pages *pages)
{
	struct pages taken = *pages;
	int joined;

	taken.bytes = pages_take(pages, pages->size, writer->spare);
	if (!taken.bytes)
		return -1;

	joined = tail_join(writer->part, stream, taken.bytes, writer->spare + pages->size);
	if (joined < 0 || (!joined && write_pages(writer, stream, &taken) < 0))
		return -1;

	if (joined)
		writer->saved += (int64_t)pages->size;
	else
		tail_open(writer->part, stream, taken.bytes);
	return (ssize_t)pages->size;
}

static int append_chunk(struct writer *writer, struct stream *stream, struct buffer *chunk)
{
	uint64_t start = monotonic_ns();
	size_t size = chunk->size;
	int result = chunks_append(writer->part, stream, chunk), code = errno;

	if (result < 0 && (code == ENOSPC || code == EDQUOT) && space_release(writer->part)) {
		buffer_truncate(chunk, size);
		return chunks_append(writer->part, stream, chunk);
	}

	packer_note_wait(writer->packer, monotonic_ns() - start);
	errno = code;
	return result;
}

/* By how much the file would grow with @chunk. */
static uint64_t growth_by(const struct writer *writer, const struct stream *stream,
			  const struct buffer *chunk)
{
	return round_up(chunks_size_with(stream, chunk), writer->part->layout.size) -
	       stream_footprint(writer->part, stream);
}

/* Bisects for the most pages that fit in @room, of @size bytes that do not. */
static size_t size_that_fits(struct writer *writer, const struct stream *stream, size_t size,
			     uint64_t room)
{
	uint32_t page_size = writer->part->layout.size;
	size_t fitting = 0;

	while (size - fitting > page_size) {
		size_t middle = (size_t)round_down((fitting + size) / 2, page_size);

		if (growth_by(writer, stream, packer_pack(writer->packer, middle)) <= room)
			fitting = middle;
		else
			size = middle;
	}
	return fitting;
}

static ssize_t write_chunk(struct writer *writer, struct stream *stream, const struct pages *pages)
{
	struct allowance limit = limit_of(writer, stream);
	ssize_t taken = packer_take(writer->packer, pages);
	size_t size = (size_t)taken;
	struct buffer *chunk;

	if (taken <= 0)
		return taken;

	chunk = packer_pack(writer->packer, size);
	if (growth_by(writer, stream, chunk) > limit.bytes) {
		size = size_that_fits(writer, stream, size, limit.bytes);
		chunk = size ? packer_pack(writer->packer, size) : NULL;
	}
	if (chunk) {
		uint64_t growth = growth_by(writer, stream, chunk);

		spend(writer, stream, growth);
		if (append_chunk(writer, stream, chunk) < 0)
			return -1;
		writer->saved += (int64_t)size - (int64_t)growth;
	}

	if (size < (size_t)taken)
		stop_at_limit(writer, &limit);
	return (ssize_t)size;
}

static size_t write_run(struct writer *writer, const struct pages *pages)
{
	struct stream *stream = &writer->part->streams[pages->stream];
	struct error error;
	ssize_t size;

	if ((stream->fd < 0 && spool_create(writer->part, pages->stream, &error) < 0) ||
	    (!writer->syncing && stream->tail.joined &&
	     part_sync_pages(writer->part, &error) < 0)) {
		give_up(writer, &error);
		return 0;
	}

	if (writer->packer)
		size = write_chunk(writer, stream, pages);
	else if (may_join_tail(writer, stream, pages))
		size = write_last_page(writer, stream, pages);
	else
		size = writer->stopped ? 0 : write_pages(writer, stream, pages);
	if (size >= 0)
		return (size_t)size;

	part_error(writer->part, "write", &error);
	give_up(writer, &error);
	return 0;
}

static int outcome(const struct writer *writer, struct error *error)
{
	if (!error_is_set(&writer->error))
		return 0;
	*error = writer->error;
	return -1;
}

ssize_t writer_append(struct writer *writer, const struct pages *pages, struct error *error)
{
	size_t size;

	if (writer->stopped)
		return outcome(writer, error);
	if (pages->begins_batch)
		writer->allowance = space_allowance(writer->part);

	size = write_run(writer, pages);
	if (writer->unflushed >= FLUSH_STEP && !pages->checkpoint_follows &&
	    pages->backlog_percent < BEHIND_PERCENT && join_sync(writer, false))
		start_sync(writer, 0);
	return outcome(writer, error) < 0 ? -1 : (ssize_t)size;
}

int64_t writer_saved(const struct writer *writer)
{
	return writer->saved;
}

uint64_t writer_edition(const struct writer *writer)
{
	return writer->edition;
}

void writer_set_metadata(struct writer *writer, struct metadata_view metadata)
{
	writer->edition = metadata.edition;
	if (!writer->part->resumed)
		part_pack_metadata(writer->part, metadata, &writer->metadata);
}

/* Pages that were thrown away may have had marks of overruns, which would belong in the count. */
static void note_unwritten(const struct part *part, struct stream *stream,
			   const struct tally *tally, uint64_t events)
{
	bool counted = !part->resumed && !tally->lost && progress_is_exact(part->progress);

	stream->unwritten = events && !counted ? UNCOUNTED : events;
	stream->unwritten_until = tally->time;
}

/* As long as every page that was read gets written, the kernel's event count is the file's. */
static int count_stream(struct writer *writer, const struct checkpoint *checkpoint, uint32_t index,
			struct error *error)
{
	struct part *part = writer->part;
	struct stream *stream = &part->streams[index];
	const struct tally *tally = &checkpoint->tallies[index];
	struct cpustat *stat = &stream->stat;
	bool exact = progress_is_exact(part->progress);
	uint64_t read = tally->read - stream->read_earlier, offered = stream->offered;

	stream->offered = subtract_or_zero(
		tally->read + tally->lost + (checkpoint->last ? tally->waiting : 0), stat->earlier);
	if (writer->stopped || part->resumed || checkpoint->pages_dropped) {
		if (part_count_events(part, stream, error) < 0)
			return -1;
	} else {
		stat->bytes = stream->size;
		stat->events = read;
		stream->counted_by_kernel = true;
	}

	if (stat->events > read && exact)
		progress_lose_count(part->progress);
	stat->lost = MAX(stat->lost, subtract_or_zero(stream->offered, stat->events));
	stat->lost_exact = exact;
	stat->wrapped = tally->wrapped;
	stat->trimmed = tally->trimmed;
	stream->tail.counted = stream->tail.events;
	if (writer->stopped || checkpoint->pages_dropped)
		note_unwritten(part, stream, tally,
			       subtract_or_zero(read + tally->waiting, stat->events));

	/* The kernel's text has the time in it, which alone is not worth a write and a sync. */
	if (stream->offered != offered || !stat->kernel[0] || checkpoint->last ||
	    checkpoint->order.reason)
		memcpy(stat->kernel, tally->text, sizeof(stat->kernel));
	return 0;
}

static void take_notes(struct writer *writer, const struct checkpoint *checkpoint)
{
	struct part *part = writer->part;

	if (checkpoint->wall_clock)
		part_set_wall_clock(part, checkpoint->wall_clock);
	if (checkpoint->coverage)
		part_set_coverage(part, checkpoint->coverage);
	if (checkpoint->other_options)
		part_set_other_options(part, checkpoint->other_options);
	if (writer->metadata.bytes.size || writer->metadata.bytes.failed) {
		buffer_move(&part->next_metadata.bytes, &writer->metadata.bytes);
		part->next_metadata.edition = writer->metadata.edition;
	}
	part->is_cut_short &= !checkpoint->last;
}

static void count_streams(struct writer *writer, const struct checkpoint *checkpoint)
{
	struct error error;

	take_notes(writer, checkpoint);
	for (uint32_t index = 0; index < writer->part->header.stream_count; index++) {
		if (count_stream(writer, checkpoint, index, &error) < 0) {
			give_up(writer, &error);
			progress_lose_count(writer->part->progress);
		}
	}
}

static void checkpoint_and_wait(struct writer *writer, const struct checkpoint *checkpoint)
{
	bool finishes_next = writer->stopped || (checkpoint->last &&
						 !progress_detach_is_asked(writer->part->progress));
	struct error error;

	join_sync(writer, true);
	if (part_sync_pages(writer->part, &error) < 0)
		give_up(writer, &error);
	count_streams(writer, checkpoint);
	if (part_update_header(writer->part, finishes_next, &error) < 0)
		give_up(writer, &error);
	if (!writer->stopped && !checkpoint->pages_dropped)
		PROGRESS_SET(writer->part->progress, checkpoint_at, checkpoint->time);
}

/* A periodic checkpoint is skipped while a sync runs and the queue is backing up. */
int writer_checkpoint(struct writer *writer, const struct checkpoint *checkpoint,
		      struct error *error)
{
	bool can_wait = !writer->long_sync && checkpoint->backlog_percent < BEHIND_PERCENT;

	if (checkpoint->last || checkpoint->order.reason || checkpoint->pages_dropped ||
	    writer->stopped) {
		checkpoint_and_wait(writer, checkpoint);
	} else if (join_sync(writer, can_wait)) {
		count_streams(writer, checkpoint);
		start_sync(writer, checkpoint->time);
	}
	return outcome(writer, error);
}

void writer_switch(struct writer *writer, struct part *part)
{
	io_close(&writer->direct_fd);
	writer->part = part;
	writer->edition = part->created_edition;
	buffer_clear(&writer->metadata.bytes);
	if (part->region_size && !writer->packer)
		writer->direct_fd = location_open_direct(&part->location, part->fd);
}

struct writer *writer_start(struct part *part, writer_forget_fn *forget, void *context,
			    struct error *error)
{
	struct writer *writer = alloc_zeroed(sizeof(*writer), error);

	if (!writer)
		return NULL;

	*writer = (struct writer){ .forget = forget, .context = context, .direct_fd = -1 };
	writer->sync = (struct work_item){ .run = sync_part, .context = writer };
	sem_init(&writer->sync_done, 0, 0);
	if (part->header.storage.compression)
		writer->packer = packer_new(&part->header);
	else
		writer->spare = aligned_alloc(part->layout.size, 2 * (size_t)part->layout.size);
	if (!writer->packer && !writer->spare)
		error_no_memory(error);
	else
		writer->syncer = worker_start("flyrec-sync", error);
	if (!writer->syncer) {
		writer_stop(writer);
		return NULL;
	}

	writer_switch(writer, part);
	return writer;
}

void writer_stop(struct writer *writer)
{
	if (!writer)
		return;

	worker_stop(writer->syncer);
	sem_destroy(&writer->sync_done);
	buffer_clear(&writer->metadata.bytes);
	packer_free(writer->packer);
	free(writer->spare);
	io_close(&writer->direct_fd);
	free(writer);
}
