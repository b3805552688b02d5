/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A stall as `flyrec why --json` gives it. The text for people is made from this too. */
#ifndef FLYREC_RENDER_STALL_JSON_H
#define FLYREC_RENDER_STALL_JSON_H

#include <jansson.h>

#include "analyze/stall.h"
#include "symbols/symbolizer.h"

/* Returns a new reference, or NULL without memory. */
json_t *stall_describe(const struct schedule *schedule, const struct stall *stall,
		       struct symbolizer *symbolizer);

/* The texts of the advice that @needs has. */
json_t *advice_describe(const bool needs[ADVICES]);

#endif
