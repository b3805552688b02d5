/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A stall and its parts in words. Names in them are as the tasks have them, and may be hostile. */
#ifndef FLYREC_RENDER_STALL_WORDS_H
#define FLYREC_RENDER_STALL_WORDS_H

#include "analyze/stall.h"
#include "base/units.h"

/* To three digits or so, as in "85 us", "1.2 ms", "355 ms" and "12.5 s". */
struct units_text words_of_duration(uint64_t nanoseconds);

/* These append to @out. The second gives what follows "it was". */
void words_of_task(const struct schedule *schedule, int32_t pid, uint64_t time, struct buffer *out);
void words_of_blame(const struct schedule *schedule, const struct blame *blame, struct buffer *out);
void words_of_stall(const struct schedule *schedule, const struct stall *stall, struct buffer *out);

#endif
