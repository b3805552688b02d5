/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The items of a trace set that do not come from walking its pages: the holes that its files state
 * or imply, a cut's context, and the markers of triggers.
 */
#ifndef FLYREC_READ_NOTES_H
#define FLYREC_READ_NOTES_H

#include "base/table.h"
#include "read/item.h"
#include "read/source-file.h"

/* Initialise to zero. As with a buffer, a failed allocation is remembered. */
struct notes {
	struct item *items; /* once sorted: by stream, and then by time */
	size_t count;
	struct table data; /* its keys are the events' data */
	bool has_markers;
	bool failed;
};

void notes_add_hole(struct notes *notes, struct hole hole);
void notes_add_context(struct notes *notes, const struct source_file *file);

/*
 * A dump gets a marker at its trigger that no other dump of the same events has. So where dumps
 * overlap, the markers are taken out of their pages, and come as notes. @text is the marker's
 * field.
 */
int notes_add_marker(struct notes *notes, const struct source_file *file, uint32_t marker_id,
		     const struct event_field *text, struct error *error);
bool event_is_trigger_marker(const struct trace_event *event, const struct source_file *file,
			     uint32_t marker_id, const struct event_field *text);

void notes_sort(struct notes *notes);
void notes_clear(struct notes *notes);

/* The index of the first note of @stream from @time on, or else of the note that would follow. */
size_t notes_find(const struct notes *notes, uint32_t stream, uint64_t time);

/* Whether the note comes after its stream's events of the same time, and not before them. */
bool note_is_late(const struct item *note);

/* Whether a page's @mark is only a hole of the notes over again. */
bool notes_explain_mark(const struct notes *notes, const struct hole *mark, bool is_in_cut);

#endif
