/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * kprobes and uprobes. Their definitions are global, so each session has a group of its own, and
 * the catalog hides all such groups.
 */
#ifndef FLYREC_KERNEL_PROBES_H
#define FLYREC_KERNEL_PROBES_H

#include "kernel/undo.h"

#define PROBE_GROUP_PREFIX "flyrec_"
#define PROBE_NAME_SIZE 64

struct probe {
	bool in_user_space;
	char kind[16]; /* "p", "r", or "r" and a number */
	char name[PROBE_NAME_SIZE];
	char *place; /* the symbol or path, and the arguments to fetch */
};

/* Reads "[p|r[:NAME]] PLACE [ARGUMENTS]". Without a name, the probe is called after its place. */
int probe_parse(struct probe *probe, const char *definition, bool in_user_space,
		struct error *error);
void probe_clear(struct probe *probe);

int probe_create(const struct probe *probe, const char *group, const struct tracing *tracing,
		 struct undo *undo, struct error *error);

#endif
