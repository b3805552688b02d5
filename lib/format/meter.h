/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tells how far long work has come. */
#ifndef FLYREC_FORMAT_METER_H
#define FLYREC_FORMAT_METER_H

#include <stdint.h>

struct meter {
	void (*show)(void *context, uint64_t done, uint64_t total);
	void *context;
};

/* Accepts a NULL @meter, and a zeroed one. */
static inline void meter_show(const struct meter *meter, uint64_t done, uint64_t total)
{
	if (meter && meter->show)
		meter->show(meter->context, done, total);
}

#endif
