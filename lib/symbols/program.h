/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One build of a program or a library, from the files that have its code, symbols and DWARF. */
#ifndef FLYREC_SYMBOLS_PROGRAM_H
#define FLYREC_SYMBOLS_PROGRAM_H

#include "symbols/frame.h"

struct program;

/* Returns NULL without memory, and in a build without libelf. */
struct program *program_new(void);
void program_free(struct program *program);

/* Reads a file of that build. Returns whether another one could still add something. */
bool program_add_file(struct program *program, int fd);

/* Adds copies of @frame that name the code at @address. @program may be NULL. */
void program_add_frames(const struct program *program, uint64_t address, struct user_frame frame,
			struct user_frames *frames);

/* These return the start of a function, or 0: the one at @address, and the one that it called. */
uint64_t program_find_function(const struct program *program, uint64_t address);
uint64_t program_find_callee(const struct program *program, uint64_t return_address);

/* The symbol at @address, or NULL. */
const char *program_find_symbol(const struct program *program, uint64_t address);

#endif
