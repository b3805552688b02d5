/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/mapping-events.h"

#include <linux/sched.h>

#include "format/event.h"
#include "kernel/controls.h"

/* For about 7,000 calls of mmap() on each CPU. */
#define RING_SIZE (512 * KIB)

/* A task may be born on a CPU whose ring has just been read, and go on where one is read next. */
#define MOST_PASSES 3

/* The system call's own event would slow down every system call of the machine. */
static const char *const event_names[MAPPING_EVENT_KINDS] = {
	[MAPPING_BIRTH] = "task:task_newtask",
	[MAPPING_EXEC] = "sched:sched_process_exec",
	[MAPPING_EXIT] = "sched:sched_process_exit",
	[MAPPING_PLACEMENT] = "mmap:vm_unmapped_area",
};

int mapping_events_prepare(struct instance *instance, const struct instance *buffer,
			   struct error *error)
{
	CLEANUP(strlist_clear) struct strlist events = { 0 };

	for (size_t i = 0; i < MAPPING_EVENT_KINDS; i++)
		if (strlist_add(&events, event_names[i]) < 0)
			return error_no_memory(error);

	if (controls_reset(instance, error) < 0 ||
	    controls_set_buffer_size(instance, RING_SIZE, error) < 0 ||
	    control_set(instance, "buffer_percent", "0", error) < 0 ||
	    controls_copy_clock(instance, buffer, error) < 0 ||
	    events_enable(instance, &events, error) < 0)
		return -1;
	return controls_set_tracing(instance, true, error);
}

int mapping_events_open(struct mapping_events *events, const struct instance *instance,
			struct error *error)
{
	for (size_t i = 0; i < MAPPING_EVENT_KINDS; i++) {
		events->types[i] = event_get_type(instance, event_names[i], error);
		if (!events->types[i])
			return -1;
	}
	return event_reader_open(&events->reader, instance, error);
}

void mapping_events_close(struct mapping_events *events)
{
	event_reader_close(&events->reader);
	for (size_t i = 0; i < MAPPING_EVENT_KINDS; i++)
		event_type_free(events->types[i]);
	free(events->all);
	*events = (struct mapping_events){ 0 };
}

static void decode(struct mapping_events *events, enum mapping_event_kind kind,
		   const struct trace_event *event)
{
	const struct event_type *type = events->types[kind];
	struct mapping_event decoded = { kind, event->timestamp, events->count,
					 .thread = (uint32_t)event_number(type, event,
									  "common_pid") };

	if (kind == MAPPING_BIRTH) {
		decoded.child = event_subject(type, event);
		decoded.is_thread = event_number(type, event, "clone_flags") & CLONE_THREAD;
	} else if (kind == MAPPING_PLACEMENT) {
		decoded.start = event_number(type, event, "addr");
		decoded.end = decoded.start + event_number(type, event, "length");
	}
	events->reader.failed |= !ARRAY_APPEND(events->all, events->count, decoded);
}

static void take_event(void *context, const struct trace_event *event)
{
	struct mapping_events *events = context;

	for (enum mapping_event_kind kind = MAPPING_BIRTH; kind < MAPPING_EVENT_KINDS; kind++)
		if (event_is(event, events->types[kind]))
			decode(events, kind, event);
}

static int compare_events(const void *first, const void *second)
{
	const struct mapping_event *one = first, *other = second;

	return compare_numbers(one->time, other->time) ?: compare_numbers(one->order, other->order);
}

bool mapping_events_read(struct mapping_events *events)
{
	uint64_t lost_before = events->lost;

	free(events->all);
	events->all = NULL;
	events->count = 0;
	events->reader.failed = false;
	for (int pass = 0; pass < MOST_PASSES; pass++)
		if (!event_reader_read(&events->reader, take_event, events))
			break;

	if (events->count) {
		qsort(events->all, events->count, sizeof(*events->all), compare_events);
		events->lost = event_reader_lost(&events->reader);
	}
	return !events->reader.failed && events->lost == lost_before;
}
