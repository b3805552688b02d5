/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * What a stream says of a file: a version 6 trace without pages. METADATA has the formats and
 * symbols in it. BEGIN, CHECKPOINT and END have none, and give the file's notes and counts.
 */
#ifndef FLYREC_STREAM_DESCRIPTION_H
#define FLYREC_STREAM_DESCRIPTION_H

#include "format/header.h"
#include "status/status.h"
#include "stream/frame.h"

/* @counts has an entry for each ring. @metadata, with the formats and symbols, may be NULL. */
void description_encode(struct header *file, const struct cpustat *counts,
			const struct header *metadata, struct buffer *out);

/* Trusts nothing in @message. The caller clears @header, after a failure too. */
int description_decode(const struct message *message, struct header *header, struct error *error);

/* Whether the pages of both are laid out alike, and come from as many CPUs and buffers. */
bool descriptions_match(const struct header *one, const struct header *other);

/* Why a file ends, as END's argument. A reason without a number counts as a stop. */
uint16_t description_encode_reason(enum end_reason reason);
enum end_reason description_decode_reason(uint16_t number);

#endif
