/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The trigger's text in a file, when a program has asked for it:
 *
 *     app: pid 190 (uid 1003) took 355.120 ms: TEXT
 *
 * The program's own text comes last and is never parsed, so it cannot pose as the rest.
 */
#ifndef FLYREC_FORMAT_APP_FIRING_H
#define FLYREC_FORMAT_APP_FIRING_H

#include "base/text.h"

struct app_firing {
	uint32_t pid; /* 0 if it is unknown */
	uint32_t uid;
	uint64_t took_ns; /* or 0 */
	bool is_vouched;  /* @pid is the thread that stalled, and not only the process that asked */
};

struct formatted app_firing_describe(const struct app_firing *firing, const char *text);

/* Returns false for the text of any other kind of trigger. */
bool app_firing_parse(const char *trigger, struct app_firing *firing);

bool app_firing_is_by(const char *trigger, uint32_t uid);

#endif
