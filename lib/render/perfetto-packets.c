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
	PACKET_COMPRESSED = 50,
	PACKET_TRACK = 60,
};
enum { MACHINE_KERNEL = 1, MACHINE_CPUS = 8 };
enum { KERNEL_SYSTEM = 1, KERNEL_RELEASE = 3, KERNEL_ARCHITECTURE = 4 };
enum { CLOCKS_READING = 1, READING_CLOCK = 1, READING_TIME = 2 };
enum { TASKS_PROCESS = 1, PROCESS_PID = 1, PROCESS_NAME = 3 };
enum { TASKS_THREAD = 2, THREAD_PID = 1, THREAD_NAME = 2, THREAD_PROCESS = 3 };
enum { SYMBOLS_SYMBOL = 26, SYMBOL_NUMBER = 1, SYMBOL_NAME = 2 };
enum { TRACK_ID = 1, TRACK_NAME = 2, TRACK_THREAD = 4, OWNER_PROCESS = 1, OWNER_THREAD = 2 };
enum { NOTE_KIND = 9, NOTE_TRACK = 11, NOTE_TEXT = 23 };
enum { TRIGGER_NAME = 1 };
enum { BUNDLE_CPU = 1 };

#define SEQUENCE 1
#define SEQUENCE_BEGINS 1
#define CLOCK_OF_DAY 1
#define CLOCK_OF_EVENTS 6

enum { TASK_IS_LISTED = 1, TASK_IS_BORN = 2, TASK_HAS_TRACK = 4 };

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
	struct buffer *out = packets->out;
	struct packet packet;

	packet.outer = protobuf_begin(out, TRACE_PACKET);
	if (kind != PACKET_BUNDLE)
		protobuf_number(out, PACKET_TIME, shown(packets, time));
	protobuf_number(out, PACKET_SEQUENCE, SEQUENCE);
	if (kind == PACKET_MACHINE)
		protobuf_number(out, PACKET_SEQUENCE_FLAGS, SEQUENCE_BEGINS);
	packet.inner = protobuf_begin(out, kind);
	return packet;
}

void packets_end(struct packets *packets, struct packet packet)
{
	protobuf_end(packets->out, packet.inner);
	protobuf_end(packets->out, packet.outer);
}

/* The states in sched_switch got their present bits in that release, together with the state I. */
static const char *guess_uname(const struct trace_set *set)
{
	const struct event_type *type = trace_set_find_type(set, "sched:sched_switch");

	return type && type->print && strstr(type->print, "\"I\"") ?
		       "Linux host 4.14.0-or-later unknown" :
		       "";
}

/* The viewer needs the release to read a task's state, and the architecture for system calls. */
static void write_machine(struct packets *packets)
{
	const struct header *header = trace_set_header(packets->set);
	struct packet packet = begin_packet(packets, start_of(packets), PACKET_MACHINE);
	CLEANUP(strlist_clear) struct strlist uname = { 0 };
	struct buffer *out = packets->out;

	if (strlist_add_split(&uname, *header->uname ? header->uname : guess_uname(packets->set),
			      " \n") == 0 &&
	    uname.count >= 4) {
		size_t kernel = protobuf_begin(out, MACHINE_KERNEL);

		protobuf_string(out, KERNEL_SYSTEM, uname.items[0]);
		protobuf_string(out, KERNEL_RELEASE, uname.items[2]);
		protobuf_string(out, KERNEL_ARCHITECTURE, uname.items[3]);
		protobuf_end(out, kernel);
	}
	protobuf_number(out, MACHINE_CPUS, header->cpu_count);
	packets_end(packets, packet);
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

	add_reading(packets->out, CLOCK_OF_EVENTS, shown(packets, point.time));
	add_reading(packets->out, CLOCK_OF_DAY, point.date);
	packets_end(packets, packet);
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

void packets_track(struct packets *packets, uint64_t track, const char *name)
{
	struct packet packet = begin_packet(packets, start_of(packets), PACKET_TRACK);

	protobuf_number(packets->out, TRACK_ID, track);
	protobuf_string(packets->out, TRACK_NAME, name);
	packets_end(packets, packet);
}

static void write_trigger(struct packets *packets, const struct firing *firing)
{
	struct packet packet = begin_packet(packets, firing->time, PACKET_TRIGGER);

	protobuf_string(packets->out, TRIGGER_NAME, firing->text);
	packets_end(packets, packet);
	packets_note(packets, firing->time, TRACK_OF_FLYREC, NOTE_INSTANT,
		     text_printf("trigger: %s", firing->text).text);
}

void packets_begin(struct packets *packets)
{
	const struct set_times *times = trace_set_times(packets->set);
	size_t count;
	const struct source_file *const *files = trace_set_files(packets->set, &count);

	packets->symbols.value_size = sizeof(uint64_t);
	write_machine(packets);
	write_time_of_day(packets);
	packets_track(packets, TRACK_OF_FLYREC, "flyrec");

	for (size_t i = 0; i < count; i++) {
		const struct header *header = &files[i]->trace.header;
		uint64_t fired = header->trigger.time;

		if (fired && fired >= times->from && fired <= times->to)
			write_trigger(packets, &header->trigger);
		if (*header->remark && files[i]->first >= times->from)
			packets_note(packets, files[i]->first, TRACK_OF_FLYREC, NOTE_INSTANT,
				     header->remark);
	}
}

void packets_clear(struct packets *packets)
{
	counts_clear(&packets->tasks);
	table_clear(&packets->symbols);
}

struct packet packets_begin_bundle(struct packets *packets, uint32_t cpu)
{
	struct packet packet = begin_packet(packets, 0, PACKET_BUNDLE);

	protobuf_number(packets->out, BUNDLE_CPU, cpu);
	return packet;
}

struct packet packets_begin_note(struct packets *packets, uint64_t time, uint64_t track,
				 enum note_kind kind, const char *text)
{
	struct packet packet = begin_packet(packets, time, PACKET_NOTE);

	protobuf_number(packets->out, NOTE_KIND, kind);
	protobuf_number(packets->out, NOTE_TRACK, track);
	if (text)
		protobuf_string(packets->out, NOTE_TEXT, text);
	return packet;
}

void packets_note(struct packets *packets, uint64_t time, uint64_t track, enum note_kind kind,
		  const char *text)
{
	packets_end(packets, packets_begin_note(packets, time, track, kind, text));
}

static void flag_task(struct packets *packets, int32_t pid, uint64_t flag)
{
	uint64_t *flags =
		counts_place(&packets->tasks, (uint32_t)pid < COUNTS_LIMIT ? (uint32_t)pid : 0);

	packets->out->failed |= !flags;
	if (flags)
		*flags |= flag;
}

void packets_mention_task(struct packets *packets, int32_t pid, bool is_born)
{
	if (!counts_get(&packets->tasks, (uint32_t)pid))
		flag_task(packets, pid, is_born ? TASK_IS_BORN : TASK_IS_LISTED);
}

uint64_t packets_track_of_thread(struct packets *packets, int32_t pid, uint64_t time)
{
	uint64_t track = TRACKS_OF_THREADS + (uint32_t)pid;
	struct packet packet;
	size_t thread;

	if (counts_get(&packets->tasks, (uint32_t)pid) & TASK_HAS_TRACK)
		return track;

	flag_task(packets, pid, TASK_HAS_TRACK);
	packet = begin_packet(packets, time, PACKET_TRACK);
	protobuf_number(packets->out, TRACK_ID, track);
	thread = protobuf_begin(packets->out, TRACK_THREAD);
	protobuf_number(packets->out, OWNER_PROCESS,
			(uint32_t)task_table_process(trace_set_tasks(packets->set), pid, time));
	protobuf_number(packets->out, OWNER_THREAD, (uint32_t)pid);
	protobuf_end(packets->out, thread);
	packets_end(packets, packet);
	return track;
}

static void write_task(struct packets *packets, const struct task *thread)
{
	uint32_t pid = thread->process ? thread->process : thread->pid;
	const struct task *leader = task_table_find(trace_set_tasks(packets->set), (int32_t)pid,
						    trace_set_times(packets->set)->last);
	struct packet packet = begin_packet(packets, start_of(packets), PACKET_TASKS);
	struct buffer *out = packets->out;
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
	packets_end(packets, packet);
}

void packets_list_tasks(struct packets *packets, bool all)
{
	const struct task_table *table = trace_set_tasks(packets->set);
	uint64_t last = trace_set_times(packets->set)->last;
	size_t count;
	const struct task *tasks = task_table_all(table, &count);

	for (const struct task *task = tasks; task < tasks + count; task++)
		if ((counts_get(&packets->tasks, task->pid) & TASK_IS_LISTED) &&
		    (all || task->process) &&
		    task == task_table_find(table, (int32_t)task->pid, last))
			write_task(packets, task);
}

static void add_function(const struct packets *packets, uint64_t address, struct buffer *name)
{
	struct line known = trace_set_symbol(packets->set, address);

	buffer_add_text(name, name->size ? " < " : "");
	if (known.start)
		buffer_add(name, known.start, (size_t)known.length);
	else
		buffer_printf(name, "0x%" PRIx64, address);
}

static uint64_t intern(struct packets *packets, const uint64_t *addresses, size_t count)
{
	uint64_t *number = table_add(&packets->symbols, addresses, count * sizeof(*addresses));
	CLEANUP(buffer_clear) struct buffer name = { 0 };
	struct packet packet;
	size_t symbol;

	packets->out->failed |= !number;
	if (!number || *number)
		return number ? *number : 0;

	for (size_t i = 0; i < count; i++)
		add_function(packets, addresses[i], &name);
	*number = ++packets->symbol_count;
	packet = begin_packet(packets, start_of(packets), PACKET_SYMBOLS);
	symbol = protobuf_begin(packets->out, SYMBOLS_SYMBOL);
	protobuf_number(packets->out, SYMBOL_NUMBER, *number);
	protobuf_string(packets->out, SYMBOL_NAME, buffer_text(&name));
	protobuf_end(packets->out, symbol);
	packets_end(packets, packet);
	return *number;
}

uint64_t packets_symbol(struct packets *packets, uint64_t address)
{
	return intern(packets, &address, 1);
}

uint64_t packets_stack(struct packets *packets, const struct stack *stack)
{
	return intern(packets, stack->frames, stack->depth);
}

void packets_compress(const struct buffer *plain, struct buffer *out)
{
	size_t packet = protobuf_begin(out, TRACE_PACKET),
	       bytes = protobuf_begin(out, PACKET_COMPRESSED);

	compression_deflate(plain, out);
	protobuf_end(out, bytes);
	protobuf_end(out, packet);
}
