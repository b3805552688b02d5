/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/why-text.h"

#include <inttypes.h>
#include <unistd.h>

#include "cli/print.h"
#include "render/stall-words.h"

#define WIDTH 100
#define PRINTED_PARTS 8
#define PRINTED_STALLS 4
#define NAMED_OTHERS 3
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

static struct formatted name_of(const json_t *task)
{
	return text_printf("%s-%" PRIu64, field_text(task, "task"), field_number(task, "pid"));
}

static void print_share(uint64_t duration, uint64_t whole, const char *text)
{
	print_wrapped(text_printf("%4.0f %% %8s  ", 100 * (double)duration / (double)whole,
				  words_of_duration(duration).text)
			      .text,
		      text);
}

static void print_parts(const json_t *stall)
{
	const json_t *parts = json_object_get(stall, "parts");
	uint64_t whole = field_number(stall, "duration_ns"), rest = whole;
	size_t count = 0;

	for (; count < MIN(json_array_size(parts), PRINTED_PARTS); count++) {
		const json_t *part = json_array_get(parts, count);
		bool is_unknown = strcmp(field_text(part, "cause"), "unknown") == 0;

		if (count && field_number(part, "duration_ns") < whole / 100)
			break;
		rest -= field_number(part, "duration_ns");
		print_share(field_number(part, "duration_ns"), whole,
			    text_printf("%s %s%s", name_of(part).text, field_text(part, "evidence"),
					is_unknown		     ? " [unknown]" :
					field_flag(part, "inferred") ? " [inferred]" :
								       "")
				    .text);
	}

	count = json_array_size(parts) - count;
	if (rest > whole / 1000)
		print_share(rest, whole,
			    text_printf("%zu smaller part%s", count, plural(count)).text);
}

/* A frame that is in no program is most often a stack's end, where frame pointers are missing. */
static void print_site(const json_t *task, const json_t *stack)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };

	for (size_t i = 0; i < json_array_size(stack); i++) {
		const json_t *frame = json_array_get(stack, i);

		if (!*field_text(frame, "function") && !*field_text(frame, "program"))
			break;
		buffer_printf(&text, "%s%s", i ? " < " : "", field_text(frame, "text"));
	}
	if (!text.size)
		return;

	putchar('\n');
	print_wrapped("  ", text_printf("%s waited in", name_of(task).text).text);
	print_wrapped("    ", buffer_text(&text));
}

/* Those of the part that gave the stall its cause. */
static void print_sites(const json_t *stall)
{
	const json_t *parts = json_object_get(stall, "parts");

	for (size_t i = 0; i < json_array_size(parts); i++) {
		const json_t *part = json_array_get(parts, i);

		if (strcmp(field_text(part, "cause"), field_text(stall, "cause")) != 0 ||
		    field_number(json_object_get(part, "culprit"), "pid") !=
			    field_number(json_object_get(stall, "culprit"), "pid"))
			continue;

		print_site(stall, json_object_get(part, "victim_user_stack"));
		if (field_number(part, "pid") != field_number(stall, "pid"))
			print_site(part, json_object_get(part, "user_stack"));
		return;
	}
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
		width = MAX(width,
			    (int)strnlen(name_of(json_array_get(strips, i)).text, WIDEST_NAME));

	for (size_t i = 0; i < json_array_size(strips); i++) {
		struct formatted name = name_of(json_array_get(strips, i));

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

static void add_others(const json_t *stall, struct buffer *text)
{
	const json_t *others = json_object_get(stall, "others");
	uint64_t count = field_number(stall, "other_count");

	if (count > NAMED_OTHERS)
		buffer_printf(text, "%" PRIu64 " other tasks waited for the same, such as ", count);
	for (size_t i = 0; i < MIN(count, NAMED_OTHERS); i++)
		buffer_printf(text, "%s%s",
			      !i				? "" :
			      i + 1 == MIN(count, NAMED_OTHERS) ? " and " :
								  ", ",
			      name_of(json_array_get(others, i)).text);
	buffer_add_text(text, count > NAMED_OTHERS ? "." : count ? " waited for the same." : "");
}

static void print_context(const json_t *stall)
{
	uint64_t sleep = field_number(stall, "usual_sleep_ns"),
		 work = field_number(stall, "usual_work_ns");
	CLEANUP(buffer_clear) struct buffer text = { 0 };

	if (sleep && work)
		buffer_printf(&text, "Usually it is busy for %s, and then sleeps for %s.%s",
			      words_of_duration(work).text, words_of_duration(sleep).text,
			      field_number(stall, "other_count") ? " " : "");
	add_others(stall, &text);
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
		printf("No stall was found%s%s.\n",
		       *field_text(answer, "trigger") ? " at the trigger" : "",
		       json_array_size(advice) ? ", but this trace could hide one" : "");
		print_advice("To be sure next time:", advice);
	}

	if (*field_text(answer, "trigger")) {
		putchar('\n');
		print_wrapped("Trigger: ", field_text(answer, "trigger"));
	}
}

static struct formatted format_moment(const json_t *moment)
{
	if (*field_text(moment, "date"))
		return text_printf("%.19s", print_date(field_text(moment, "date")).text);
	return text_printf("%.6f", (double)field_number(moment, "time") / NANOSECONDS);
}

void why_print_incidents(const json_t *answer)
{
	const json_t *kinds = json_object_get(answer, "incidents");

	if (!json_array_size(kinds)) {
		puts("No incident was found.");
		return;
	}

	printf("%5s  %-19s  %-19s  %7s  %s\n", "Count", "First", "Last", "Worst",
	       "Task, cause and culprit");
	for (size_t i = 0; i < json_array_size(kinds); i++) {
		const json_t *kind = json_array_get(kinds, i),
			     *worst = json_object_get(kind, "worst");
		const char *culprit = field_text(kind, "culprit");
		bool is_other = *culprit && strcmp(culprit, field_text(kind, "task")) != 0;

		print_wrapped(
			text_printf(
				"%5" PRIu64 "  %-19s  %-19s  %7s  ", field_number(kind, "count"),
				format_moment(json_object_get(kind, "first")).text,
				format_moment(json_object_get(kind, "last")).text,
				json_is_object(worst) ?
					words_of_duration(field_number(worst, "duration_ns")).text :
					"")
				.text,
			json_is_object(worst) ?
				text_printf("%s: %s%s%s", field_text(kind, "task"),
					    field_text(kind, "cause"), is_other ? ", " : "",
					    is_other ? culprit : "")
					.text :
				"no stall was found at the trigger");
	}
}
