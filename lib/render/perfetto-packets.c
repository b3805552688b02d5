/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/perfetto-packets.h"

#include <inttypes.h>

#include "render/protobuf.h"

/* The numbers of Perfetto's fields. */
enum { TRACE_PACKET = 1 };
enum {
	PACKET_BUNDLE = 1,
	PACKET_TASKS = 2,
	PACKET_CLOCKS = 6,
	PACKET_TIME = 8,
	PACKET_SEQUENCE = 10,
	PACKET_NOTE = 11,
	PACKET_SYMBOLS = 12,
	PACKET_SEQUENCE_FLAGS = 13,
	PACKET_MACHINE = 45,
	PACKET_TRIGGER = 46,
	PACKET_TRACK = 60,
};
enum { MACHINE_KERNEL = 1, MACHINE_CPUS = 8 };
enum { KERNEL_SYSTEM = 1, KERNEL_RELEASE = 3, KERNEL_ARCHITECTURE = 4 };
enum { CLOCKS_READING = 1, READING_CLOCK = 1, READING_TIME = 2 };
enum { TASKS_PROCESS = 1, PROCESS_PID = 1, PROCESS_NAME = 3 };
enum { TASKS_THREAD = 2, THREAD_PID = 1, THREAD_NAME = 2, THREAD_PROCESS = 3 };
enum { SYMBOLS_SYMBOL = 26, SYMBOL_NUMBER = 1, SYMBOL_NAME = 2 };
enum { TRACK_ID = 1, TRACK_NAME = 2 };
enum { NOTE_KIND = 9, NOTE_TRACK = 11, NOTE_TEXT = 23 };
enum { TRIGGER_NAME = 1 };
enum { BUNDLE_CPU = 1 };

#define SEQUENCE 1
#define SEQUENCE_BEGINS 1
#define OWN_TRACK 1
#define NOTE_INSTANT 3
#define CLOCK_OF_DAY 1
#define CLOCK_OF_EVENTS 6

/* The places of two messages that are still open: a packet, and what it holds. */
struct packet {
	size_t outer;
	size_t inner;
};

static uint64_t start_of(const struct packets *packets)
{
	return trace_set_times(packets->set)->first;
}

static uint64_t shown(const struct packets *packets, uint64_t time)
{
	return header_shown_time(trace_set_header(packets->set), time);
}

static struct packet begin_packet(struct packets *packets, uint64_t time, uint32_t kind)
{
	struct buffer *out = &packets->packed;
	struct packet packet;

	buffer_truncate(out, 0);
	packet.outer = protobuf_begin(out, TRACE_PACKET);
	if (kind != PACKET_BUNDLE)
		protobuf_number(out, PACKET_TIME, shown(packets, time));
	protobuf_number(out, PACKET_SEQUENCE, SEQUENCE);
	if (kind == PACKET_MACHINE)
		protobuf_number(out, PACKET_SEQUENCE_FLAGS, SEQUENCE_BEGINS);
	packet.inner = protobuf_begin(out, kind);
	return packet;
}

static void write_packet(struct packets *packets, struct packet packet)
{
	struct buffer *out = &packets->packed;

	protobuf_end(out, packet.inner);
	protobuf_end(out, packet.outer);
	if (error_is_set(&packets->failure))
		return;

	if (out->failed)
		error_no_memory(&packets->failure);
	else if (fwrite(out->data, 1, out->size, packets->out) < out->size)
		error_errno(&packets->failure, "cannot write the export");
}

/* The viewer needs the release to read a task's state, and the architecture for system calls. */
static void write_machine(struct packets *packets)
{
	const struct header *header = trace_set_header(packets->set);
	struct packet packet = begin_packet(packets, start_of(packets), PACKET_MACHINE);
	CLEANUP(strlist_clear) struct strlist uname = { 0 };
	struct buffer *out = &packets->packed;

	if (strlist_add_split(&uname, header->uname, " \n") == 0 && uname.count >= 4) {
		size_t kernel = protobuf_begin(out, MACHINE_KERNEL);

		protobuf_string(out, KERNEL_SYSTEM, uname.items[0]);
		protobuf_string(out, KERNEL_RELEASE, uname.items[2]);
		protobuf_string(out, KERNEL_ARCHITECTURE, uname.items[3]);
		protobuf_end(out, kernel);
	}
	protobuf_number(out, MACHINE_CPUS, header->cpu_count);
	write_packet(packets, packet);
}

static void add_reading(struct buffer *out, uint32_t clock, uint64_t time)
{
	size_t reading = protobuf_begin(out, CLOCKS_READING);

	protobuf_number(out, READING_CLOCK, clock);
	protobuf_number(out, READING_TIME, time);
	protobuf_end(out, reading);
}

static void write_clocks(struct packets *packets, struct wall_point point)
{
	struct packet packet = begin_packet(packets, point.time, PACKET_CLOCKS);

	add_reading(&packets->packed, CLOCK_OF_EVENTS, shown(packets, point.time));
	add_reading(&packets->packed, CLOCK_OF_DAY, point.date);
	write_packet(packets, packet);
}

static void write_time_of_day(struct packets *packets)
{
	const struct wall_clock *clock = &trace_set_header(packets->set)->wall_clock;
	const struct set_times *times = trace_set_times(packets->set);

	if (!clock->count)
		return;

	write_clocks(packets,
		     (struct wall_point){ times->first, wall_clock_date(clock, times->first) });
	for (uint32_t i = 0; i < clock->count; i++)
		if (clock->points[i].time > times->first && clock->points[i].time <= times->last)
			write_clocks(packets, clock->points[i]);
}

static void write_own_track(struct packets *packets)
{
	struct packet packet = begin_packet(packets, start_of(packets), PACKET_TRACK);

	protobuf_number(&packets->packed, TRACK_ID, OWN_TRACK);
	protobuf_string(&packets->packed, TRACK_NAME, "flyrec");
	write_packet(packets, packet);
}

static void write_trigger(struct packets *packets, const struct firing *firing)
{
	struct packet packet = begin_packet(packets, firing->time, PACKET_TRIGGER);

	protobuf_string(&packets->packed, TRIGGER_NAME, firing->text);
	write_packet(packets, packet);
	packets_note(packets, firing->time, text_printf("trigger: %s", firing->text).text);
}

void packets_begin(struct packets *packets)
{
	const struct set_times *times = trace_set_times(packets->set);
	size_t count;
	const struct source_file *const *files = trace_set_files(packets->set, &count);

	packets->symbols.value_size = sizeof(uint64_t);
	write_machine(packets);
	write_time_of_day(packets);
	write_own_track(packets);

	for (size_t i = 0; i < count; i++) {
		const struct header *header = &files[i]->trace.header;
		uint64_t fired = header->trigger.time;

		if (fired && fired >= times->from && fired <= times->to)
			write_trigger(packets, &header->trigger);
		if (*header->remark && files[i]->first >= times->from)
			packets_note(packets, files[i]->first, header->remark);
	}
}

void packets_clear(struct packets *packets)
{
	buffer_clear(&packets->packed);
	table_clear(&packets->symbols);
}

void packets_bundle(struct packets *packets, uint32_t cpu, struct buffer *events)
{
	struct packet packet;

	if (!events->size && !events->failed)
		return;

	packet = begin_packet(packets, 0, PACKET_BUNDLE);
	protobuf_number(&packets->packed, BUNDLE_CPU, cpu);
	buffer_add(&packets->packed, buffer_text(events), events->size);
	packets->packed.failed |= events->failed;
	write_packet(packets, packet);
	buffer_truncate(events, 0);
}

void packets_note(struct packets *packets, uint64_t time, const char *text)
{
	struct packet packet = begin_packet(packets, time, PACKET_NOTE);

	protobuf_number(&packets->packed, NOTE_KIND, NOTE_INSTANT);
	protobuf_number(&packets->packed, NOTE_TRACK, OWN_TRACK);
	protobuf_string(&packets->packed, NOTE_TEXT, text);
	write_packet(packets, packet);
}

static void write_task(struct packets *packets, const struct task *thread)
{
	uint32_t pid = thread->process ? thread->process : thread->pid;
	const struct task *leader = task_table_find(trace_set_tasks(packets->set), (int32_t)pid,
						    trace_set_times(packets->set)->last);
	struct packet packet = begin_packet(packets, start_of(packets), PACKET_TASKS);
	struct buffer *out = &packets->packed;
	size_t message = protobuf_begin(out, TASKS_PROCESS);

	protobuf_number(out, PROCESS_PID, pid);
	if (leader && *leader->name)
		protobuf_string(out, PROCESS_NAME, leader->name);
	protobuf_end(out, message);

	message = protobuf_begin(out, TASKS_THREAD);
	protobuf_number(out, THREAD_PID, thread->pid);
	if (*thread->name)
		protobuf_string(out, THREAD_NAME, thread->name);
	protobuf_number(out, THREAD_PROCESS, pid);
	protobuf_end(out, message);
	write_packet(packets, packet);
}

void packets_tasks(struct packets *packets, const struct counts *pids, bool all)
{
	const struct task_table *table = trace_set_tasks(packets->set);
	uint64_t last = trace_set_times(packets->set)->last;
	size_t count;
	const struct task *tasks = task_table_all(table, &count);

	for (const struct task *task = tasks; task < tasks + count; task++)
		if (counts_get(pids, task->pid) && (all || task->process) &&
		    task == task_table_find(table, (int32_t)task->pid, last))
			write_task(packets, task);
}

static void write_symbol(struct packets *packets, uint64_t address, uint64_t number)
{
	struct packet packet = begin_packet(packets, start_of(packets), PACKET_SYMBOLS);
	struct line known = trace_set_symbol(packets->set, address);
	struct buffer *out = &packets->packed;
	size_t symbol = protobuf_begin(out, SYMBOLS_SYMBOL);

	protobuf_number(out, SYMBOL_NUMBER, number);
	protobuf_string(out, SYMBOL_NAME,
			known.start ? text_printf("%.*s", known.length, known.start).text :
				      text_printf("0x%" PRIx64, address).text);
	protobuf_end(out, symbol);
	write_packet(packets, packet);
}

uint64_t packets_symbol(struct packets *packets, uint64_t address)
{
	uint64_t *number = table_add(&packets->symbols, &address, sizeof(address));

	if (!number) {
		error_no_memory(&packets->failure);
		return 0;
	}

	if (!*number) {
		*number = ++packets->symbol_count;
		write_symbol(packets, address, *number);
	}
	return *number;
}
