/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The tracks on which a Perfetto trace shows its stalls. */
#ifndef FLYREC_RENDER_PERFETTO_STALLS_H
#define FLYREC_RENDER_PERFETTO_STALLS_H

#include <jansson.h>
#include <stdio.h>

#include "read/trace-set.h"

/* For the picture of the stall whose parts are shown. */
#define PERFETTO_MARKS 20000

/* After perfetto_write(): a track for each of @stalls, with the parts of any that has a "picture".
 */
int perfetto_write_stalls(const struct trace_set *set, const json_t *stalls, FILE *out,
			  struct error *error);

#endif
