/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An excerpt as text, a line for each event, in the layout that `trace-cmd report` has. */
#ifndef FLYREC_EXPORT_REPORT_H
#define FLYREC_EXPORT_REPORT_H

#include <stdio.h>

#include "convert/excerpt.h"

struct report_style {
	bool time_of_day;
	bool nanoseconds;
	bool raw;	  /* names and values, and not what the format prints */
	bool is_terminal; /* control characters become '?' */
};

int report_write(struct excerpt *excerpt, const struct report_style *style, FILE *out,
		 struct error *error);

#endif
