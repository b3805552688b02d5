/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Stream mode: ring, drain, queue, pump, sink. With a latency tracer there are no pages, and the
 * sink gets the tracer's text at the end.
 */
#ifndef FLYREC_RECORDER_STREAMING_H
#define FLYREC_RECORDER_STREAMING_H

#include "recorder/fields-private.h"

struct streaming;

/*
 * Sets the recorder's streaming. Creates the output file, unless a reopened @part is given to
 * recover or resume; that is taken over, on failure too. A session that sends has no @part.
 */
int streaming_open(struct recorder *recorder, struct part *part, struct error *error);

int streaming_start(struct streaming *streaming, struct error *error);
bool streaming_is_started(const struct streaming *streaming);

/* These three do nothing before the start. */
void streaming_rotate(struct streaming *streaming, const struct file_order *order);
bool streaming_is_rotating(struct streaming *streaming);
void streaming_refresh(struct streaming *streaming);

/* Call with tracing off. Gives the sink all that the rings hold. */
void streaming_drain(struct streaming *streaming);

/*
 * With tracing on: gives the sink what the rings hold now, and stops. If it had started, gives the
 * rings' positions and the file's start. Fails if no other recorder could resume the file.
 */
int streaming_suspend(struct streaming *streaming, struct ring_position *positions,
		      uint64_t *file_began, struct error *error);

/* Frees the object, and leaves the file as it is. Accepts NULL. */
void streaming_leave(struct streaming *streaming);

/* Closes the sink and frees the object. If @trigger is NULL, the file is discarded. */
bool streaming_close(struct streaming *streaming, const struct firing *trigger);

#endif
