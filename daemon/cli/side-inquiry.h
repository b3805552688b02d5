/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds the stalls of an export's range, in a thread of its own while the events are written. */
#ifndef FLYREC_CLI_SIDE_INQUIRY_H
#define FLYREC_CLI_SIDE_INQUIRY_H

#include "cli/reading.h"

struct side_inquiry;

/* Returns NULL if there can be nothing to show. @reading's sources must outlive the result. */
struct side_inquiry *side_inquiry_start(const struct reading *reading, size_t marks);

/* Frees @inquiry, which may be NULL. Returns the stalls as a new reference, or NULL after a
 * failure. */
json_t *side_inquiry_finish(struct side_inquiry *inquiry);

#endif
