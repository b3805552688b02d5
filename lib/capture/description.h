/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The parts of a new header that say how to read its pages, and where they came from. */
#ifndef FLYREC_CAPTURE_DESCRIPTION_H
#define FLYREC_CAPTURE_DESCRIPTION_H

#include "capture/source.h"

/* For the source's first @buffer_count buffers. */
int description_read(const struct source *source, size_t buffer_count, struct header *header,
		     struct page_layout *layout, struct error *error);

/* What --date adds to the buffer's timestamps, as of now. */
int description_measure_date(const struct instance *instance, int64_t *date_us,
			     struct error *error);

#endif
