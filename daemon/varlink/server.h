/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The control socket: who may connect, and how many. */
#ifndef FLYREC_DAEMON_VARLINK_SERVER_H
#define FLYREC_DAEMON_VARLINK_SERVER_H

#include "varlink/connection.h"

int control_open(struct daemon *daemon, struct error *error);
void control_close(struct control *control);

/* Lets each call that waits for a session look again. */
void control_refresh(struct control *control);

struct happening;

/* Lets each call that listens hear of it. */
void control_tell(struct control *control, const struct happening *happening);

/* Ends a client's connection, and a private daemon with its owner's. */
void control_drop(struct control *control, struct client *client);

#endif
