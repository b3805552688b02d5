/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reloads the configuration, whole or not at all, sessions included. */
#ifndef FLYREC_DAEMON_SESSIONS_RELOAD_H
#define FLYREC_DAEMON_SESSIONS_RELOAD_H

#include "sessions/wanted.h"

struct reload;

/* Calls @applied each time that another configuration has come into force. */
struct reload *reload_new(struct sessions *sessions, struct wanted *wanted,
			  void (*applied)(void *context), void *context, struct error *error);
void reload_free(struct reload *reload);

/* Has the files read again, after any reload that is under way. Returns a ticket. */
uint64_t reload_request(struct reload *reload);

/* NULL until that reload has ended. Then its error, which is not set after a success. */
const struct error *reload_result(const struct reload *reload, uint64_t ticket);

#endif
