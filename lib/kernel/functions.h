/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The lists of functions that the tracers include, leave out or graph. */
#ifndef FLYREC_KERNEL_FUNCTIONS_H
#define FLYREC_KERNEL_FUNCTIONS_H

#include "base/mistakes.h"
#include "kernel/instance.h"

/*
 * Makes @patterns the contents of @file, such as set_ftrace_filter. A pattern is the kernel's glob
 * or command, or a regular expression if it looks like one. With a @module, only its functions
 * count. Returns how many patterns have put functions into the list. Each that matches nothing adds
 * a line to @unmatched.
 */
int functions_set(struct instance *instance, const char *file, const struct strlist *patterns,
		  const char *module, struct mistakes *unmatched, struct error *error);

/* Whether @pattern also makes the kernel act, as in "schedule:traceoff". */
bool function_pattern_is_command(const char *pattern);

#endif
