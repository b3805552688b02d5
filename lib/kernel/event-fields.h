/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The fields that the running kernel's events have, for writing filters. */
#ifndef FLYREC_KERNEL_EVENT_FIELDS_H
#define FLYREC_KERNEL_EVENT_FIELDS_H

#include "kernel/tracing.h"

/* Adds "system:name FIELD TYPE" for each field of each event that @pattern selects. */
int event_fields_list(const struct tracing *tracing, const char *pattern, struct strlist *out,
		      struct error *error);

#endif
