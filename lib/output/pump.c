/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "output/pump.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/io.h"
#include "base/scheduling.h"
#include "base/thread.h"
#include "file/space.h"
#include "file/spool.h"
#include "file/syncer.h"

/* A direct write waits for the disk, which pays only for a long run and while the disk keeps up. */
#define SHORTEST_DIRECT_RUN (64 * KIB)
/* With so much of the queue waiting, syncs are put off; with more, the page cache takes over. */
#define BEHIND_PERCENT 25
#define OVERFLOW_PERCENT 60

/* What comes while a disk syncs this much may not fit the queue. */
#define LONG_SYNC_SIZE (32 * MIB)

/* The disk's own cache is flushed this often, so that a stop finds little in it. */
#define FLUSH_STEP (8 * MIB)

struct writer {
	struct writer_setup setup;
	pthread_t thread;
	struct syncer *syncer;
	bool stopped;  /* pages are being thrown away */
	int direct_fd; /* the part, opened again with O_DIRECT; or -1 */
	bool direct;   /* the current run goes there */
	bool splice_refused;
	unsigned int backlog_percent;
	bool long_sync; /* the last one that was asked for had much to do */
	uint64_t unflushed;
};

static void give_up(struct writer *writer, const struct error *error)
{
	progress_fail(writer->setup.progress, error);
	writer->stopped = true;
}

static void open_direct(struct writer *writer)
{
	const struct part *part = writer->setup.part;

	writer->direct_fd =
		part->region_size ? location_open_direct(&part->location, part->fd) : -1;
}

static ssize_t copy_from_pipe(int pipe_fd, int fd, uint64_t offset, size_t size)
{
	char chunk[64 * KIB];
	ssize_t got = read(pipe_fd, chunk, MIN(size, sizeof(chunk)));

	return got <= 0 || io_write_at(fd, chunk, (size_t)got, offset) < 0 ? -1 : got;
}

/* A splice that fails leaves its pages in the pipe, so a plainer way can be tried. */
static bool find_another_way(struct writer *writer)
{
	int code = errno;
	bool full = code == ENOSPC || code == EDQUOT;
	bool found = !writer->splice_refused;

	if (found && full)
		found = space_release(writer->setup.part);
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

static int transfer(struct writer *writer, struct batch *batch, struct stream *stream, size_t size)
{
	size_t done = 0;

	while (done < size) {
		off_t offset = (off_t)(stream->offset + stream->size + done);
		ssize_t moved = writer->splice_refused ?
					copy_from_pipe(batch->read_fd, stream->fd, (uint64_t)offset,
						       size - done) :
					splice(batch->read_fd, NULL,
					       writer->direct ? writer->direct_fd : stream->fd,
					       &offset, size - done, 0);

		if (moved > 0) {
			done += (size_t)moved;
			continue;
		}
		if (moved == 0)
			errno = EIO;
		if (!find_another_way(writer))
			break;
	}

	batch->size -= done;
	stream->size += round_down(done, writer->setup.part->layout.size);
	return done == size ? 0 : -1;
}

static void stop_at_limit(struct writer *writer, const struct allowance *allowance)
{
	struct error error = { 0 };

	space_explain(writer->setup.part, allowance, &error);
	progress_end(writer->setup.progress, allowance->reason,
		     allowance->reason == END_MAX_SIZE ? NULL : &error);
	writer->stopped = true;
}

/* The page cache takes what would wait behind a long sync, and what the disk is too slow for. */
static bool goes_direct(struct writer *writer, size_t size)
{
	return writer->direct_fd >= 0 && size >= SHORTEST_DIRECT_RUN &&
	       writer->backlog_percent < OVERFLOW_PERCENT &&
	       (!writer->long_sync || syncer_is_idle(writer->syncer));
}

static void write_run(struct writer *writer, struct batch *batch, const struct run *run,
		      struct allowance *allowance)
{
	struct part *part = writer->setup.part;
	struct stream *stream = &part->streams[run->stream];
	struct allowance limit = *allowance;
	struct error error;
	size_t size;

	if (part->region_size && part->region_size - stream->size < limit.bytes) {
		limit.bytes = part->region_size - stream->size;
		limit.reason = END_FILE_SIZE;
	}
	size = (size_t)MIN(run->size, limit.bytes);

	if (stream->fd < 0 && spool_create(part, run->stream, &error) < 0) {
		give_up(writer, &error);
		return;
	}

	space_preallocate(part, stream, size, allowance);
	writer->direct = goes_direct(writer, size);
	writer->unflushed += size;
	if (transfer(writer, batch, stream, size) < 0) {
		part_error(part, "write", &error);
		give_up(writer, &error);
	} else if (size < run->size) {
		stop_at_limit(writer, &limit);
	}
	allowance->bytes -= size;
}

/* Returns whether the syncer is idle and all is well. */
static bool join_syncer(struct writer *writer, bool wait)
{
	struct error error;

	if (!wait && !syncer_is_idle(writer->syncer))
		return false;
	if (syncer_await(writer->syncer, &error) < 0)
		give_up(writer, &error);
	return !writer->stopped;
}

static void request_sync(struct writer *writer, uint64_t checkpoint_time)
{
	syncer_request(writer->syncer, checkpoint_time);
	writer->long_sync = writer->unflushed >= LONG_SYNC_SIZE;
	writer->unflushed = 0;
}

static void write_batch(struct writer *writer, struct batch *batch)
{
	struct allowance allowance = space_allowance(writer->setup.part, writer->setup.min_free);

	for (size_t i = 0; i < batch->run_count && !writer->stopped; i++)
		write_run(writer, batch, &batch->runs[i], &allowance);
}

/* While every page that was read is written, the kernel's count is the file's. */
static int account(struct writer *writer, const struct checkpoint *checkpoint, uint32_t index,
		   struct error *error)
{
	struct part *part = writer->setup.part;
	struct stream *stream = &part->streams[index];
	const struct tally *tally = &checkpoint->tallies[index];
	struct cpustat *stat = &stream->stat;
	bool exact = progress_is_exact(writer->setup.progress);
	uint64_t read = tally->read - stream->read_earlier;
	uint64_t seen = subtract_or_zero(
		tally->read + tally->lost + (checkpoint->last ? tally->waiting : 0), stat->earlier);

	stream->offered = seen;
	if (writer->stopped || part->resumed || checkpoint->pages_dropped) {
		if (part_count_events(part, stream, error) < 0)
			return -1;
	} else {
		stat->bytes = stream->size;
		stat->events = read;
		stream->counted_by_kernel = true;
	}

	if (stat->events > read && exact)
		progress_lose_count(writer->setup.progress);

	stat->lost = MAX(stat->lost, subtract_or_zero(seen, stat->events));
	stat->lost_exact = exact;
	memcpy(stat->kernel, tally->text, sizeof(stat->kernel));
	return 0;
}

static void account_all(struct writer *writer, const struct checkpoint *checkpoint)
{
	struct error error;

	for (uint32_t index = 0; index < writer->setup.part->header.stream_count; index++) {
		if (account(writer, checkpoint, index, &error) < 0) {
			give_up(writer, &error);
			progress_lose_count(writer->setup.progress);
		}
	}
}

static void make_checkpoint_and_wait(struct writer *writer, const struct checkpoint *checkpoint)
{
	struct part *part = writer->setup.part;
	struct error error;

	join_syncer(writer, true);
	if (part_sync_pages(part, &error) < 0)
		give_up(writer, &error);
	account_all(writer, checkpoint);
	if (part_update_header(part, &error) < 0)
		give_up(writer, &error);
	if (!writer->stopped)
		progress_note_checkpoint(writer->setup.progress, checkpoint->time);
}

static void rotate(struct writer *writer, const struct checkpoint *boundary)
{
	struct error error;

	io_close(&writer->direct_fd);
	if (writer->setup.rotate(writer->setup.context, boundary, &error) < 0)
		give_up(writer, &error);
	else
		open_direct(writer);
}

/* One that finds the syncer busy while pages pile up is passed over; the next makes up for it. */
static void make_checkpoint(struct writer *writer, const struct checkpoint *checkpoint)
{
	if (checkpoint->last || checkpoint->order.reason || writer->stopped) {
		make_checkpoint_and_wait(writer, checkpoint);
		if (checkpoint->order.reason && !writer->stopped)
			rotate(writer, checkpoint);
	} else if (join_syncer(writer,
			       !writer->long_sync && writer->backlog_percent < BEHIND_PERCENT)) {
		account_all(writer, checkpoint);
		request_sync(writer, checkpoint->time);
	}
}

/* After a failure, checkpoints still count what is lost if there is a syncer. */
static void set_up(struct writer *writer)
{
	struct error error;

	if (writer->setup.urgent)
		scheduling_hurry();
	if (credentials_assume(writer->setup.owner, &error) == 0)
		writer->syncer =
			syncer_start(writer->setup.part, writer->setup.progress,
				     writer->setup.checkpoint, writer->setup.context, &error);
	if (!writer->syncer)
		progress_lose_count(writer->setup.progress);

	if (!writer->syncer || writer->setup.prepare(writer->setup.context, &error) < 0)
		give_up(writer, &error);
	else
		open_direct(writer);
}

static void *run(void *argument)
{
	struct writer *writer = argument;
	struct batch *batch;

	set_up(writer);
	while ((batch = queue_take_full(writer->setup.queue))) {
		writer->backlog_percent = queue_backlog_percent(writer->setup.queue);
		if (batch->size && !writer->stopped)
			write_batch(writer, batch);
		if (batch->checkpoint && writer->syncer)
			make_checkpoint(writer, batch->checkpoint);
		else if (writer->unflushed >= FLUSH_STEP &&
			 writer->backlog_percent < BEHIND_PERCENT && join_syncer(writer, false))
			request_sync(writer, 0);
		queue_recycle(writer->setup.queue, batch);
	}

	syncer_stop(writer->syncer);
	io_close(&writer->direct_fd);

	return NULL;
}

struct writer *writer_start(const struct writer_setup *setup, struct error *error)
{
	struct writer *writer = alloc_zeroed(sizeof(*writer), error);

	if (!writer)
		return NULL;

	writer->setup = *setup;
	writer->direct_fd = -1;
	if (thread_start(&writer->thread, "flyrec-writer", run, writer, error) < 0) {
		free(writer);
		return NULL;
	}

	return writer;
}

void writer_stop(struct writer *writer)
{
	if (!writer)
		return;

	queue_close(writer->setup.queue);
	pthread_join(writer->thread, NULL);
	free(writer);
}
