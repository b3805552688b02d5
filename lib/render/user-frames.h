/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A user stack as JSON, and in words. */
#ifndef FLYREC_RENDER_USER_FRAMES_H
#define FLYREC_RENDER_USER_FRAMES_H

#include <jansson.h>

#include "symbols/symbolizer.h"

/* Names @event's stack. Returns false for other events, and in a trace without mappings. */
bool user_frames_of_event(struct symbolizer *symbolizer, const struct trace_set *set,
			  const struct trace_event *event, struct named_stack *stack);

/* Returns a new reference, or NULL. */
json_t *json_of_user_frames(const struct named_stack *stack);

/* The innermost frame with a name that is the program's and not its runtime's; or NULL. */
const struct user_frame *user_frames_find_own(const struct named_stack *stack);

#endif
