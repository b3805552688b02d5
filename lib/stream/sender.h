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

struct sender_setup {
	const struct settings *settings;
	int socket_fd; /* for --stream */
	struct progress *progress;
	struct metadata *metadata;
};

struct sender;

struct sender *sender_new(const struct sender_setup *setup, struct error *error);

/* Hangs up first. Accepts NULL. */
void sender_free(struct sender *sender);

/* Whether the stream goes to a program, which can be started again. */
bool sender_can_retry(const struct sender *sender);

/* What the status shows in place of a file's path. */
const char *sender_name(const struct sender *sender);

/* Sends BEGIN, CHECKPOINT or END for @file, whose streams have @counts. */
int sender_begin_file(struct sender *sender, struct header *file, const struct cpustat *counts,
		      struct error *error);
int sender_checkpoint(struct sender *sender, struct header *file, const struct cpustat *counts,
		      struct error *error);
int sender_end_file(struct sender *sender, struct header *file, const struct cpustat *counts,
		    enum end_reason reason, struct error *error);

/* Sends the task names that are new, or @all, which tells the receiver to forget the others. */
int sender_update_names(struct sender *sender, bool all, struct error *error);

/* For PAGES and TEXT. */
int sender_put(struct sender *sender, const struct message *message, struct error *error);

/* Ends an open stream, with the session's error if it has one. Waits for a program's status. */
int sender_hang_up(struct sender *sender, struct error *error);

#endif
