/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A session's end of a stream. It opens the stream when a file begins, and keeps the receiver's
 * formats, symbols and task names up to date. For one thread at a time.
 *
 * After a failure the stream is closed, and the next file begins a new one if the channel can.
 */
#ifndef FLYREC_STREAM_SENDER_H
#define FLYREC_STREAM_SENDER_H

#include "capture/metadata.h"
#include "stream/frame.h"

struct sender;

/* @socket_fd is for --stream. */
struct sender *sender_new(const struct settings *settings, int socket_fd, struct metadata *metadata,
			  struct progress *progress, struct error *error);

/* Hangs up first. Accepts NULL. */
void sender_free(struct sender *sender);

const struct settings *sender_settings(const struct sender *sender);
struct metadata *sender_metadata(const struct sender *sender);

/* Whether the stream goes to a program, which can be started again. */
bool sender_can_retry(const struct sender *sender);

/* What the status shows in place of a file's path. */
const char *sender_name(const struct sender *sender);

/* Sends BEGIN for @file, whose rings have @counts. */
int sender_begin_file(struct sender *sender, struct header *file, const struct cpustat *counts,
		      struct error *error);

/* Likewise for CHECKPOINT and END. All three follow any news of formats, symbols and names. */
int sender_describe(struct sender *sender, enum message_type type, uint16_t argument,
		    struct header *file, const struct cpustat *counts, struct error *error);

/* Sends the task names that are new, or @all, which tells the receiver to forget the others. */
int sender_update_names(struct sender *sender, bool all, struct error *error);

/* For PAGES and TEXT. */
int sender_put(struct sender *sender, const struct message *message, struct error *error);

/* Ends an open stream, with the session's error if it has one. Waits for a program's status. */
int sender_hang_up(struct sender *sender, struct error *error);

#endif
