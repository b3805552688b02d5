/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The parts of a new header that say how to read its pages, and where they came from. */
#ifndef FLYREC_CAPTURE_DESCRIPTION_H
#define FLYREC_CAPTURE_DESCRIPTION_H

#include "capture/source.h"
#include "file/part.h"

/* Also sets the part's layout. */
int description_fill(struct part *part, const struct source *source, struct error *error);

/* What --date adds to the buffer's timestamps, as of now. */
int description_measure_date(const struct instance *instance, int64_t *date_us,
			     struct error *error);

/* As description_fill(), for a file of one buffer and with its timestamps as they are. */
int description_of_buffer(struct part *part, const struct instance *instance, struct error *error);

#endif
