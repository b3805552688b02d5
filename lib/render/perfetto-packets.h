/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The packets of a Perfetto trace, but for what is inside a bundle of events. */
#ifndef FLYREC_RENDER_PERFETTO_PACKETS_H
#define FLYREC_RENDER_PERFETTO_PACKETS_H

#include "analyze/stacks.h"
#include "base/counts.h"
#include "symbols/symbolizer.h"

/* The ranges of the numbers of tracks. */
#define TRACK_OF_FLYREC UINT64_C(1)
#define TRACKS_OF_STALLS (UINT64_C(1) << 8)
#define TRACKS_OF_THREADS (UINT64_C(1) << 32)
#define TRACKS_OF_DISKS (UINT64_C(2) << 32)

enum note_kind { NOTE_BEGINS = 1, NOTE_ENDS = 2, NOTE_INSTANT = 3 };

/* A note's details are fields of this number. */
enum { NOTE_DETAIL = 4 };

/* Set the first three, and zero the rest. */
struct packets {
	const struct trace_set *set;
	struct symbolizer *symbolizer;
	struct buffer *out;   /* it may be changed between two packets */
	struct table symbols; /* uint64_t numbers, by address */
	uint64_t symbol_count;
	struct counts tasks; /* by pid: what is known of each that the events mention */
};

/* The places of two messages that are still open: a packet, and what it holds. */
struct packet {
	size_t outer;
	size_t inner;
};

/* The machine, the time of day, the triggers and the files' remarks. */
void packets_begin(struct packets *packets);
void packets_clear(struct packets *packets);

/* The caller appends more fields of the bundle or the note, and ends the packet. */
struct packet packets_begin_bundle(struct packets *packets, uint32_t cpu);
struct packet packets_begin_note(struct packets *packets, uint64_t time, uint64_t track,
				 enum note_kind kind, const char *text);
void packets_end(struct packets *packets, struct packet packet);

void packets_track(struct packets *packets, uint64_t track, const char *name);
/* Returns the number of that thread's own track. */
uint64_t packets_track_of_thread(struct packets *packets, int32_t pid, uint64_t time);
/* A note without details. The end of a slice has no @text. */
void packets_note(struct packets *packets, uint64_t time, uint64_t track, enum note_kind kind,
		  const char *text);

/* The viewer learns of a task from its birth, and would show it twice if it were also listed. */
void packets_mention_task(struct packets *packets, int32_t pid, bool is_born);
/* Names the tasks that were mentioned. Those of an unknown process become their own, if @all. */
void packets_list_tasks(struct packets *packets, bool all);

/* These return the number by which events name a function, or all those of a stack. */
uint64_t packets_symbol(struct packets *packets, uint64_t address);
uint64_t packets_stack(struct packets *packets, const struct stack *stack);

/* Appends one packet that holds @plain, which are packets. Only for a build that has zlib. */
void packets_compress(const struct buffer *plain, struct buffer *out);

#endif
