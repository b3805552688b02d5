/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From one type of the kernel's events to Perfetto's: a typed event if it has one, or a generic
 * one. */
#ifndef FLYREC_RENDER_PERFETTO_EVENT_H
#define FLYREC_RENDER_PERFETTO_EVENT_H

#include "render/perfetto-bundles.h"
#include "render/printer.h"

struct translation;

/* @type may be NULL. Returns NULL without memory. The caller frees it with free(). */
struct translation *translation_new(struct packets *packets, struct printer *printer,
				    const struct event_type *type, bool may_be_typed);

void translation_pack(const struct translation *translation, const struct trace_event *event,
		      struct bundles *bundles);

/* Whether the event has text that its typed form drops, as with --syscall-data. */
bool translation_drops_text(const struct translation *translation);
/* An instant on its thread's track, with all of the event's fields. */
void translation_add_instant(const struct translation *translation,
			     const struct trace_event *event);

#endif
