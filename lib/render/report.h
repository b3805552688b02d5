/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Events as text, a line for each event, in the layout that `trace-cmd report` has. */
#ifndef FLYREC_RENDER_REPORT_H
#define FLYREC_RENDER_REPORT_H

#include "render/render.h"

struct report_style {
	bool time_of_day;
	bool nanoseconds;
	bool raw;	  /* names and values, and not what the format prints */
	bool is_terminal; /* control characters become '?' */
};

int report_write(const struct render_job *job, const struct report_style *style,
		 struct error *error);

#endif
