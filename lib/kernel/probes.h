/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The events that a session defines. Their definitions are global, so each session has a group of
 * its own, and the catalog hides all such groups. Only synthetic events cannot be put into one.
 */
#ifndef FLYREC_KERNEL_PROBES_H
#define FLYREC_KERNEL_PROBES_H

#include "base/text.h"
#include "kernel/undo.h"

#define PROBE_GROUP_PREFIX "flyrec_"
#define SYNTHETIC_SYSTEM "synthetic"
#define PROBE_NAME_SIZE 64

enum probe_type { PROBE_KERNEL, PROBE_USER, PROBE_FUNCTION, PROBE_EVENT, PROBE_SYNTHETIC };

struct probe {
	enum probe_type type;
	char kind[16]; /* the kernel's letter, such as "p" or "r", and any number after it */
	char name[PROBE_NAME_SIZE];
	char *place; /* with the arguments to fetch; or a synthetic event's fields */
};

/*
 * Reads "[KIND[:NAME]] PLACE [ARGUMENTS]", or "NAME FIELDS" for a synthetic event. Without a name,
 * the probe is called after its place.
 */
int probe_parse(struct probe *probe, const char *definition, enum probe_type type,
		struct error *error);
void probe_clear(struct probe *probe);

/* As system:name. */
struct formatted probe_event(const struct probe *probe, const char *group);

int probe_create(const struct probe *probe, const char *group, const struct tracing *tracing,
		 struct undo *undo, struct error *error);

#endif
