/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * libtraceevent, which prints an event as its format or a plugin says. For one thread. Formats and
 * symbols are parsed when they are first needed, which is most of what a short report would cost.
 * It trusts its input, so what does not pass render/print-guard.h is printed as raw fields instead.
 */
#ifndef FLYREC_RENDER_PRINTER_H
#define FLYREC_RENDER_PRINTER_H

#include "read/trace-set.h"

struct printer;

/* @set must outlive it. With @plugins, it loads libtraceevent's. */
struct printer *printer_new(const struct trace_set *set, bool plugins, struct error *error);
/* Only while no other printer is in use. */
void printer_free(struct printer *printer);

/* With @raw, as names and values. The text ends in a NUL, and is valid until the next call. */
struct line printer_print(struct printer *printer, const struct trace_event *event, bool raw);

/* Some plugins keep memory that all printers share, as for the indentation of functions. */
bool printer_keeps_state(const struct printer *printer, const struct trace_event *event);

/* Adds a warning if an event had to be printed as raw fields. @printer may be NULL. */
void printer_warn(const struct printer *printer, struct sources *sources);
/* The time of the first such event, or UINT64_MAX. */
uint64_t printer_refused_at(const struct printer *printer);

/* The plugins learn names that the files lack from the events that they have printed. */
const char *printer_task_name(struct printer *printer, const struct trace_event *event);

/* trace_printk()'s arguments mean something only with its format. */
static inline bool needs_printer(const struct event_type *type)
{
	return type && strcmp(type->full_name, "ftrace:bprint") == 0;
}

#endif
