/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/folded-lines.h"

#include <inttypes.h>
#include <string.h>

/* Beyond this the sums so far are written out. Flame graph tools add up equal lines. */
#define MOST_MEMORY (16 * MIB)

#define UNKNOWN "[unknown]"

void folded_lines_clear(struct folded_lines *lines)
{
	table_clear(&lines->sums);
	buffer_clear(&lines->line);
}

void folded_add_frame(struct folded_lines *lines, struct line name)
{
	struct buffer *line = &lines->line;
	size_t start = line->size + (line->size > 0);

	buffer_add_text(line, start ? ";" : "");
	buffer_add(line, name.start, (size_t)name.length);
	if (line->failed)
		return;

	text_make_printable(line->data + start);
	for (char *at = line->data + start; (at = strchr(at, ';'));)
		*at = ':';
}

void folded_add_function(struct folded_lines *lines, uint64_t address)
{
	struct line name = address ? trace_set_symbol(lines->set, address) : line_of(UNKNOWN);

	folded_add_frame(lines,
			 name.start ? name : line_of(text_printf("0x%" PRIx64, address).text));
}

/* An address that is in no program differs from run to run, and may be no address at all. */
void folded_add_user_stack(struct folded_lines *lines, const struct user_stack *stack,
			   uint64_t time)
{
	struct named_stack named = symbolizer_name(lines->job->symbolizer, lines->set, stack, time);
	CLEANUP(buffer_clear) struct buffer name = { 0 };

	for (size_t i = named.count; i--;) {
		buffer_truncate(&name, 0);
		if (named.frames[i]->function || named.frames[i]->program)
			user_frame_name(named.frames[i], &name);
		folded_add_frame(lines, line_of(name.size ? name.data : UNKNOWN));
	}
}

void folded_begin_line(struct folded_lines *lines, const char *task)
{
	buffer_truncate(&lines->line, 0);
	folded_add_frame(lines, line_of(task));
}

int folded_lines_finish(struct folded_lines *lines, struct error *error)
{
	for (const uint64_t *sum = table_first(&lines->sums); sum; sum = table_next(sum))
		if (fprintf(lines->job->out, "%s %" PRIu64 "\n", (const char *)table_key(sum),
			    *sum) < 0)
			return error_errno(error, "cannot write the export");

	table_clear(&lines->sums);
	return 0;
}

int folded_end_line(struct folded_lines *lines, uint64_t weight, struct error *error)
{
	uint64_t *sum;

	lines->sums.value_size = sizeof(*sum);
	sum = table_add(&lines->sums, buffer_text(&lines->line), lines->line.size);
	if (!sum || lines->line.failed)
		return error_no_memory(error);

	*sum += weight;
	return lines->sums.memory > MOST_MEMORY ? folded_lines_finish(lines, error) : 0;
}
