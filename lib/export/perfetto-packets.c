/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "export/perfetto-packets.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/table.h"

#define SEQUENCE 1
#define SEQUENCE_BEGINS 1
#define OWN_TRACK 1
#define NOTE_INSTANT 3
#define CLOCK_OF_DAY 1
#define CLOCK_OF_EVENTS 6

void pack_message(const void *message, struct buffer *out)
{
	char *room = buffer_extend(out, protobuf_c_message_get_packed_size(message));

	if (room)
		protobuf_c_message_pack(message, (uint8_t *)room);
}

static void write_trace(struct packets *packets, const void *trace)
{
	struct buffer *packed = &packets->packed;

	if (error_is_set(&packets->failure))
		return;

	buffer_truncate(packed, 0);
	pack_message(trace, packed);
	if (packed->failed)
		error_no_memory(&packets->failure);
	else if (fwrite(packed->data, 1, packed->size, packets->out) < packed->size)
		error_errno(&packets->failure, "cannot write the export");
}

static Flyrec__Packet packet_at(const struct packets *packets, uint64_t time)
{
	Flyrec__Packet packet = FLYREC__PACKET__INIT;

	packet.has_timestamp = packet.has_sequence = true;
	packet.timestamp = header_shown_time(&packets->excerpt->header, time);
	packet.sequence = SEQUENCE;
	return packet;
}

static void write_packet(struct packets *packets, Flyrec__Packet *packet)
{
	Flyrec__Trace trace = FLYREC__TRACE__INIT;

	trace.n_packet = 1;
	trace.packet = &packet;
	write_trace(packets, &trace);
}

/* A protobuf string must be UTF-8. */
static struct formatted as_string(const char *text)
{
	struct formatted string = text_printf("%s", text);

	text_repair_utf8(string.text);
	return string;
}

/* The viewer needs the release to read a task's state, and the architecture for system calls. */
static void write_machine(struct packets *packets)
{
	const struct header *header = &packets->excerpt->header;
	Flyrec__Packet packet = packet_at(packets, packets->excerpt->first);
	Flyrec__Machine machine = FLYREC__MACHINE__INIT;
	Flyrec__Machine__Kernel kernel = FLYREC__MACHINE__KERNEL__INIT;
	CLEANUP(strlist_clear) struct strlist uname = { 0 };

	if (strlist_add_split(&uname, as_string(header->uname).text, " \n") == 0 &&
	    uname.count >= 4) {
		kernel.system = uname.items[0];
		kernel.release = uname.items[2];
		kernel.architecture = uname.items[3];
		machine.kernel = &kernel;
	}

	machine.has_cpus = packet.has_sequence_flags = true;
	machine.cpus = header->cpu_count;
	packet.sequence_flags = SEQUENCE_BEGINS;
	packet.machine = &machine;
	write_packet(packets, &packet);
}

static void write_clocks(struct packets *packets, struct wall_point point)
{
	Flyrec__Packet packet = packet_at(packets, point.time);
	Flyrec__Clocks clocks = FLYREC__CLOCKS__INIT;
	Flyrec__Clocks__Reading own = FLYREC__CLOCKS__READING__INIT, of_day = own;

	own.clock = CLOCK_OF_EVENTS;
	own.time = packet.timestamp;
	of_day.clock = CLOCK_OF_DAY;
	of_day.time = point.date;
	clocks.n_reading = 2;
	clocks.reading = (Flyrec__Clocks__Reading *[]){ &own, &of_day };
	packet.clocks = &clocks;
	write_packet(packets, &packet);
}

static void write_time_of_day(struct packets *packets)
{
	const struct excerpt *excerpt = packets->excerpt;
	const struct wall_clock *clock = &excerpt->header.wall_clock;

	if (!clock->count)
		return;

	write_clocks(packets,
		     (struct wall_point){ excerpt->first, wall_clock_date(clock, excerpt->first) });
	for (uint32_t i = 0; i < clock->count; i++)
		if (clock->points[i].time > excerpt->first &&
		    clock->points[i].time <= excerpt->last)
			write_clocks(packets, clock->points[i]);
}

static void write_own_track(struct packets *packets)
{
	Flyrec__Packet packet = packet_at(packets, packets->excerpt->first);
	Flyrec__Track track = FLYREC__TRACK__INIT;
	char name[] = "flyrec";

	track.id = OWN_TRACK;
	track.name = name;
	packet.track = &track;
	write_packet(packets, &packet);
}

static void write_trigger(struct packets *packets, const struct firing *firing)
{
	Flyrec__Packet packet = packet_at(packets, firing->time);
	Flyrec__Trigger trigger = FLYREC__TRIGGER__INIT;
	struct formatted name = as_string(firing->text);

	trigger.name = name.text;
	packet.trigger = &trigger;
	write_packet(packets, &packet);
	packets_note(packets, firing->time, text_printf("trigger: %s", firing->text).text);
}

void packets_begin(struct packets *packets)
{
	const struct excerpt *excerpt = packets->excerpt;
	const struct trace_run *run = &excerpt->run;

	packets->symbols.value_size = sizeof(uint64_t);
	write_machine(packets);
	write_time_of_day(packets);
	write_own_track(packets);

	for (size_t i = 0; i < run->count; i++) {
		const struct header *header = &run->traces[i]->header;
		uint64_t fired = header->trigger.time, first = excerpt->chosen[i]->span.first;

		if (fired && fired >= run->from && fired <= run->to)
			write_trigger(packets, &header->trigger);
		if (*header->remark && first >= run->from)
			packets_note(packets, first, header->remark);
	}
}

void packets_clear(struct packets *packets)
{
	buffer_clear(&packets->packed);
	table_clear(&packets->symbols);
}

/* Messages that are packed one after the other read as one, with all their fields. */
void packets_bundle(struct packets *packets, uint32_t cpu, struct buffer *events)
{
	Flyrec__PackedTrace trace = FLYREC__PACKED_TRACE__INIT;
	Flyrec__PackedTrace__Packet packet = FLYREC__PACKED_TRACE__PACKET__INIT;
	Flyrec__Bundle bundle = FLYREC__BUNDLE__INIT;

	if (!events->size && !events->failed)
		return;

	bundle.has_cpu = true;
	bundle.cpu = cpu;
	pack_message(&bundle, events);
	if (events->failed)
		error_no_memory(&packets->failure);

	packet.bundle = (ProtobufCBinaryData){ events->size, (uint8_t *)events->data };
	packet.sequence = SEQUENCE;
	trace.packet = &packet;
	write_trace(packets, &trace);
	buffer_truncate(events, 0);
}

void packets_note(struct packets *packets, uint64_t time, const char *text)
{
	Flyrec__Packet packet = packet_at(packets, time);
	Flyrec__Note note = FLYREC__NOTE__INIT;
	struct formatted string = as_string(text);

	note.kind = NOTE_INSTANT;
	note.track = OWN_TRACK;
	note.text = string.text;
	packet.note = &note;
	write_packet(packets, &packet);
}

static void write_task(struct packets *packets, int32_t pid, int32_t leader)
{
	Flyrec__Packet packet = packet_at(packets, packets->excerpt->first);
	Flyrec__Tasks tasks = FLYREC__TASKS__INIT;
	Flyrec__Tasks__Process process = FLYREC__TASKS__PROCESS__INIT;
	Flyrec__Tasks__Thread thread = FLYREC__TASKS__THREAD__INIT;
	struct formatted name = as_string(decoder_task(packets->excerpt->decoder, pid));
	struct formatted leaders_name = as_string(decoder_task(packets->excerpt->decoder, leader));

	thread.pid = pid;
	thread.name = strcmp(name.text, DECODER_NO_NAME) != 0 ? name.text : NULL;
	thread.process = process.pid = leader;
	process.name = strcmp(leaders_name.text, DECODER_NO_NAME) != 0 ? leaders_name.text : NULL;
	tasks.process = &process;
	tasks.thread = &thread;
	packet.tasks = &tasks;
	write_packet(packets, &packet);
}

static bool has(const struct counts *pids, unsigned long pid)
{
	return pid && pid < COUNTS_LIMIT && counts_get(pids, (uint32_t)pid);
}

void packets_tasks(struct packets *packets, const struct counts *pids, bool all)
{
	const struct header *header = &packets->excerpt->header;
	CLEANUP(counts_clear) struct counts written = { 0 };

	for (struct line line = { 0 }; text_next_line(buffer_text(&header->tgids), &line);) {
		char *rest;
		unsigned long pid = strtoul(line.start, &rest, 10),
			      leader = strtoul(rest, NULL, 10);

		if (has(pids, pid) && leader && counts_add(&written, (uint32_t)pid) == 1)
			write_task(packets, (int32_t)pid, (int32_t)leader);
	}

	for (struct line line = { 0 }; all && text_next_line(buffer_text(&header->names), &line);) {
		unsigned long pid = strtoul(line.start, NULL, 10);

		if (has(pids, pid) && counts_add(&written, (uint32_t)pid) == 1)
			write_task(packets, (int32_t)pid, (int32_t)pid);
	}
}

static void write_symbol(struct packets *packets, uint64_t address, uint64_t number)
{
	Flyrec__Packet packet = packet_at(packets, packets->excerpt->first);
	Flyrec__Symbols symbols = FLYREC__SYMBOLS__INIT;
	Flyrec__Symbols__Symbol symbol = FLYREC__SYMBOLS__SYMBOL__INIT;
	const char *known = decoder_symbol(packets->excerpt->decoder, address);
	struct formatted name = known ? as_string(known) : text_printf("0x%" PRIx64, address);

	symbol.number = number;
	symbol.name = name.text;
	symbols.symbol = &symbol;
	packet.symbols = &symbols;
	write_packet(packets, &packet);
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
