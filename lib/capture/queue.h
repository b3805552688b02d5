/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Pages on their way from the drain to the pump. A batch is a pipe, which holds references to the
 * ring's own pages, so nothing is copied. One thread owns a batch at a time.
 */
#ifndef FLYREC_CAPTURE_QUEUE_H
#define FLYREC_CAPTURE_QUEUE_H

#include <stddef.h>

#include "base/list.h"
#include "file/pages.h"

#define BATCH_SIZE MIB

/* Consecutive pages of one ring. */
struct run {
	uint32_t stream;
	uint32_t size;
};

struct batch {
	struct list_link link;
	int read_fd;
	int write_fd;
	size_t capacity;
	size_t size;
	size_t run_count;
	struct run runs[BATCH_SIZE / (4 * KIB)];
	struct checkpoint *checkpoint; /* freed with the contents */
};

struct queue;

/* Pipes are made as they are needed, up to @size bytes of them. */
struct queue *queue_new(uint64_t size, size_t page_size, struct error *error);
void queue_free(struct queue *queue);

/* The drain's side. Taking returns NULL if no batch is free by @deadline. */
struct batch *queue_take_empty(struct queue *queue, uint64_t deadline);
void queue_submit(struct queue *queue, struct batch *batch);
void queue_close(struct queue *queue);

/* Whether the pump has yet to recycle a batch with a checkpoint. */
bool queue_has_checkpoint(struct queue *queue);

/* The pump's side. Taking waits, and returns NULL once the queue is closed and empty. */
struct batch *queue_take_full(struct queue *queue);

/* Throws away whatever the batch still holds. */
void queue_recycle(struct queue *queue, struct batch *batch);

/* How much of the queue waits for the pump. */
unsigned int queue_backlog_percent(struct queue *queue);

void batch_add_run(struct batch *batch, uint32_t index, size_t size);

#endif
