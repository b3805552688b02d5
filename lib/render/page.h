/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The answer of `flyrec why` as one HTML file, which loads nothing and holds only what it shows.
 * A stall in the answer has its picture as "picture".
 */
#ifndef FLYREC_RENDER_PAGE_H
#define FLYREC_RENDER_PAGE_H

#include "base/jsonx.h"

/* For each picture. With these, the page stays below 1 MB. */
#define PAGE_MARKS 6000
#define PAGE_MARKS_OF_AN_INCIDENT 450

struct page_command {
	const char *sources; /* these two are words for a shell, each after a blank */
	const char *flags;
};

/* Appends the page of the worst stall, or that of the incidents. */
void page_write(const json_t *answer, const struct page_command *command, struct buffer *out);

#endif
