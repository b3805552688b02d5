/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The names that programmers give to functions in C, C++, Rust and Go, and compilers' symbols. */
#ifndef FLYREC_KERNEL_FUNCTION_NAME_H
#define FLYREC_KERNEL_FUNCTION_NAME_H

#include "base/buffer.h"

/* From worst to best. */
enum name_match {
	MATCH_NONE,
	MATCH_VARIANT, /* a piece of the function, or a copy that may take other arguments */
	MATCH_SHORT,   /* the name lacks parameters, generic arguments, a trait or an import path */
	MATCH_WHOLE,
	MATCH_SYMBOL,
};

/* Of the name that @text begins with. It ends at a blank, but not at one that belongs to it. */
size_t function_name_length(const char *text);

/* Adds @symbol, demangled if that can be done. */
void function_name_of(const char *symbol, struct buffer *name);

enum name_match function_name_match(const char *symbol, const char *name);

#endif
