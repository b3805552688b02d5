/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The scheduler's events for the viewer. It takes a task to run, or to wait, until an event says
 * otherwise. So where a trace begins, has a hole or leaves tasks out, this makes up the switches
 * that keep the viewer from drawing what nobody saw.
 */
#ifndef FLYREC_RENDER_PERFETTO_SCHED_H
#define FLYREC_RENDER_PERFETTO_SCHED_H

#include "render/perfetto-bundles.h"
#include "render/perfetto-preview.h"

struct sched;

/* Returns NULL without memory. */
struct sched *sched_new(struct packets *packets, struct bundles *bundles,
			const struct preview *preview);
void sched_free(struct sched *sched);

/* Takes every event. Returns true if it has written it. */
bool sched_take_event(struct sched *sched, const struct trace_event *event);
/* Takes both ends of every hole. */
void sched_take_hole(struct sched *sched, const struct item *item);
void sched_finish(struct sched *sched);

/* Whether it has written any switch. */
bool sched_has_switches(const struct sched *sched);

#endif
