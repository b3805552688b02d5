/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The sinks that send: one that streams, and one for a dump. */
#ifndef FLYREC_STREAM_SEND_SINK_H
#define FLYREC_STREAM_SEND_SINK_H

#include "output/file-sink.h"
#include "stream/sent-file.h"

/*
 * While a program is away, the sink keeps its caller waiting, so pages stay in the queue and then
 * in the rings. @positions say where an earlier recorder has stopped in each ring, or are NULL.
 */
struct sink *send_sink_new(const struct sent_file_setup *setup, struct source *source,
			   struct monitor *monitor, const struct ring_position *positions,
			   struct error *error);

/* A program is run for this one dump, which is saved only if the program's status is 0. */
struct sink *send_dump_sink_new(const struct sent_file_setup *setup,
				const struct dump_sink_setup *dump, struct error *error);

#endif
