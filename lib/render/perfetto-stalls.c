/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/perfetto-stalls.h"

#include "render/outline.h"
#include "render/perfetto-packets.h"

/* @shown is the time as the JSON has it. A stall can begin before the export does. */
static void add_edge(struct packets *packets, uint64_t shown, uint64_t track, const char *text)
{
	const struct set_times *times = trace_set_times(packets->set);
	uint64_t time = shown - header_shown_time(trace_set_header(packets->set), 0);

	packets_note(packets, MIN(MAX(time, times->first), times->last), track,
		     text ? NOTE_BEGINS : NOTE_ENDS, text);
}

static void add_stall(struct packets *packets, const json_t *stall, uint64_t track)
{
	const json_t *picture = json_object_get(stall, "picture");
	const json_t *parts =
		json_object_get(json_array_get(json_object_get(picture, "rows"), 0), "marks");

	/* The viewer folds such a track away, unless its name begins with "CPU". */
	packets_track(packets, track,
		      text_printf("CPU view: stall of %s", outline_name(stall).text).text);
	add_edge(packets, field_number(stall, "time"), track, field_text(stall, "summary"));
	for (size_t i = 0; i < json_array_size(parts); i++) {
		const json_t *part = json_array_get(parts, i);
		uint64_t start = field_number(picture, "time") + field_number(part, "start");

		add_edge(packets, start, track, field_text(part, "text"));
		add_edge(packets, start + field_number(part, "length"), track, NULL);
	}
	add_edge(packets, field_number(stall, "time") + field_number(stall, "duration_ns"), track,
		 NULL);
}

int perfetto_write_stalls(const struct trace_set *set, const json_t *stalls, FILE *out,
			  struct error *error)
{
	CLEANUP(buffer_clear) struct buffer packed = { 0 };

	for (size_t i = 0; i < json_array_size(stalls); i++)
		add_stall(&(struct packets){ set, .out = &packed }, json_array_get(stalls, i),
			  TRACKS_OF_STALLS + i);
	if (packed.failed)
		return error_no_memory(error);
	if (fwrite(buffer_text(&packed), 1, packed.size, out) < packed.size)
		return error_errno(error, "cannot write the export");
	return 0;
}
