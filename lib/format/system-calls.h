/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The names of system calls, from the kernel headers that this program was built with. */
#ifndef FLYREC_FORMAT_SYSTEM_CALLS_H
#define FLYREC_FORMAT_SYSTEM_CALLS_H

#include "base/error.h"
#include "format/event.h"

/*
 * Whether a kernel numbers its system calls as those headers do. @id is the field of its event that
 * has the number. @uname is a trace's description of it, or NULL for the running kernel.
 */
bool system_calls_are_known(const struct event_field *id, const char *uname);

/* NULL if there is none. */
const char *system_call_name(int64_t number);

/* The field of an event of raw_syscalls that has a number for system_call_name(); or NULL. */
const struct event_field *system_call_field(const struct event_type *type, const char *uname);

/* Appends the kernel's @filter, with a number for each name that `id` is compared with. */
int system_calls_translate(const char *filter, bool are_known, struct buffer *out,
			   struct error *error);

#endif
