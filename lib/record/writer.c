/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "record/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/io.h"
#include "base/thread.h"
#include "record/space.h"
#include "record/spool.h"

/* A direct write waits for the disk, which pays only for a long run and while the disk keeps up. */
#define SHORTEST_DIRECT_RUN (64 * KIB)
#define BURST_BACKLOG 4
#define BURST_MEMORY_MS 1000

struct writer {
	struct writer_setup setup;
	pthread_t thread;
	bool stopped; /* pages are being thrown away */
	bool direct;
	bool direct_refused;
	bool splice_refused;
	uint64_t burst_until;
};

static void give_up(struct writer *writer, const struct error *error)
{
	progress_fail(writer->setup.progress, error);
	writer->stopped = true;
}

static void set_direct(struct writer *writer, bool direct)
{
	direct = direct && !writer->direct_refused && !writer->splice_refused;
	if (direct == writer->direct)
		return;

	if (fcntl(writer->setup.part->fd, F_SETFL, direct ? O_DIRECT : 0) == 0)
		writer->direct = direct;
	else
		writer->direct_refused = true;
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
		writer->direct_refused = true;
	else
		writer->splice_refused = true;

	set_direct(writer, false);
	errno = code;
	return found;
}

static int transfer(struct writer *writer, struct batch *batch, struct stream *stream, size_t size)
{
	size_t done = 0;

	while (done < size) {
		off_t offset = (off_t)(stream->offset + stream->size + done);
		ssize_t moved =
			writer->splice_refused ?
				copy_from_pipe(batch->read_fd, stream->fd, (uint64_t)offset,
					       size - done) :
				splice(batch->read_fd, NULL, stream->fd, &offset, size - done, 0);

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
	set_direct(writer, size >= SHORTEST_DIRECT_RUN && monotonic_ms() >= writer->burst_until);
	if (transfer(writer, batch, stream, size) < 0) {
		part_error(part, "write", &error);
		give_up(writer, &error);
	} else if (size < run->size) {
		stop_at_limit(writer, &limit);
	}
	allowance->bytes -= size;
}

static void write_batch(struct writer *writer, struct batch *batch)
{
	struct allowance allowance = space_allowance(writer->setup.part, writer->setup.min_free);

	if (queue_backlog(writer->setup.queue) >= BURST_BACKLOG)
		writer->burst_until = monotonic_ms() + BURST_MEMORY_MS;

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
	bool closes = checkpoint->last || checkpoint->order.reason;
	uint64_t read = tally->read - stream->read_earlier;
	uint64_t seen = subtract_or_zero(
		tally->read + tally->lost + (checkpoint->last ? tally->waiting : 0), stat->earlier);

	if (!exact && closes)
		stat->bytes = stat->events = 0;

	if (writer->stopped || part->resumed || checkpoint->pages_dropped || (!exact && closes)) {
		if (part_count_events(part, stream, error) < 0)
			return -1;
	} else {
		stat->bytes = stream->size;
		stat->events = read;
	}

	if (stat->events > read && exact)
		progress_lose_count(writer->setup.progress);

	stat->lost = MAX(stat->lost, subtract_or_zero(seen, stat->events));
	stat->lost_exact = exact;
	memcpy(stat->kernel, tally->text, sizeof(stat->kernel));
	return 0;
}

static void make_checkpoint(struct writer *writer, const struct checkpoint *checkpoint)
{
	struct part *part = writer->setup.part;
	struct error error;

	set_direct(writer, false);
	if (part_sync_pages(part, &error) < 0)
		give_up(writer, &error);

	for (uint32_t index = 0; index < part->header.stream_count; index++) {
		if (account(writer, checkpoint, index, &error) < 0) {
			give_up(writer, &error);
			progress_lose_count(writer->setup.progress);
		}
	}

	if (part_update_header(part, &error) < 0)
		give_up(writer, &error);

	if (checkpoint->order.reason && !writer->stopped &&
	    writer->setup.rotate(writer->setup.context, checkpoint, &error) < 0)
		give_up(writer, &error);

	if (!writer->stopped) {
		progress_hold(writer->setup.progress)->checkpoint_at = checkpoint->time;
		progress_release(writer->setup.progress);
	}
}

static void *run(void *argument)
{
	struct writer *writer = argument;
	struct batch *batch;
	struct error error;
	bool may_write = identity_assume(writer->setup.owner, &error) == 0;

	if (!may_write) {
		give_up(writer, &error);
		progress_lose_count(writer->setup.progress);
	}

	while ((batch = queue_take_full(writer->setup.queue))) {
		if (batch->size && !writer->stopped)
			write_batch(writer, batch);
		if (batch->checkpoint && may_write)
			make_checkpoint(writer, batch->checkpoint);
		queue_recycle(writer->setup.queue, batch);
		progress_note_activity(writer->setup.progress);
	}

	return NULL;
}

struct writer *writer_start(const struct writer_setup *setup, struct error *error)
{
	struct writer *writer = calloc(1, sizeof(*writer));

	if (!writer) {
		error_no_memory(error);
		return NULL;
	}

	writer->setup = *setup;
	writer->direct_refused = !setup->part->region_size;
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
