/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Source lines and inlined calls, from one file's DWARF. It needs libdw, but not its libdwfl, which
 * would ask the debuginfod servers that some distributions set for every user.
 */
#ifndef FLYREC_SYMBOLS_SOURCE_LINES_H
#define FLYREC_SYMBOLS_SOURCE_LINES_H

#include "symbols/frame.h"

struct source_lines;

/* Returns NULL if the file has no DWARF. @fd must outlive the result. */
struct source_lines *source_lines_open(int fd);
void source_lines_close(struct source_lines *lines);

/*
 * Adds a copy of @frame for each function that is inlined at @address, and one for @symbol, which
 * contains them. @lines may be NULL.
 */
void source_lines_add_frames(struct source_lines *lines, uint64_t address, struct user_frame frame,
			     const char *symbol, struct user_frames *frames);

#endif
