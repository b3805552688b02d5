/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Keeps the events that a query's -e, -f, -P and --cpus ask for. */
#ifndef FLYREC_CONVERT_SIEVE_H
#define FLYREC_CONVERT_SIEVE_H

#include "convert/decoder.h"
#include "convert/query.h"

struct sieve;

/* All the arguments must outlive it. It adds to @warnings. */
struct sieve *sieve_new(const struct query *query, const struct header *header,
			struct decoder *decoder, struct strlist *warnings, struct error *error);
void sieve_free(struct sieve *sieve);

/*
 * Takes each stream's events in order. A loss before a dropped event goes on to the next kept one,
 * and a stack trace is kept with the event that it follows.
 */
bool sieve_keeps(struct sieve *sieve, struct trace_event *event);
/* Returns the loss that no kept event has taken, and readies @stream for being read anew. */
struct loss sieve_end_stream(struct sieve *sieve, uint32_t stream);

#endif
