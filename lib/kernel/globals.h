/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The machine-wide settings that change what an instance records, and cannot be set for it alone.
 * docs/guarantees.md has the whole table.
 */
#ifndef FLYREC_KERNEL_GLOBALS_H
#define FLYREC_KERNEL_GLOBALS_H

#include "kernel/instance.h"

/* What an instance does, which decides the settings that matter to it. */
enum global_use {
	USES_EVENTS = 1 << 0,
	USES_FUNCTIONS = 1 << 1,
	USES_GRAPH = 1 << 2,
	USES_LATENCY = 1 << 3,
	USES_NOISE = 1 << 4,
	USES_MARKERS = 1 << 5,
};

struct global_setting {
	const char *name; /* as its user knows it */
	const char *path; /* absolute, or in tracefs; an option is read in the instance */
	const char *usual;
	unsigned int uses;
	bool fatal; /* with another value, nothing is recorded */
	const char *effect;
};

#define GLOBAL_SETTING_COUNT 14
#define GLOBAL_VALUE_SIZE 64

extern const struct global_setting global_settings[GLOBAL_SETTING_COUNT];

unsigned int globals_used_by(const char *tracer);

/* Reads the value, cut to fit. Returns false if this kernel lacks the setting or refuses it. */
bool global_read(const struct global_setting *setting, const struct instance *instance,
		 char value[GLOBAL_VALUE_SIZE]);

/* Fails, naming the buffer, if any buffer is running a tracer with any of @uses. */
int globals_check_unused(const struct tracing *tracing, unsigned int uses, struct error *error);

#endif
