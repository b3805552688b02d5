/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/reader.h"

#include <string.h>

#define SLACK (128 * KIB)

/* A stream that has events left. */
struct head {
	struct track *track;
	const struct trace_event *event;
};

struct event_reader {
	struct track *tracks;
	uint32_t track_count;
	uint32_t cpu_count;
	struct head *heap; /* the earliest first; the current event's stream is not in it */
	size_t heap_size;
	struct head following; /* that stream */
	struct trace_event current;
	uint8_t *data;
	uint64_t lossy_until;
	struct error failure; /* met while reading ahead */
};

static bool comes_before(const struct head *head, const struct head *other)
{
	if (head->event->time != other->event->time)
		return head->event->time < other->event->time;
	return head->event->stream < other->event->stream;
}

static void push(struct event_reader *reader, struct head head)
{
	size_t at = reader->heap_size++;

	for (; at && comes_before(&head, &reader->heap[(at - 1) / 2]); at = (at - 1) / 2)
		reader->heap[at] = reader->heap[(at - 1) / 2];
	reader->heap[at] = head;
}

/* Returns the earliest, and puts @head among the rest. */
static struct head replace_earliest(struct event_reader *reader, struct head head)
{
	struct head *heap = reader->heap, earliest = heap[0];
	size_t at = 0;

	for (size_t child = 1; child < reader->heap_size; child = 2 * at + 1) {
		if (child + 1 < reader->heap_size && comes_before(&heap[child + 1], &heap[child]))
			child++;
		if (!comes_before(&heap[child], &head))
			break;
		heap[at] = heap[child];
		at = child;
	}

	heap[at] = head;
	return earliest;
}

static int advance(struct event_reader *reader, struct head *head, struct error *error)
{
	int found = track_next(head->track, &head->event, error);

	if (found <= 0)
		head->event = NULL;
	else if (head->event->loss.happened)
		reader->lossy_until = MAX(reader->lossy_until, head->event->time);
	return found;
}

static int open_tracks(struct event_reader *reader, const struct trace_run *run,
		       const struct cpus *cpus, struct error *error)
{
	const struct header *header = &run->traces[0]->header;

	reader->cpu_count = header->cpu_count;
	reader->heap_size = 0; /* it is already, but the analyzer loses track of that */
	reader->tracks = calloc(header->stream_count, sizeof(*reader->tracks));
	reader->heap = calloc(header->stream_count, sizeof(*reader->heap));
	reader->data = calloc(1, header->page_size + SLACK);
	if (!reader->tracks || !reader->heap || !reader->data)
		return error_no_memory(error);

	for (uint32_t stream = 0; stream < header->stream_count; stream++) {
		struct head head = { &reader->tracks[reader->track_count], NULL };

		if (cpus && !cpus_has(cpus, stream % header->cpu_count))
			continue;

		reader->track_count++;
		track_open(head.track, run, stream);
		if (advance(reader, &head, error) < 0)
			return -1;
		if (head.event)
			push(reader, head);
	}

	return 0;
}

struct event_reader *reader_new(const struct trace_run *run, const struct cpus *cpus,
				struct error *error)
{
	struct event_reader *reader = alloc_zeroed(sizeof(*reader), error);

	if (reader && open_tracks(reader, run, cpus, error) < 0) {
		reader_free(reader);
		return NULL;
	}
	return reader;
}

void reader_free(struct event_reader *reader)
{
	if (!reader)
		return;

	for (uint32_t i = 0; i < reader->track_count; i++)
		track_close(&reader->tracks[i]);
	free(reader->tracks);
	free(reader->heap);
	free(reader->data);
	free(reader);
}

int reader_next(struct event_reader *reader, const struct trace_event **event, struct error *error)
{
	struct head *head = &reader->following;

	if (error_is_set(&reader->failure)) {
		*error = reader->failure;
		reader->failure = (struct error){ 0 };
		return -1;
	}

	if (!head->event && !reader->heap_size)
		return 0;
	if (!head->event)
		*head = replace_earliest(reader, reader->heap[--reader->heap_size]);
	else if (reader->heap_size && comes_before(&reader->heap[0], head))
		*head = replace_earliest(reader, *head);

	reader->current = *head->event;
	reader->current.data = memcpy(reader->data, head->event->data, head->event->size);
	reader->data[head->event->size] = '\0';
	reader_skip(reader);
	*event = &reader->current;
	return 1;
}

const struct trace_event *reader_peek(const struct event_reader *reader)
{
	const struct head *next = &reader->following;

	for (size_t i = 0; i < reader->heap_size && next->event; i++)
		if (comes_before(&reader->heap[i], next) &&
		    reader->heap[i].event->stream / reader->cpu_count ==
			    next->event->stream / reader->cpu_count)
			return NULL;
	return next->event;
}

void reader_skip(struct event_reader *reader)
{
	struct error error;

	if (advance(reader, &reader->following, &error) < 0)
		reader->failure = error;
}

uint64_t reader_lossy_until(const struct event_reader *reader)
{
	return reader->lossy_until;
}
