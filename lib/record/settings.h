/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a session is asked to do. options.h fills it in. */
#ifndef FLYREC_RECORD_SETTINGS_H
#define FLYREC_RECORD_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/strlist.h"
#include "kernel/catalog.h"

#define SESSION_NAME_MAX 40
#define MIN_FREE_DEFAULT UINT64_MAX

struct settings {
	struct strlist events; /* patterns */
	uint64_t buffer_size;
	uint64_t subbuffer_size; /* 0 for the kernel's */
	char *clock;		 /* NULL for the kernel's */
	char *output;		 /* NULL for a name in the state directory */
	bool symbols;
	bool strict;
	uint64_t duration_ms; /* 0 for no end */
	uint64_t sync_interval_ms;
	uint64_t max_size; /* 0 for no limit */
	uint64_t min_free;
	uint64_t queue_size;
};

void settings_init(struct settings *settings);
void settings_clear(struct settings *settings);

/* Gives the events that the settings mean, or names all that this kernel does not have. */
int settings_resolve(const struct settings *settings, const struct catalog *catalog,
		     struct strlist *events, struct error *error);

/* The most kernel memory that the session holds on a machine with @cpus. */
uint64_t settings_memory(const struct settings *settings, uint32_t cpus);

/* A name goes into paths and logs, so it is kept plain. */
int session_name_check(const char *name, struct error *error);

uint64_t machine_memory(void);

#endif
