/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/queue.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/io.h"
#include "base/thread.h"

/* The ratio of compression is that of about this many bytes of pages, and at most the next. */
#define RECENT_SIZE (4 * MIB)
#define HIGHEST_RATIO 64
#define WHOLE_SHARE 1024

/* Batches of memory past the first few are given back after each use. */
#define KEPT_BATCHES (MOST_LANES + 2)
#define FEWEST_BATCHES 32
#define HUGE_PAGE_SIZE (2 * MIB)

struct queue {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct list empty;
	struct list full;
	size_t backlog;
	uint64_t size;
	uint64_t spent;
	size_t page_size;
	size_t batch_size;
	size_t checkpoints;
	bool closed;
	void *mapping;	/* or NULL */
	uint8_t *bytes; /* its first huge page */

	uint64_t file;	    /* the drain's; the next two are of this file */
	uint64_t unwritten; /* bytes of pages */
	int64_t saved;
	uint64_t recent_pages;
	uint64_t recent_on_disk;
};

static void free_batch(struct batch *batch)
{
	io_close(&batch->read_fd);
	io_close(&batch->write_fd);
	free(batch);
}

/* Past the kernel's per-user pipe limit, pipes cannot grow; small ones still work. */
static struct batch *new_pipe_batch(const struct queue *queue, struct error *error)
{
	struct batch *batch = calloc(1, sizeof(*batch));
	int ends[2], capacity = -1;

	if (!batch || pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0) {
		error_errno(error, "cannot make a pipe");
		free(batch);
		return NULL;
	}

	batch->read_fd = ends[0];
	batch->write_fd = ends[1];
	for (size_t size = queue->batch_size; size >= queue->page_size && capacity < 0; size /= 2)
		capacity = fcntl(batch->write_fd, F_SETPIPE_SZ, (int)size);

	if (capacity < 0) {
		error_errno(error, "cannot make a pipe that holds a sub-buffer");
		free_batch(batch);
		return NULL;
	}

	batch->capacity = MIN((size_t)capacity, queue->batch_size);
	return batch;
}

static struct batch *new_memory_batch(const struct queue *queue, struct error *error)
{
	struct batch *batch = alloc_zeroed(sizeof(*batch), error);

	if (batch) {
		batch->read_fd = batch->write_fd = -1;
		batch->bytes = queue->bytes + queue->spent;
		batch->capacity = queue->batch_size;
	}
	return batch;
}

static int add_batch(struct queue *queue, struct error *error)
{
	struct batch *batch =
		queue->bytes ? new_memory_batch(queue, error) : new_pipe_batch(queue, error);

	if (!batch)
		return -1;

	list_prepend(&queue->empty, &batch->link, batch);
	queue->spent += queue->batch_size;
	return 0;
}

static size_t kept_size(const struct queue *queue)
{
	return KEPT_BATCHES * queue->batch_size;
}

static size_t mapping_size(const struct queue *queue)
{
	return (size_t)MIN(MAX(queue->size, kept_size(queue)) + HUGE_PAGE_SIZE, SIZE_MAX);
}

/* A direct write from a huge page is one segment to pin and to hand to the disk. */
static int map_memory(struct queue *queue, struct error *error)
{
	uint8_t *mapping = mmap(NULL, mapping_size(queue), PROT_READ | PROT_WRITE,
				MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (mapping == MAP_FAILED)
		return error_errno(error, "cannot map memory for --queue-size");

	queue->mapping = mapping;
	queue->bytes = mapping + -(uintptr_t)mapping % HUGE_PAGE_SIZE;
	madvise(mapping, mapping_size(queue), MADV_NOHUGEPAGE);
	madvise(queue->bytes, kept_size(queue), MADV_HUGEPAGE);
	return 0;
}

struct queue *queue_new(uint64_t size, size_t page_size, size_t largest, bool in_memory,
			struct error *error)
{
	struct queue *queue = alloc_zeroed(sizeof(*queue), error);

	if (!queue)
		return NULL;

	mutex_init_inheriting(&queue->lock);
	condition_init(&queue->changed);
	queue->size = size;
	queue->page_size = page_size;
	queue->batch_size = largest;
	while (queue->batch_size > SMALLEST_BATCH && size / queue->batch_size < FEWEST_BATCHES)
		queue->batch_size /= 2;
	if ((!in_memory || map_memory(queue, error) == 0) && add_batch(queue, error) == 0)
		return queue;

	queue_free(queue);
	return NULL;
}

void queue_free(struct queue *queue)
{
	struct batch *batch;

	if (!queue)
		return;

	while ((batch = list_pop(&queue->full)))
		free_batch(batch);
	while ((batch = list_pop(&queue->empty)))
		free_batch(batch);
	if (queue->mapping)
		munmap(queue->mapping, mapping_size(queue));
	pthread_cond_destroy(&queue->changed);
	pthread_mutex_destroy(&queue->lock);
	free(queue);
}

/* Half-filled batches may take an eighth of the queue. */
uint32_t queue_lanes(const struct queue *queue)
{
	return (uint32_t)MIN(MAX(queue->size / queue->batch_size / 8, 1), MOST_LANES);
}

struct batch *queue_take_empty(struct queue *queue, uint64_t deadline)
{
	struct batch *batch;
	GUARD(&queue->lock);

	batch = list_pop(&queue->empty);
	if (!batch && queue->spent + queue->batch_size <= queue->size &&
	    add_batch(queue, IGNORE_ERROR) == 0)
		batch = list_pop(&queue->empty);

	while (!batch && condition_wait_until(&queue->changed, &queue->lock, deadline))
		batch = list_pop(&queue->empty);
	return batch;
}

static void unlock_and_wake(struct queue *queue)
{
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_broadcast(&queue->changed);
}

void queue_submit(struct queue *queue, struct batch *batch)
{
	pthread_mutex_lock(&queue->lock);
	list_append(&queue->full, &batch->link, batch);
	queue->backlog++;
	queue->checkpoints += batch->checkpoint != NULL;
	queue->unwritten += batch->size;
	batch->file = queue->file;
	if (batch->checkpoint && batch->checkpoint->order.reason) {
		queue->file++;
		queue->unwritten = 0;
		queue->saved = 0;
	}
	unlock_and_wake(queue);
}

void queue_close(struct queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	queue->closed = true;
	unlock_and_wake(queue);
}

bool queue_has_checkpoint(struct queue *queue)
{
	GUARD(&queue->lock);

	return queue->checkpoints > 0;
}

/* What is left of a page on disk, out of WHOLE_SHARE. */
static uint64_t recent_share(const struct queue *queue)
{
	if (!queue->recent_pages)
		return WHOLE_SHARE;
	return MAX(queue->recent_on_disk * WHOLE_SHARE / queue->recent_pages,
		   WHOLE_SHARE / HIGHEST_RATIO);
}

uint64_t queue_size_on_disk(struct queue *queue, uint64_t size, uint64_t held)
{
	uint64_t unwritten;
	GUARD(&queue->lock);

	unwritten = queue->unwritten + held;
	return size - unwritten - (uint64_t)queue->saved +
	       unwritten * recent_share(queue) / WHOLE_SHARE;
}

uint64_t queue_pages_for(struct queue *queue, uint64_t room)
{
	GUARD(&queue->lock);

	return round_down(MIN(room, TIB) * WHOLE_SHARE / recent_share(queue), queue->page_size);
}

struct batch *queue_take_full(struct queue *queue)
{
	struct batch *batch;
	GUARD(&queue->lock);

	while (!(batch = list_pop(&queue->full)) && !queue->closed)
		pthread_cond_wait(&queue->changed, &queue->lock);
	queue->backlog -= batch != NULL;
	return batch;
}

void queue_note_written(struct queue *queue, const struct batch *batch, int64_t saved)
{
	uint64_t size = 0;
	GUARD(&queue->lock);

	for (size_t i = 0; i < batch->run_count; i++)
		size += batch->runs[i].size;
	if (batch->file == queue->file) {
		queue->unwritten -= size;
		queue->saved += saved;
	}

	/* A checkpoint's pages are often almost empty, which says nothing about a burst's. */
	if (batch->checkpoint)
		return;

	if (queue->recent_pages > RECENT_SIZE) {
		queue->recent_pages /= 2;
		queue->recent_on_disk /= 2;
	}
	queue->recent_pages += size;
	queue->recent_on_disk += size - (uint64_t)saved;
}

void queue_recycle(struct queue *queue, struct batch *batch)
{
	bool kept = !batch->bytes || batch->bytes < queue->bytes + kept_size(queue);
	char waste[16 * KIB];

	if (!kept)
		madvise(batch->bytes, queue->batch_size, MADV_DONTNEED);
	while (batch->size && !batch->bytes && read(batch->read_fd, waste, sizeof(waste)) > 0)
		continue;
	batch->size = batch->run_count = 0;

	pthread_mutex_lock(&queue->lock);
	queue->checkpoints -= batch->checkpoint != NULL;
	free(batch->checkpoint);
	batch->checkpoint = NULL;
	(kept ? list_prepend : list_append)(&queue->empty, &batch->link, batch);
	unlock_and_wake(queue);
}

unsigned int queue_backlog_percent(struct queue *queue)
{
	GUARD(&queue->lock);

	return (unsigned int)(100 * queue->batch_size * queue->backlog / queue->size);
}

void batch_add_run(struct batch *batch, uint32_t index, size_t size)
{
	if (!batch->run_count || batch->runs[batch->run_count - 1].stream != index)
		batch->runs[batch->run_count++] = (struct run){ .stream = index };

	batch->runs[batch->run_count - 1].size += (uint32_t)size;
	batch->size += size;
}
