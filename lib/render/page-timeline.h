/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Draws a picture of a stall as HTML. It needs page.js only to zoom and to show details. */
#ifndef FLYREC_RENDER_PAGE_TIMELINE_H
#define FLYREC_RENDER_PAGE_TIMELINE_H

#include "base/jsonx.h"

void page_add_timeline(const json_t *picture, struct buffer *out);

/* A small square with that look. */
void page_add_swatch(unsigned int look, struct buffer *out);

#endif
