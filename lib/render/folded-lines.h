/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Builds lines of folded stacks, the outermost frame first, and adds up those that are equal. */
#ifndef FLYREC_RENDER_FOLDED_LINES_H
#define FLYREC_RENDER_FOLDED_LINES_H

#include "base/table.h"
#include "render/render.h"

/* Set the first two, and zero the rest. */
struct folded_lines {
	const struct render_job *job;
	const struct trace_set *set;
	struct table sums; /* uint64_t, by line */
	struct buffer line;
};

void folded_lines_clear(struct folded_lines *lines);

void folded_begin_line(struct folded_lines *lines, const char *task);
void folded_add_frame(struct folded_lines *lines, struct line name);
/* Of the kernel; 0 if it is unknown. */
void folded_add_function(struct folded_lines *lines, uint64_t address);
void folded_add_user_stack(struct folded_lines *lines, const struct user_stack *stack,
			   uint64_t time);
int folded_end_line(struct folded_lines *lines, uint64_t weight, struct error *error);

/* Writes the sums that are left. */
int folded_lines_finish(struct folded_lines *lines, struct error *error);

#endif
