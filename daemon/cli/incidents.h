/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The stalls of all the triggered files among some sources, by kind. */
#ifndef FLYREC_CLI_INCIDENTS_H
#define FLYREC_CLI_INCIDENTS_H

#include "cli/reading.h"

/* Takes the triggers in @range, or all for NULL. @marks is as in struct question. Returns a new
 * reference, or NULL. */
json_t *incidents_find(struct reading *reading, const struct range *range, size_t marks,
		       struct error *error);

#endif
