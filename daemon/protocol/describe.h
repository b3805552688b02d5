/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A session's status as the protocol and --json give it. */
#ifndef FLYREC_DAEMON_PROTOCOL_DESCRIBE_H
#define FLYREC_DAEMON_PROTOCOL_DESCRIBE_H

#include <jansson.h>
#include <stddef.h>
#include <sys/types.h>

#include "status/progress.h"

#define ADVICE_FOR_SENDER \
	"the sender's ring filled faster than it was sent; try a larger --queue-size or --buffer-size, fewer events or --compression"

struct hook_counts {
	uint64_t succeeded;
	uint64_t failed;    /* attempts */
	uint64_t abandoned; /* files */
};

/* What the daemon knows of a session, and its status does not. */
struct session_facts {
	const char *name; /* or NULL */
	uid_t owner;
	bool strict;
	struct hook_counts hooks;
	bool wanted;
	uint64_t retry_at;     /* when a wanted session that has failed is started again; or 0 */
	struct totals earlier; /* from before a wanted session's last start, or before a recovery */
};

/* Returns a new reference, or NULL without memory. */
json_t *describe_session(const struct session_facts *facts, struct progress *progress);

/* What to do about lost events. Returns false if none were lost. */
bool describe_advice(const struct status *status, char *out, size_t size);

#endif
