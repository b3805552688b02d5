/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/page-timeline.h"

#include <inttypes.h>

#include "base/table.h"
#include "render/html.h"
#include "render/picture.h"
#include "render/stall-words.h"

/* A narrower mark would need more zoom for its label than is worth the bytes. */
#define LABELLED_SHARE 150

/* The classes of page.css. */
static const char *const look_classes[LOOKS] = {
	[ACTIVITY_RUNNING] = "run",	[ACTIVITY_RUNNABLE] = "ready",
	[ACTIVITY_THROTTLED] = "limit", [ACTIVITY_DISK] = "disk",
	[ACTIVITY_MEMORY] = "memory",	[ACTIVITY_ASLEEP] = "sleep",
	[ACTIVITY_UNKNOWN] = "unknown", [LOOK_IDLE] = "idle",
	[LOOK_OTHER] = "other",		[LOOK_INTERRUPTS] = "irq",
	[LOOK_REST] = "rest",		[LOOK_HOLE] = "hole",
};

struct drawing {
	uint64_t length;
	struct buffer *out;
	struct buffer arrows;
	bool has_look[LOOKS];

	/* Many marks have the same text, so they refer to it by its place in a list. */
	struct buffer texts;
	struct table places; /* size_t, from 1, by text */
	size_t text_count;
};

void page_add_swatch(unsigned int look, struct buffer *out)
{
	buffer_printf(out, "<i class=\"swatch %s\"></i>", look_classes[look]);
}

static size_t find_text(struct drawing *drawing, const char *text)
{
	size_t *place = table_add(&drawing->places, text, strlen(text));

	drawing->out->failed |= !place;
	if (place && !*place) {
		*place = ++drawing->text_count;
		html_add_element(&drawing->texts, "li", text);
	}
	return place ? *place - 1 : 0;
}

static void add_place(const json_t *mark, struct buffer *out)
{
	buffer_printf(out, " style=\"--at:%" PRIu64 ";--ns:%" PRIu64, field_number(mark, "start"),
		      field_number(mark, "length"));
}

static void add_mark(struct drawing *drawing, const json_t *mark, const char *label)
{
	size_t look = (size_t)field_number(mark, "look");
	struct buffer *out = drawing->out;

	drawing->has_look[look] = true;
	buffer_printf(out, "<i class=%s", look_classes[look]);
	add_place(mark, out);
	buffer_printf(out, "\" data-text=%zu>", find_text(drawing, field_text(mark, "text")));
	if (*label && field_number(mark, "length") >= drawing->length / LABELLED_SHARE)
		html_add_element(out, strlen(label) > 1 ? "b" : "b class=digit", label);
	buffer_add_text(out, "</i>");
}

static void add_arrow(struct drawing *drawing, const json_t *sleep, size_t row)
{
	size_t waker = (size_t)field_number(sleep, "waker");

	if (!waker || waker == row)
		return;

	buffer_printf(&drawing->arrows, "<i class=%s", waker < row ? "down" : "up");
	add_place(sleep, &drawing->arrows);
	buffer_printf(&drawing->arrows, ";--top:%zu;--rows:%zu\"></i>", MIN(waker, row),
		      MAX(waker, row) - MIN(waker, row));
}

static void add_row(struct drawing *drawing, const json_t *row, size_t number)
{
	const json_t *marks = json_object_get(row, "marks");

	buffer_add_text(drawing->out, "<div class=row>");
	html_add_element(drawing->out, "span class=name", field_text(row, "name"));
	buffer_add_text(drawing->out, "<div class=lane>");
	for (size_t i = 0; i < json_array_size(marks); i++) {
		const json_t *mark = json_array_get(marks, i);

		if (field_number(mark, "look") != LOOK_IDLE)
			add_mark(drawing, mark, field_text(mark, "label"));
		add_arrow(drawing, mark, number);
	}
	buffer_add_text(drawing->out, "</div></div>\n");
}

static void add_canvas(struct drawing *drawing, const json_t *picture)
{
	const json_t *rows = json_object_get(picture, "rows"),
		     *stall = json_object_get(picture, "stall"),
		     *holes = json_object_get(picture, "holes");
	struct buffer *out = drawing->out;

	buffer_add_text(out, "<div class=axis></div><div class=rows><i class=stall");
	add_place(stall, out);
	buffer_add_text(out, "\"></i>\n");
	for (size_t i = 0; i < json_array_size(rows); i++)
		add_row(drawing, json_array_get(rows, i), i);

	buffer_add_text(out, "<div class=holes>");
	for (size_t i = 0; i < json_array_size(holes); i++)
		add_mark(drawing, json_array_get(holes, i), look_meanings[LOOK_HOLE]);
	buffer_printf(out, "</div>\n<div class=arrows>%s</div>", buffer_text(&drawing->arrows));
	if (json_is_integer(json_object_get(picture, "trigger")))
		buffer_printf(out, "<i class=trigger style=\"--at:%" PRIu64 "\"><b>trigger</b></i>",
			      field_number(picture, "trigger"));
	buffer_add_text(out, "</div>");
}

static void add_legend(const struct drawing *drawing)
{
	struct buffer *out = drawing->out;

	buffer_add_text(out, "<ul class=legend>");
	for (unsigned int look = 0; look < LOOKS; look++) {
		if (!drawing->has_look[look])
			continue;
		buffer_add_text(out, "<li>");
		page_add_swatch(look, out);
		buffer_add_text(out, look_meanings[look]);
	}
	buffer_add_text(out, drawing->arrows.size ?
				     "<li><i class=\"swatch wakeup\">&uarr;</i>wakes</ul>" :
				     "</ul>");
}

void page_add_timeline(const json_t *picture, struct buffer *out)
{
	struct drawing drawing = { field_number(picture, "duration_ns"), out,
				   .places.value_size = sizeof(size_t) };

	buffer_printf(out,
		      "<figure style=\"--length:%" PRIu64
		      "\"><figcaption>The timeline shows %s, and shades the stall.</figcaption>\n"
		      "<div class=view tabindex=0><div class=canvas>",
		      drawing.length, words_of_duration(drawing.length).text);
	add_canvas(&drawing, picture);
	buffer_add_text(out, "</div></div>\n");
	add_legend(&drawing);
	buffer_printf(out, "<ol class=texts hidden>%s</ol></figure>\n",
		      buffer_text(&drawing.texts));

	out->failed |= drawing.arrows.failed || drawing.texts.failed;
	buffer_clear(&drawing.arrows);
	buffer_clear(&drawing.texts);
	table_clear(&drawing.places);
}
