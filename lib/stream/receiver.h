/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Turns a stream into ordinary files. It needs no privilege, and trusts nothing that it reads. */
#ifndef FLYREC_STREAM_RECEIVER_H
#define FLYREC_STREAM_RECEIVER_H

#include "stream/inbox.h"

struct receiver;

/* Fails if no file could be written. */
struct receiver *receiver_new(const struct inbox_setup *setup, struct error *error);
void receiver_free(struct receiver *receiver);

/*
 * Reads @fd until the stream ends or fails, a file reaches a limit, or progress_end() is called.
 * What has come by then is kept. The progress is STATE_RECORDING from the sender's greeting on,
 * gets a notice for each file, and has the reason for the end.
 */
void receiver_run(struct receiver *receiver, int fd);

#endif
