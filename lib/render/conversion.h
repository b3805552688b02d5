/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The conversions of a kernel's printf format. libtraceevent hands most of them to printf(). */
#ifndef FLYREC_RENDER_CONVERSION_H
#define FLYREC_RENDER_CONVERSION_H

#include "format/event.h"

/* A width beyond this and beyond the event's size is taken for damage. */
#define WIDEST_CONVERSION 1024

struct conversion {
	struct line flags; /* all between the '%' and the letter */
	char letter;
	unsigned int stars;
	bool takes_argument; /* besides those of the stars */
};

/* Passes the next one in *@format. Returns 1, 0 at the end, or -1 if printf() must not see it. */
int conversion_next(const char **format, struct conversion *conversion);

/* Whether trace_printk()'s @format can be printed with the packed @arguments. */
bool conversions_fit(const char *format, const struct field_array *arguments, size_t long_size);

#endif
