/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A summary, as `flyrec info --json` prints it. */
#ifndef FLYREC_RENDER_SUMMARY_JSON_H
#define FLYREC_RENDER_SUMMARY_JSON_H

#include <jansson.h>

#include "analyze/summary.h"

struct wait_list {
	enum span_state state;
	const char *key;
	const char *title;
};

/* Ends with a NULL key. */
extern const struct wait_list wait_lists[];

/* These return a new reference, or NULL without memory. */
json_t *summary_describe(const struct summary *summary);
/* first_date, last_date, complete_from and the trigger's time, from the file's ends alone. */
json_t *source_file_describe_times(const struct source_file *file);

#endif
