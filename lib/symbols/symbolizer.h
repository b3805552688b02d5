/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Names the frames of user stacks, from files on this machine that are the very builds which were
 * recorded. It opens a program when a frame first needs it. For one thread.
 */
#ifndef FLYREC_SYMBOLS_SYMBOLIZER_H
#define FLYREC_SYMBOLS_SYMBOLIZER_H

#include "read/trace-set.h"
#include "symbols/frame.h"

#define MOST_NAMED_FRAMES 64

/* The innermost first. The frames belong to the symbolizer. */
struct named_stack {
	const struct user_frame *frames[MOST_NAMED_FRAMES];
	size_t count;
};

struct symbolizer;

/* @sources gets the warnings. Returns NULL without memory. */
struct symbolizer *symbolizer_new(struct sources *sources);
void symbolizer_free(struct symbolizer *symbolizer);

/* For --symbols. */
int symbolizer_add_directory(struct symbolizer *symbolizer, const char *path, struct error *error);

/* @time is when @stack was taken. What it gives is valid until the next call. */
struct named_stack symbolizer_name(struct symbolizer *symbolizer, const struct trace_set *set,
				   const struct user_stack *stack, uint64_t time);

#endif
