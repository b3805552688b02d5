/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A trigger as the user writes it. */
#ifndef FLYREC_OPTIONS_TRIGGER_SPEC_H
#define FLYREC_OPTIONS_TRIGGER_SPEC_H

#include "kernel/latency.h"
#include "kernel/pressure.h"

enum trigger_kind {
	TRIGGER_EVENT,
	TRIGGER_MARKER,
	TRIGGER_TRACEOFF,
	TRIGGER_PRESSURE,
	TRIGGER_CGROUP_PRESSURE,
	TRIGGER_LATENCY,
	TRIGGER_EXIT,
};

struct trigger_spec {
	enum trigger_kind kind;
	char *text;    /* all of it */
	char *subject; /* the event's pattern, marker's text, process's name or cgroup's path */
	const char *filter; /* within @text, or NULL */
	struct pressure_limit pressure;
	struct latency_limit latency;
};

/* The caller clears @spec, after a failure too. */
int trigger_spec_parse(struct trigger_spec *spec, const char *text, struct error *error);
void trigger_spec_clear(struct trigger_spec *spec);

/* Tells a trigger from the others of its session, under any recorder. */
uint64_t trigger_spec_key(const struct trigger_spec *spec);

#endif
