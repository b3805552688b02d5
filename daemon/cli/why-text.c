/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/why-text.h"

#include <unistd.h>

#include "cli/print.h"
#include "render/outline.h"
#include "render/stall-words.h"

#define WIDTH 100
#define PRINTED_STALLS 4
#define WIDEST_NAME 28

#define BOLD "\033[1m"
#define PLAIN "\033[0m"

static const struct {
	char mark;
	const char *meaning;
	const char *colour;
} legend[] = {
	{ '#', "running", "\033[32m" },	  { '-', "runnable", "\033[33m" },
	{ 't', "throttled", "\033[31m" }, { 'd', "disk", "\033[36m" },
	{ 'm', "memory", "\033[35m" },	  { '.', "asleep", "" },
	{ '?', "unknown", "" },
};

static const char *in_colour(const char *code)
{
	return isatty(STDOUT_FILENO) && !*environment_or("NO_COLOR", "") &&
			       strcmp(environment_or("TERM", "dumb"), "dumb") != 0 ?
		       code :
		       "";
}

/* Ends at a blank if it can, and never within a character. Bytes stand in for columns. */
static int find_line_length(const char *text, int room)
{
	const char *end = text + strnlen(text, (size_t)room), *blank = end;

	while (*end && blank > text && *blank != ' ')
		blank--;
	while ((*end & 0xc0) == 0x80)
		end--;
	return (int)((blank > text ? blank : end) - text);
}

/* Prints @text after @lead, and its further lines as far in. */
static void print_wrapped(const char *lead, const char *text)
{
	CLEANUP(buffer_clear) struct buffer escaped = { 0 };
	int indent = (int)strnlen(lead, WIDTH - 20);

	text_escape(text, &escaped);
	for (const char *line = buffer_text(&escaped); *line; line += *line == ' ', lead = "") {
		int length = find_line_length(line, WIDTH - indent);

		printf("%-*s%.*s\n", indent, lead, length, line);
		line += length;
	}
}

static void print_parts(const json_t *stall)
{
	struct outline_part part;

	for (size_t row = 0; outline_find_part(stall, row, &part); row++)
		print_wrapped(text_printf("%4.0f %% %8s  ", part.percent,
					  words_of_duration(part.duration).text)
				      .text,
			      part.text.text);
}

static void print_site(const json_t *task, const json_t *stack)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };

	outline_add_user_stack(stack, &text);
	if (!text.size)
		return;

	putchar('\n');
	print_wrapped("  ", text_printf("%s waited in", outline_name(task).text).text);
	print_wrapped("    ", buffer_text(&text));
}

static void print_sites(const json_t *stall)
{
	const json_t *part = outline_verdict(stall);

	print_site(stall, json_object_get(part, "victim_user_stack"));
	if (field_number(part, "pid") != field_number(stall, "pid"))
		print_site(part, json_object_get(part, "user_stack"));
}

static void print_marks(const char *marks, bool is_used[ARRAY_SIZE(legend)])
{
	for (size_t length; *marks; marks += length) {
		const char *colour = "";

		length = strspn(marks, (char[]){ *marks, '\0' });
		for (size_t i = 0; i < ARRAY_SIZE(legend); i++) {
			is_used[i] |= legend[i].mark == *marks;
			colour = legend[i].mark == *marks ? in_colour(legend[i].colour) : colour;
		}
		printf("%s%.*s%s", colour, (int)length, marks, *colour ? PLAIN : "");
	}
	putchar('\n');
}

static void print_strips(const json_t *strips)
{
	bool is_used[ARRAY_SIZE(legend)] = { 0 };
	int width = 0;

	for (size_t i = 0; i < json_array_size(strips); i++)
		width = MAX(width, (int)strnlen(outline_name(json_array_get(strips, i)).text,
						WIDEST_NAME));

	for (size_t i = 0; i < json_array_size(strips); i++) {
		struct formatted name = outline_name(json_array_get(strips, i));

		name.text[WIDEST_NAME] = '\0';
		text_make_printable(name.text);
		printf("  %-*s  ", width, name.text);
		print_marks(field_text(json_array_get(strips, i), "marks"), is_used);
	}

	printf("  %-*s", width, "");
	for (size_t i = 0; i < ARRAY_SIZE(legend); i++)
		if (is_used[i])
			printf("  %c %s", legend[i].mark, legend[i].meaning);
	putchar('\n');
}

static void print_context(const json_t *stall)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };

	outline_add_context(stall, &text);
	if (text.size)
		putchar('\n');
	print_wrapped("", buffer_text(&text));
}

static void print_advice(const char *title, const json_t *advice)
{
	if (json_array_size(advice))
		printf("\n%s\n", title);
	for (size_t i = 0; i < json_array_size(advice); i++)
		print_wrapped("  - ", json_string_value(json_array_get(advice, i)));
}

static void print_stall(const json_t *stall)
{
	fputs(in_colour(BOLD), stdout);
	print_wrapped("", field_text(stall, "summary"));
	puts(in_colour(PLAIN));
	print_parts(stall);
	print_sites(stall);
	putchar('\n');
	print_strips(json_object_get(stall, "strips"));
	print_context(stall);
	print_advice("To know more next time:", json_object_get(stall, "advice"));
}

static uint64_t end_of(const json_t *stall)
{
	return field_number(stall, "time") + field_number(stall, "duration_ns");
}

static bool is_mentioned(const json_t *stall, const json_t *other)
{
	static const char *const lists[] = { "strips", "others" };

	if (field_number(other, "time") > end_of(stall) ||
	    field_number(stall, "time") > end_of(other))
		return false;
	for (size_t list = 0; list < ARRAY_SIZE(lists); list++)
		for (size_t i = 0; i < json_array_size(json_object_get(stall, lists[list])); i++)
			if (field_number(json_array_get(json_object_get(stall, lists[list]), i),
					 "pid") == field_number(other, "pid"))
				return true;
	return false;
}

static void print_further_stalls(const json_t *stalls)
{
	size_t printed = 0;

	for (size_t i = 1; i < json_array_size(stalls) && printed < PRINTED_STALLS; i++) {
		if (is_mentioned(json_array_get(stalls, 0), json_array_get(stalls, i)))
			continue;
		if (!printed++)
			puts("\nOther stalls; --task explains each:");
		print_wrapped("  - ", field_text(json_array_get(stalls, i), "summary"));
	}
}

void why_print_stalls(const json_t *answer)
{
	const json_t *stalls = json_object_get(answer, "stalls"),
		     *advice = json_object_get(answer, "advice");

	if (json_array_size(stalls)) {
		print_stall(json_array_get(stalls, 0));
		print_further_stalls(stalls);
	} else {
		puts(outline_no_stall(answer).text);
		print_advice("To be sure next time:", advice);
	}

	if (*field_text(answer, "trigger")) {
		putchar('\n');
		print_wrapped("Trigger: ", field_text(answer, "trigger"));
	}
}

static void print_kind(const char *const cells[KIND_CELLS])
{
	print_wrapped(text_printf("%5s  %-19s  %-19s  %7s  ", cells[KIND_COUNT], cells[KIND_FIRST],
				  cells[KIND_LAST], cells[KIND_WORST])
			      .text,
		      cells[KIND_TEXT]);
}

void why_print_incidents(const json_t *answer)
{
	const json_t *kinds = json_object_get(answer, "incidents");

	if (!json_array_size(kinds)) {
		puts("No incident was found.");
		return;
	}

	print_kind(outline_kind_headings);
	for (size_t i = 0; i < json_array_size(kinds); i++) {
		struct formatted texts[KIND_CELLS];
		const char *cells[KIND_CELLS];

		for (unsigned int cell = 0; cell < KIND_CELLS; cell++) {
			texts[cell] = outline_kind_cell(json_array_get(kinds, i), cell);
			cells[cell] = texts[cell].text;
		}
		print_kind(cells);
	}
}
