/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Pages on their way from the drain to the pump. A batch is a pipe, which holds references to the
 * ring's own pages; or memory, which holds copies. One thread owns a batch at a time.
 *
 * For each spliced page the kernel allocates, zeroes and later frees another; copying has one copy
 * instead. The mapped ring of Linux 6.10 is no faster than read.
 */
#ifndef FLYREC_CAPTURE_QUEUE_H
#define FLYREC_CAPTURE_QUEUE_H

#include <stddef.h>

#include "base/list.h"
#include "file/pages.h"

/*
 * The first is all that a pipe may hold without CAP_SYS_RESOURCE. Copying in batches of the second
 * takes a quarter less CPU time.
 */
#define SMALLEST_BATCH MIB
#define LARGEST_BATCH (4 * MIB)
#define MOST_LANES 6

/* Consecutive pages of one ring. */
struct run {
	uint32_t stream;
	uint32_t size;
};

struct batch {
	struct list_link link;
	int read_fd;
	int write_fd;
	uint8_t *bytes; /* in place of the pipe; or NULL */
	size_t capacity;
	size_t size;
	size_t run_count;
	struct run runs[LARGEST_BATCH / (4 * KIB)];
	struct checkpoint *checkpoint; /* freed with the contents */
	uint64_t file;		       /* how many files had ended before its submission */
};

struct queue;

/*
 * Holds up to @size bytes: @in_memory for pages that are copied, or else in pipes that are made as
 * they are needed. Batches have up to @largest bytes, if there are enough.
 */
struct queue *queue_new(uint64_t size, size_t page_size, size_t largest, bool in_memory,
			struct error *error);
void queue_free(struct queue *queue);

/* How many batches the drain may be filling at a time. */
uint32_t queue_lanes(const struct queue *queue);

/* The drain's side. Taking returns NULL if no batch is free by @deadline. */
struct batch *queue_take_empty(struct queue *queue, uint64_t deadline);
void queue_submit(struct queue *queue, struct batch *batch);
void queue_close(struct queue *queue);

/* Whether the pump has yet to recycle a batch with a checkpoint. */
bool queue_has_checkpoint(struct queue *queue);

/*
 * The size on disk of the current file's @size bytes of pages. Pages that are not written yet,
 * including the @held bytes that the drain still has, are assumed to compress like the latest.
 */
uint64_t queue_size_on_disk(struct queue *queue, uint64_t size, uint64_t held);

/* How many more bytes of pages would take @room on disk. */
uint64_t queue_pages_for(struct queue *queue, uint64_t room);

/* The pump's side. Taking waits, and returns NULL once the queue is closed and empty. */
struct batch *queue_take_full(struct queue *queue);

/* The batch's pages took @saved bytes less on disk than they have. */
void queue_note_written(struct queue *queue, const struct batch *batch, int64_t saved);

/* Throws away whatever the batch still holds. */
void queue_recycle(struct queue *queue, struct batch *batch);

/* How much of the queue waits for the pump. */
unsigned int queue_backlog_percent(struct queue *queue);

void batch_add_run(struct batch *batch, uint32_t index, size_t size);

#endif
