/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The methods of io.flyrec and org.varlink.service. Each replies, or leaves its call open. */
#ifndef FLYREC_DAEMON_METHODS_METHODS_H
#define FLYREC_DAEMON_METHODS_METHODS_H

#include "sessions/sessions.h"
#include "varlink/request.h"

/* The context of every call. */
struct services {
	struct bus *bus;
	struct sessions *sessions;
	const struct config *config;
	const char *state_dir;
	const char *tracefs;
};

extern const struct method daemon_methods[];

#endif
