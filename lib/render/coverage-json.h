/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The scope, the holes and the tasks of a summary, as `flyrec info --json` prints them. */
#ifndef FLYREC_RENDER_COVERAGE_JSON_H
#define FLYREC_RENDER_COVERAGE_JSON_H

#include <jansson.h>

#include "analyze/summary.h"

/* Returns a new reference, or NULL without memory. */
json_t *coverage_describe(const struct summary *summary);

#endif
