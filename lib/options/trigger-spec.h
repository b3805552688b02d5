/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A trigger as the user writes it. */
#ifndef FLYREC_OPTIONS_TRIGGER_SPEC_H
#define FLYREC_OPTIONS_TRIGGER_SPEC_H

#include "kernel/pressure.h"

enum trigger_kind {
	TRIGGER_EVENT,
	TRIGGER_MARKER,
	TRIGGER_TRACEOFF,
	TRIGGER_PRESSURE,
};

struct trigger_spec {
	enum trigger_kind kind;
	char *text;	    /* all of it */
	char *subject;	    /* the event's pattern, or the marker's text */
	const char *filter; /* within @text, or NULL */
	struct pressure_limit pressure;
};

/* The caller clears @spec, after a failure too. */
int trigger_spec_parse(struct trigger_spec *spec, const char *text, struct error *error);
void trigger_spec_clear(struct trigger_spec *spec);

#endif
