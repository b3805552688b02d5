/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Where a stream's bytes go: into a client's socket, or to the standard input of a program. */
#ifndef FLYREC_STREAM_CHANNEL_H
#define FLYREC_STREAM_CHANNEL_H

#include "options/settings.h"
#include "status/progress.h"

struct channel;

/*
 * Goes to the settings' send-to program, or else borrows @socket_fd. A stalled write times out once
 * the end of @progress is asked for; and at any time, if it is a dump's to a program.
 */
struct channel *channel_new(const struct settings *settings, int socket_fd,
			    struct progress *progress, struct error *error);

/* Ends a program that is still running. Accepts NULL. */
void channel_free(struct channel *channel);

/* Starts the program. A socket that has failed once cannot be opened again. */
int channel_open(struct channel *channel, struct error *error);

/* If either of the next two fails, the channel is closed. */
int channel_write(void *context, const void *data, size_t size, struct error *error);

/* Waits until a program has read all that was written, which shows that it works. */
int channel_await_reader(struct channel *channel, struct error *error);

/* Closes the channel after a failure of the caller's own, which is in @cause. */
void channel_abandon(struct channel *channel, const struct error *cause);

/* Closes the program's input and waits for it. Its status says whether all has arrived. */
int channel_close(struct channel *channel, struct error *error);

#endif
