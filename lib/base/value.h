/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The value of an option, checked against its range.  */
#ifndef FLYREC_BASE_VALUE_H
#define FLYREC_BASE_VALUE_H

#include "base/error.h"

int value_size(const char *text, uint64_t bare_unit, uint64_t least, uint64_t most, uint64_t *bytes,
	       struct error *error);
int value_duration(const char *text, uint64_t least, uint64_t *milliseconds, struct error *error);
int value_number(const char *text, int64_t least, int64_t most, int64_t *number,
		 struct error *error);
int value_switch(const char *text, bool *on, struct error *error);

#endif
