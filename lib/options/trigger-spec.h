/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A trigger as the user writes it. */
#ifndef FLYREC_OPTIONS_TRIGGER_SPEC_H
#define FLYREC_OPTIONS_TRIGGER_SPEC_H

#include "base/error.h"

enum trigger_kind {
	TRIGGER_EVENT,
	TRIGGER_MARKER,
	TRIGGER_TRACEOFF,
	TRIGGER_PRESSURE,
	TRIGGER_CGROUP_PRESSURE,
	TRIGGER_LATENCY,
	TRIGGER_EXIT,
	TRIGGER_APP,
};

struct pressure_limit {
	char resource[8]; /* "cpu", "memory" or "io" */
	uint64_t stall_ms;
	uint64_t window_ms;
};

enum latency_kind {
	LATENCY_WAKEUP,
	LATENCY_BLOCK,
	LATENCY_SYSCALL,
	LATENCY_IRQ,
	LATENCY_FUNCTION,
	LATENCY_KINDS,
};

extern const char *const latency_kind_names[LATENCY_KINDS];

struct latency_limit {
	enum latency_kind kind;
	uint64_t threshold_us;
};

struct trigger_spec {
	enum trigger_kind kind;
	char *text;    /* the whole trigger */
	char *subject; /* a pattern, a marker's text, a process's name, a cgroup or a function */
	const char *filter; /* within @text, or NULL */
	struct pressure_limit pressure;
	struct latency_limit latency;
};

/* The caller clears @spec, after a failure too. */
int trigger_spec_parse(struct trigger_spec *spec, const char *text, struct error *error);
void trigger_spec_clear(struct trigger_spec *spec);

/* A checksum that identifies a trigger within its session, across restarts of the daemon. */
uint64_t trigger_spec_key(const struct trigger_spec *spec);

#endif
