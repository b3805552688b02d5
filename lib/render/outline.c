/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/outline.h"

#include <inttypes.h>

#include "render/json-values.h"
#include "render/stall-words.h"

const char *const outline_kind_headings[KIND_CELLS] = { "Count", "First", "Last", "Worst",
							"Task, cause and culprit" };

struct formatted outline_name(const json_t *task)
{
	return text_printf("%s-%" PRIu64, field_text(task, "task"), field_number(task, "pid"));
}

static uint64_t duration_of(const json_t *stall, size_t part)
{
	return field_number(json_array_get(json_object_get(stall, "parts"), part), "duration_ns");
}

size_t outline_count_parts(const json_t *stall)
{
	size_t most = MIN(json_array_size(json_object_get(stall, "parts")), STALL_MAIN_PARTS);
	size_t count = 1;

	while (count < most &&
	       duration_of(stall, count) >= field_number(stall, "duration_ns") / 100)
		count++;
	return count;
}

bool outline_find_part(const json_t *stall, size_t row, struct outline_part *found)
{
	const json_t *parts = json_object_get(stall, "parts");
	uint64_t whole = field_number(stall, "duration_ns");
	size_t count = outline_count_parts(stall), rest = json_array_size(parts) - count;
	const json_t *part = found->part = row < count ? json_array_get(parts, row) : NULL;

	found->duration = part ? duration_of(stall, row) : whole;
	for (size_t i = 0; !part && i < count; i++)
		found->duration -= duration_of(stall, i);
	found->percent = 100 * (double)found->duration / (double)whole;

	if (!part) {
		found->text = text_printf("%zu smaller part%s", rest, plural(rest));
		return row == count && found->duration > whole / 1000;
	}

	found->text = text_printf("%s %s%s", outline_name(part).text, field_text(part, "evidence"),
				  strcmp(field_text(part, "cause"), "unknown") == 0 ? " [unknown]" :
				  field_flag(part, "inferred") ? " [inferred]" :
								 "");
	return true;
}

const json_t *outline_verdict(const json_t *stall)
{
	const json_t *parts = json_object_get(stall, "parts");

	for (size_t i = 0; i < json_array_size(parts); i++) {
		const json_t *part = json_array_get(parts, i);

		if (strcmp(field_text(part, "cause"), field_text(stall, "cause")) == 0 &&
		    field_number(json_object_get(part, "culprit"), "pid") ==
			    field_number(json_object_get(stall, "culprit"), "pid"))
			return part;
	}
	return NULL;
}

/* A frame that is in no program is most often a stack's end, where frame pointers are missing. */
void outline_add_user_stack(const json_t *frames, struct buffer *out)
{
	for (size_t i = 0; i < json_array_size(frames); i++) {
		const json_t *frame = json_array_get(frames, i);

		if (!*field_text(frame, "function") && !*field_text(frame, "program"))
			break;
		buffer_printf(out, "%s%s", i ? " < " : "", field_text(frame, "text"));
	}
}

static void add_others(const json_t *stall, struct buffer *text)
{
	const json_t *others = json_object_get(stall, "others");
	uint64_t count = field_number(stall, "other_count");

	if (count > OUTLINE_OTHERS)
		buffer_printf(text, "%" PRIu64 " other tasks waited for the same, such as ", count);
	for (size_t i = 0; i < MIN(count, OUTLINE_OTHERS); i++)
		buffer_printf(text, "%s%s",
			      !i				  ? "" :
			      i + 1 == MIN(count, OUTLINE_OTHERS) ? " and " :
								    ", ",
			      outline_name(json_array_get(others, i)).text);
	buffer_add_text(text, count > OUTLINE_OTHERS ? "." : count ? " waited for the same." : "");
}

void outline_add_context(const json_t *stall, struct buffer *out)
{
	uint64_t sleep = field_number(stall, "usual_sleep_ns"),
		 work = field_number(stall, "usual_work_ns");

	if (sleep && work)
		buffer_printf(out, "Usually it is busy for %s, and then sleeps for %s.%s",
			      words_of_duration(work).text, words_of_duration(sleep).text,
			      field_number(stall, "other_count") ? " " : "");
	add_others(stall, out);
}

struct formatted outline_no_stall(const json_t *answer)
{
	return text_printf("No stall was found%s%s.",
			   *field_text(answer, "trigger") ? " at the trigger" : "",
			   json_array_size(json_object_get(answer, "advice")) ?
				   ", but this trace could hide one" :
				   "");
}

static struct formatted format_moment(const json_t *moment)
{
	if (*field_text(moment, "date"))
		return text_printf("%.19s",
				   json_date_local(field_text(moment, "date"), false).text);
	return text_printf("%.6f", (double)field_number(moment, "time") / NANOSECONDS);
}

struct formatted outline_kind_cell(const json_t *kind, unsigned int cell)
{
	const json_t *worst = json_object_get(kind, "worst");
	const char *culprit = field_text(kind, "culprit");
	bool is_other = *culprit && strcmp(culprit, field_text(kind, "task")) != 0;

	if (cell == KIND_COUNT)
		return text_printf("%" PRIu64, field_number(kind, "count"));
	if (cell == KIND_FIRST || cell == KIND_LAST)
		return format_moment(json_object_get(kind, cell == KIND_FIRST ? "first" : "last"));
	if (!json_is_object(worst))
		return text_printf("%s",
				   cell == KIND_TEXT ? "no stall was found at the trigger" : "");
	if (cell == KIND_WORST)
		return text_printf("%s",
				   words_of_duration(field_number(worst, "duration_ns")).text);
	return text_printf("%s: %s%s%s", field_text(kind, "task"), field_text(kind, "cause"),
			   is_other ? ", " : "", is_other ? culprit : "");
}
