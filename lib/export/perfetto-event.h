/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Turns the events of one format into Perfetto's: typed if perfetto.proto has it, or generic. */
#ifndef FLYREC_EXPORT_PERFETTO_EVENT_H
#define FLYREC_EXPORT_PERFETTO_EVENT_H

#include "export/perfetto-packets.h"

struct translation;

/* @type is NULL for events without a format. Returns NULL without memory. */
struct translation *translation_new(struct packets *packets, struct tep_event *type,
				    bool may_be_typed);
void translation_free(struct translation *translation);

/* Appends a bundle of @event alone. */
void translation_pack(struct translation *translation, const struct trace_event *event,
		      struct buffer *out);

#endif
