/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/lines.h"

#include "render/pipeline.h"

/* With its text, it stays in a CPU's own cache. */
#define BATCH_SIZE (192 * KIB)

/* A batch is a row of these, each followed by its text and its event's data. */
struct entry {
	size_t text_size;
	struct trace_event event; /* of size 0 if the text is all */
};

struct lines {
	const struct render_job *job;
	const struct line_style *style;
	struct buffer text;
	struct scribe scribes[PIPELINE_WORKERS + 1]; /* the last is for take_item() */
};

static struct scribe *find_scribe(struct lines *lines, size_t number)
{
	struct scribe *scribe = &lines->scribes[number];

	if (!scribe->printer)
		scribe->printer = printer_new(cursor_set(lines->job->cursor),
					      lines->style->wants_plugins, IGNORE_ERROR);
	return scribe->printer ? scribe : NULL;
}

static void add_entry(struct buffer *batch, struct buffer *text, const struct trace_event *event)
{
	struct entry entry = { text->size, *event };
	char *room = buffer_extend(batch, sizeof(entry) + text->size + event->size);

	batch->failed |= text->failed;
	if (!room)
		return;

	room = mempcpy(room, &entry, sizeof(entry));
	if (text->size) {
		room = mempcpy(room, text->data, text->size);
		buffer_truncate(text, 0);
	}
	if (event->size)
		memcpy(room, event->data, event->size);
}

static int fill(void *context, struct buffer *batch, struct error *error)
{
	struct lines *lines = context;
	const struct line_style *style = lines->style;
	struct scribe *scribe = find_scribe(lines, PIPELINE_WORKERS);
	const struct item *item;
	int found = 1;

	if (!scribe)
		return error_no_memory(error);

	while (!batch->failed && batch->size + lines->text.size < BATCH_SIZE &&
	       (found = cursor_next(lines->job->cursor, &item, error)) > 0)
		if (style->take_item(style->context, scribe, item, &lines->text))
			add_entry(batch, &lines->text, &item->event);
	add_entry(batch, &lines->text, &(struct trace_event){ 0 });
	return found;
}

static void convert(void *context, size_t worker, const struct buffer *batch, struct buffer *out)
{
	struct lines *lines = context;
	struct scribe *scribe = find_scribe(lines, worker);
	struct entry entry;

	out->failed |= !scribe;
	for (size_t at = 0; scribe && at < batch->size; at += entry.event.size) {
		memcpy(&entry, batch->data + at, sizeof(entry));
		at += sizeof(entry);
		buffer_add(out, batch->data + at, entry.text_size);
		at += entry.text_size;

		entry.event.data = (const uint8_t *)batch->data + at;
		if (entry.event.size)
			lines->style->add_event(lines->style->context, scribe, &entry.event, out);
	}
	if (lines->style->is_terminal)
		lines_make_printable(out);
}

void lines_make_printable(struct buffer *text)
{
	for (size_t at = 0; at < text->size; at++) {
		size_t end = at + strcspn(text->data + at, "\n\t");
		char separator = text->data[end];

		text->data[end] = '\0';
		text_make_printable(text->data + at);
		text->data[end] = separator;
		at = end;
	}
}

int lines_write(const struct render_job *job, const struct line_style *style, struct error *error)
{
	struct lines lines = { .job = job, .style = style };
	const struct printer *first_to_refuse = NULL;
	int result;

	buffer_add_text(&lines.text, style->heading);
	result = pipeline_run(&(struct pipeline){ &lines, fill, convert, job->out, style->name },
			      error);

	for (size_t i = 0; i < ARRAY_SIZE(lines.scribes); i++)
		if (printer_refused_at(lines.scribes[i].printer) <
		    printer_refused_at(first_to_refuse))
			first_to_refuse = lines.scribes[i].printer;
	printer_warn(first_to_refuse, job->sources);
	for (size_t i = 0; i < ARRAY_SIZE(lines.scribes); i++)
		printer_free(lines.scribes[i].printer);
	buffer_clear(&lines.text);
	return result;
}
