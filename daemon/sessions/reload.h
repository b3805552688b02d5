/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reloads the configuration, whole or not at all, sessions included. */
#ifndef FLYREC_DAEMON_SESSIONS_RELOAD_H
#define FLYREC_DAEMON_SESSIONS_RELOAD_H

#include "sessions/wanted.h"

struct reload;

struct reload_setup {
	struct loop *loop;
	struct sessions *sessions;
	struct wanted *wanted;
	struct config *config;
	const char *config_path; /* NULL for the usual place */
	const char *tracefs;
	void (*applied)(void *context);
	void *context;
};

struct reload *reload_new(const struct reload_setup *setup, struct error *error);
void reload_free(struct reload *reload);

/* Has the files read again, after any reload that is under way. Returns a ticket. */
uint64_t reload_request(struct reload *reload);

/* NULL until that reload has ended. Then its error, which is not set after a success. */
const struct error *reload_result(const struct reload *reload, uint64_t ticket);

#endif
