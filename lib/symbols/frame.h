/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A call in a user stack, as far as it can be named. */
#ifndef FLYREC_SYMBOLS_FRAME_H
#define FLYREC_SYMBOLS_FRAME_H

#include <stdint.h>

#include "base/buffer.h"

struct user_frame {
	const char *program; /* its path; or NULL, and then @address is the process's */
	uint64_t address;    /* as the program's symbols have it */
	char *function;	     /* or NULL */
	char *source;	     /* or NULL */
	unsigned int line;
	bool is_inlined;  /* into the next frame */
	bool is_inferred; /* the stack lacks it, but the next frame has called it */
};

/* The frames at one address, the innermost first. Initialise to zero. */
struct user_frames {
	struct user_frame *all;
	size_t count;
};

/* Adds @frame with the demangled @symbol and a copy of @source. Either may be NULL. */
void user_frames_add(struct user_frames *frames, struct user_frame frame, const char *symbol,
		     const char *source);
void user_frames_clear(struct user_frames *frames);

/* Appends the function; or else "PROGRAM+0xADDRESS", or the address. */
void user_frame_name(const struct user_frame *frame, struct buffer *out);
/* The same, and then where that is, as in "save (log.c:12)" or "fsync (libc.so.6)". */
void user_frame_describe(const struct user_frame *frame, struct buffer *out);

#endif
