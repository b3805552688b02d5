/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/perfetto-bundles.h"

#include "render/protobuf.h"

/* For the bundles of all CPUs together, and for one. */
#define BUNDLE_MEMORY (8 * MIB)
#define LARGEST_BUNDLE (64 * KIB)

/* The numbers of Perfetto's fields. */
enum { BUNDLE_EVENT = 2, BUNDLE_FOLLOWS_LOSS = 3, BUNDLE_COMPACT = 4, BUNDLE_WHOLE_FROM = 9 };
enum { EVENT_TIME = 1, EVENT_PID = 2 };
enum column {
	SWITCH_TIME = 1,
	SWITCH_STATE,
	SWITCH_PID,
	SWITCH_PRIORITY,
	COMPACT_NAME,
	SWITCH_NAME,
	WAKING_TIME,
	WAKING_PID,
	WAKING_CPU,
	WAKING_PRIORITY,
	WAKING_NAME,
	WAKING_FLAGS,
	COLUMNS,
};

struct bundle {
	struct buffer events;
	struct buffer columns[COLUMNS]; /* packed lists; but that of names has whole fields */
	struct table names;		/* their places, from 1 */
	uint64_t name_count;
	uint64_t last_switch; /* a time in a column is the difference from the one before */
	uint64_t last_waking;
	size_t compact_size; /* about */
	bool follows_loss;
};

struct bundles {
	struct packets *packets;
	const struct header *header;
	size_t full_size;
	struct bundle all[];
};

struct bundles *bundles_new(struct packets *packets)
{
	const struct header *header = trace_set_header(packets->set);
	struct bundles *bundles =
		calloc(1, sizeof(*bundles) + header->cpu_count * sizeof(*bundles->all));

	if (!bundles)
		return NULL;

	*bundles = (struct bundles){ packets, header,
				     MIN(BUNDLE_MEMORY / (header->cpu_count + 1), LARGEST_BUNDLE) };
	for (uint32_t cpu = 0; cpu < header->cpu_count; cpu++)
		bundles->all[cpu].names.value_size = sizeof(uint64_t);
	return bundles;
}

void bundles_free(struct bundles *bundles)
{
	for (uint32_t cpu = 0; bundles && cpu < bundles->header->cpu_count; cpu++) {
		buffer_clear(&bundles->all[cpu].events);
		for (size_t i = 0; i < COLUMNS; i++)
			buffer_clear(&bundles->all[cpu].columns[i]);
		table_clear(&bundles->all[cpu].names);
	}
	free(bundles);
}

static void move_fields(struct buffer *fields, struct buffer *out)
{
	buffer_add(out, fields->data, fields->size);
	out->failed |= fields->failed;
	buffer_truncate(fields, 0);
}

static void move_columns(struct bundle *bundle, struct buffer *out)
{
	size_t compact = protobuf_begin(out, BUNDLE_COMPACT);

	for (enum column column = SWITCH_TIME; column < COLUMNS; column++) {
		if (column != COMPACT_NAME && bundle->columns[column].size)
			protobuf_head(out, column, WIRE_COUNTED, bundle->columns[column].size);
		move_fields(&bundle->columns[column], out);
	}
	protobuf_end(out, compact);

	table_clear(&bundle->names);
	bundle->name_count = bundle->last_switch = bundle->last_waking = 0;
	bundle->compact_size = 0;
}

static void flush(struct bundles *bundles, uint32_t cpu)
{
	struct bundle *bundle = &bundles->all[cpu];
	struct buffer *out = bundles->packets->out;
	struct packet packet;

	if (!bundle->events.size && !bundle->events.failed && !bundle->compact_size)
		return;

	packet = packets_begin_bundle(bundles->packets, cpu);
	move_fields(&bundle->events, out);
	if (bundle->follows_loss)
		protobuf_number(out, BUNDLE_FOLLOWS_LOSS, true);
	if (bundle->compact_size)
		move_columns(bundle, out);
	packets_end(bundles->packets, packet);
	bundle->follows_loss = false;
}

static void flush_if_full(struct bundles *bundles, uint32_t cpu)
{
	if (bundles->all[cpu].events.size + bundles->all[cpu].compact_size >= bundles->full_size)
		flush(bundles, cpu);
}

struct open_event bundles_begin_event(struct bundles *bundles, uint32_t cpu, uint64_t time,
				      int32_t pid, uint32_t type)
{
	struct buffer *out = &bundles->all[cpu].events;
	size_t outer = protobuf_begin(out, BUNDLE_EVENT);

	protobuf_number(out, EVENT_TIME, header_shown_time(bundles->header, time));
	protobuf_number(out, EVENT_PID, (uint32_t)pid);
	return (struct open_event){ out, cpu, outer, protobuf_begin(out, type) };
}

void bundles_end_event(struct bundles *bundles, struct open_event event)
{
	protobuf_end(event.out, event.body);
	protobuf_end(event.out, event.outer);
	flush_if_full(bundles, event.cpu);
}

static uint64_t find_name(struct bundle *bundle, struct line name)
{
	uint64_t *place = table_add(&bundle->names, name.start, (size_t)name.length);

	bundle->events.failed |= !place;
	if (place && !*place) {
		*place = ++bundle->name_count;
		protobuf_bytes(&bundle->columns[COMPACT_NAME], COMPACT_NAME, name);
		bundle->compact_size += (size_t)name.length;
	}
	return place ? *place - 1 : 0;
}

static uint64_t advance(const struct bundles *bundles, uint64_t *last, uint64_t time)
{
	uint64_t before = *last;

	*last = header_shown_time(bundles->header, time);
	return *last - before;
}

void bundles_add_switch(struct bundles *bundles, uint32_t cpu, uint64_t time, uint64_t state,
			struct named_task next)
{
	struct bundle *bundle = &bundles->all[cpu];

	protobuf_element(&bundle->columns[SWITCH_TIME],
			 advance(bundles, &bundle->last_switch, time));
	protobuf_element(&bundle->columns[SWITCH_STATE], state);
	protobuf_element(&bundle->columns[SWITCH_PID], (uint64_t)next.pid);
	protobuf_element(&bundle->columns[SWITCH_PRIORITY], (uint64_t)next.priority);
	protobuf_element(&bundle->columns[SWITCH_NAME], find_name(bundle, next.name));
	bundle->compact_size += sizeof(uint64_t);
	flush_if_full(bundles, cpu);
}

void bundles_add_waking(struct bundles *bundles, uint32_t cpu, uint64_t time, uint32_t flags,
			uint32_t target_cpu, struct named_task woken)
{
	struct bundle *bundle = &bundles->all[cpu];

	protobuf_element(&bundle->columns[WAKING_TIME],
			 advance(bundles, &bundle->last_waking, time));
	protobuf_element(&bundle->columns[WAKING_PID], (uint64_t)woken.pid);
	protobuf_element(&bundle->columns[WAKING_CPU], (uint64_t)(int32_t)target_cpu);
	protobuf_element(&bundle->columns[WAKING_PRIORITY], (uint64_t)woken.priority);
	protobuf_element(&bundle->columns[WAKING_NAME], find_name(bundle, woken.name));
	protobuf_element(&bundle->columns[WAKING_FLAGS], flags);
	bundle->compact_size += sizeof(uint64_t);
	flush_if_full(bundles, cpu);
}

void bundles_note_loss(struct bundles *bundles, uint32_t cpu)
{
	flush(bundles, cpu);
	bundles->all[cpu].follows_loss = true;
}

void bundles_draw_from(struct bundles *bundles, uint64_t time)
{
	struct packet packet = packets_begin_bundle(bundles->packets, 0);

	protobuf_number(bundles->packets->out, BUNDLE_WHOLE_FROM,
			header_shown_time(bundles->header, time));
	packets_end(bundles->packets, packet);
}

void bundles_flush(struct bundles *bundles)
{
	for (uint32_t cpu = 0; cpu < bundles->header->cpu_count; cpu++)
		flush(bundles, cpu);
}
