/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Checks the text of an event's format, which libtraceevent's parser would trust. */
#ifndef FLYREC_FORMAT_EVENT_SYNTAX_H
#define FLYREC_FORMAT_EVENT_SYNTAX_H

#include "format/event.h"

/* Returns what no kernel would have written, or NULL. Without damage, the fields can be parsed. */
const char *event_syntax_find_damage(const struct event_type *type);

/*
 * Appends as much of an undamaged format as libtraceevent parses safely. Its print fmt is left out
 * unless it keeps to a small part of C. Kernels also write statements, members and much else, which
 * libtraceevent could not print anyway. It then shows "[FAILED TO PARSE]" and the fields.
 */
void event_syntax_make_safe(const struct event_type *type, struct buffer *out);

#endif
