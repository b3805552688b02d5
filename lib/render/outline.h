/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the text and the page tell of a stall, in the same words. All of it is from its JSON. */
#ifndef FLYREC_RENDER_OUTLINE_H
#define FLYREC_RENDER_OUTLINE_H

#include "analyze/stall.h"
#include "base/jsonx.h"
#include "base/text.h"

/* Of the tasks that waited for the same. */
#define OUTLINE_OTHERS 3

/* A row of the list of parts. */
struct outline_part {
	const json_t *part; /* NULL for the sum of the smaller ones */
	uint64_t duration;
	double percent;
	struct formatted text;
};

/* The parts that have a row of their own. */
size_t outline_count_parts(const json_t *stall);
/* Returns false past the last row. */
bool outline_find_part(const json_t *stall, size_t row, struct outline_part *found);

/* As in "logger-191". */
struct formatted outline_name(const json_t *task);

/* The part that gave the stall its cause. */
const json_t *outline_verdict(const json_t *stall);

/* These two append to @out, and may add nothing. The second says what is usual, and who else
 * waited. */
void outline_add_user_stack(const json_t *frames, struct buffer *out);
void outline_add_context(const json_t *stall, struct buffer *out);

/* For an answer without a stall. */
struct formatted outline_no_stall(const json_t *answer);

/* The cells of a kind of incident. */
enum { KIND_COUNT, KIND_FIRST, KIND_LAST, KIND_WORST, KIND_TEXT, KIND_CELLS };

extern const char *const outline_kind_headings[KIND_CELLS];

struct formatted outline_kind_cell(const json_t *kind, unsigned int cell);

#endif
