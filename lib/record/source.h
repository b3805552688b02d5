/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* All that a session has in the kernel: its instance, and the one that learns task names. */
#ifndef FLYREC_RECORD_SOURCE_H
#define FLYREC_RECORD_SOURCE_H

#include <stdint.h>

#include "format/names.h"
#include "kernel/instance.h"
#include "kernel/ring.h"
#include "kernel/tasks.h"
#include "record/ledger.h"
#include "record/progress.h"
#include "record/settings.h"

struct source {
	struct tracing tracing;
	struct instance *instance;
	struct rings rings;
	uint64_t buffer_size;

	struct instance *names_instance;
	struct tasks *tasks; /* NULL where the kernel cannot tell names */
	struct names *names;
	struct progress *progress;
};

void source_init(struct source *source, struct names *names, struct progress *progress);

/* Changes nothing. Gives the events that @settings mean. */
int source_check(struct source *source, const char *tracefs, const char *name,
		 const struct settings *settings, struct strlist *events, struct error *error);

/* Sets everything up, with tracing off, and notes it in @ledger. */
int source_create(struct source *source, const struct settings *settings,
		  const struct strlist *events, struct ledger *ledger, struct error *error);

/* Takes over what is left of a dead daemon's session, and turns its tracing off. */
int source_adopt(struct source *source, const char *tracefs, const struct ledger_facts *facts,
		 struct error *error);

/* Learns the last names, once tracing is off. */
void source_complete_names(struct source *source);

/* Removes all that was made or taken over. Fails if some of it remains. */
int source_remove(struct source *source, struct error *error);

#endif
