/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/page.h"

#include <inttypes.h>

#include "render/html.h"
#include "render/json-values.h"
#include "render/outline.h"
#include "render/page-timeline.h"
#include "render/picture.h"
#include "render/stall-words.h"

/* The others have only their row in the list. */
#define EXPLAINED_KINDS 12

static const char *const style[] = {
#include "render/page.css.inc"
};

static const char *const script[] = {
#include "render/page.js.inc"
};

struct page {
	const struct page_command *command;
	struct buffer *out;
	const char *heading; /* the element for a part of a stall's explanation */
};

static void add_lines(const char *const *lines, size_t count, struct buffer *out)
{
	for (size_t i = 0; i < count; i++)
		buffer_add_text(out, lines[i]);
}

static void begin(const char *title, struct buffer *out)
{
	buffer_add_text(out,
			"<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n"
			"<meta name=viewport content=\"width=device-width, initial-scale=1\">\n"
			"<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; "
			"style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n");
	html_add_element(out, "title", title);
	buffer_add_text(out, "\n<style>\n");
	add_lines(style, ARRAY_SIZE(style), out);
	buffer_add_text(out, "</style>\n<main>\n");
	html_add_element(out, "h1", title);
}

static void add_parts(const struct page *page, const json_t *stall)
{
	CLEANUP(buffer_clear) struct buffer context = { 0 };
	struct buffer *out = page->out;
	struct outline_part part;

	html_add_element(out, page->heading, "Parts");
	buffer_add_text(out, "<table class=parts>\n");
	for (size_t row = 0; outline_find_part(stall, row, &part); row++) {
		buffer_add_text(out, "<tr><th>");
		page_add_swatch(picture_look_of_cause(field_text(part.part, "cause")), out);
		if (part.part)
			buffer_add_number(out, row + 1, 0, ' ');
		buffer_printf(out, "<td class=number>%.0f %%<td class=number>%s", part.percent,
			      words_of_duration(part.duration).text);
		html_add_element(out, "td", part.text.text);
	}
	buffer_add_text(out, "</table>\n");

	outline_add_context(stall, &context);
	if (context.size)
		html_add_element(out, "p", context.data);
}

/* Uses up @frames. */
static void add_stack(const char *title, struct buffer *frames, struct buffer *list)
{
	if (frames->size) {
		html_add_element(list, "dt", title);
		html_add_element(list, "dd", frames->data);
	}
	list->failed |= frames->failed;
	buffer_clear(frames);
}

static void add_kernel_stack(const json_t *part, size_t row, struct buffer *list)
{
	const json_t *stack = json_object_get(part, "stack");
	struct buffer frames = { 0 };

	for (size_t i = 0; i < json_array_size(stack); i++) {
		const char *frame = json_string_value(json_array_get(stack, i));

		if (!text_starts_with(frame, "0x"))
			buffer_printf(&frames, "%s%s", frames.size ? " < " : "", frame);
	}
	add_stack(
		text_printf("%s in the kernel, in part %zu", outline_name(part).text, row + 1).text,
		&frames, list);
}

static void add_user_stack(const json_t *task, const json_t *stack, struct buffer *list)
{
	struct buffer frames = { 0 };

	outline_add_user_stack(stack, &frames);
	add_stack(text_printf("%s waited in", outline_name(task).text).text, &frames, list);
}

static void add_stacks(const struct page *page, const json_t *stall)
{
	const json_t *verdict = outline_verdict(stall);
	CLEANUP(buffer_clear) struct buffer list = { 0 };

	add_user_stack(stall, json_object_get(verdict, "victim_user_stack"), &list);
	if (field_number(verdict, "pid") != field_number(stall, "pid"))
		add_user_stack(verdict, json_object_get(verdict, "user_stack"), &list);
	for (size_t row = 0; row < outline_count_parts(stall); row++)
		add_kernel_stack(json_array_get(json_object_get(stall, "parts"), row), row, &list);

	page->out->failed |= list.failed;
	if (!list.size)
		return;

	html_add_element(page->out, page->heading, "Stacks");
	buffer_printf(page->out, "<dl class=stacks>%s</dl>\n", list.data);
}

static void add_advice(const struct page *page, const char *title, const json_t *advice)
{
	if (!json_array_size(advice))
		return;

	html_add_element(page->out, page->heading, title);
	buffer_add_text(page->out, "<ul>");
	for (size_t i = 0; i < json_array_size(advice); i++)
		html_add_element(page->out, "li", json_string_value(json_array_get(advice, i)));
	buffer_add_text(page->out, "</ul>\n");
}

static void add_command(const struct page *page, const char *sources, const char *question)
{
	html_add_element(page->out, page->heading, "To get this again");
	buffer_add_text(page->out, "<pre>flyrec why");
	html_add_text(page->out, sources);
	html_add_text(page->out, question);
	html_add_text(page->out, page->command->flags);
	buffer_add_text(page->out, "</pre>\n");
}

/* Unlike a trigger or a time of day, timestamps mean the same stall next week. */
static struct formatted ask_exactly(const json_t *stall)
{
	uint64_t from = field_number(stall, "time"), to = from + field_number(stall, "duration_ns");

	return text_printf(" --task %" PRIu64 " --from %" PRIu64 ".%09" PRIu64 " --to %" PRIu64
			   ".%09" PRIu64,
			   field_number(stall, "pid"), from / NANOSECONDS, from % NANOSECONDS,
			   to / NANOSECONDS, to % NANOSECONDS);
}

static void add_circumstances(const json_t *stall, const char *trigger, struct buffer *out)
{
	const struct time_text date = json_date_local(field_text(stall, "date"), true);

	buffer_add_text(out, "<p class=note>");
	if (*field_text(stall, "date"))
		buffer_printf(out, "On %.10s, UTC%s. ", date.text, strrchr(date.text, ' ') + 1);
	if (*trigger) {
		buffer_add_text(out, "Trigger: ");
		html_add_text(out, trigger);
	}
	buffer_add_text(out, "</p>\n");
}

static void add_stall(const struct page *page, const json_t *stall, const char *trigger,
		      const char *sources)
{
	add_circumstances(stall, trigger, page->out);
	page_add_timeline(json_object_get(stall, "picture"), page->out);
	add_parts(page, stall);
	add_stacks(page, stall);
	add_advice(page, "To know more next time", json_object_get(stall, "advice"));
	add_command(page, sources, ask_exactly(stall).text);
}

static void add_worst_stall(const struct page *page, const json_t *answer)
{
	const json_t *stall = json_array_get(json_object_get(answer, "stalls"), 0);

	if (stall) {
		begin(field_text(stall, "summary"), page->out);
		add_stall(page, stall, field_text(answer, "trigger"), page->command->sources);
		return;
	}

	begin(outline_no_stall(answer).text, page->out);
	add_circumstances(NULL, field_text(answer, "trigger"), page->out);
	add_advice(page, "To be sure next time", json_object_get(answer, "advice"));
}

static bool is_explained(const json_t *kinds, size_t index)
{
	return index < EXPLAINED_KINDS &&
	       json_is_object(json_object_get(json_array_get(kinds, index), "worst"));
}

static void add_list_of_kinds(const json_t *kinds, struct buffer *out)
{
	buffer_add_text(out, "<table class=kinds>\n<tr>");
	for (unsigned int cell = 0; cell < KIND_CELLS; cell++)
		html_add_element(out, "th", outline_kind_headings[cell]);

	for (size_t i = 0; i < json_array_size(kinds); i++) {
		const json_t *kind = json_array_get(kinds, i);

		buffer_add_text(out, "\n<tr>");
		for (unsigned int cell = 0; cell < KIND_TEXT; cell++)
			html_add_element(out, "td", outline_kind_cell(kind, cell).text);
		buffer_add_text(out, "<td>");
		html_add_element(out,
				 is_explained(kinds, i) ?
					 text_printf("a href=#kind-%zu", i + 1).text :
					 "span",
				 outline_kind_cell(kind, KIND_TEXT).text);
	}
	buffer_add_text(out, "</table>\n");
}

static void add_incidents(const struct page *page, const json_t *kinds)
{
	size_t count = json_array_size(kinds);
	uint64_t incidents = 0;

	for (size_t i = 0; i < count; i++)
		incidents += field_number(json_array_get(kinds, i), "count");
	if (!count) {
		begin("No incident was found.", page->out);
		return;
	}

	begin(text_printf("%" PRIu64 " incident%s, of %zu kind%s.", incidents, plural(incidents),
			  count, plural(count))
		      .text,
	      page->out);
	add_list_of_kinds(kinds, page->out);
	for (size_t i = 0; i < count; i++) {
		const json_t *kind = json_array_get(kinds, i),
			     *worst = json_object_get(kind, "worst");
		CLEANUP(buffer_clear) struct buffer file = { 0 };

		if (!is_explained(kinds, i))
			continue;

		buffer_add_text(&file, " ");
		buffer_add_shell_word(&file, field_text(kind, "worst_file"));
		buffer_printf(page->out, "<article id=kind-%zu>", i + 1);
		html_add_element(page->out, "h2", field_text(worst, "summary"));
		add_stall(page, worst, "", buffer_text(&file));
		buffer_add_text(page->out, "</article>\n");
	}
}

void page_write(const json_t *answer, const struct page_command *command, struct buffer *out)
{
	const json_t *kinds = json_object_get(answer, "incidents");

	if (kinds)
		add_incidents(&(struct page){ command, out, "h3" }, kinds);
	else
		add_worst_stall(&(struct page){ command, out, "h2" }, answer);

	buffer_add_text(out, "</main>\n<script>\n");
	add_lines(script, ARRAY_SIZE(script), out);
	buffer_add_text(out, "</script>\n</html>\n");
}
