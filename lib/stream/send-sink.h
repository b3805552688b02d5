/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The sink that streams through a sender. */
#ifndef FLYREC_STREAM_SEND_SINK_H
#define FLYREC_STREAM_SEND_SINK_H

#include "capture/monitor.h"
#include "output/output.h"
#include "output/sink.h"
#include "stream/sender.h"

/*
 * While a program is away, the sink keeps its caller waiting, so pages stay in the queue and then
 * in the rings. @positions say where an earlier recorder has stopped in each ring, or are NULL.
 */
struct sink *send_sink_new(struct sender *sender, struct output *output, struct capture *capture,
			   struct monitor *monitor, const struct ring_position *positions,
			   struct error *error);

#endif
