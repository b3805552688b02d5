/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Turn a session's changes into bus messages. @about has the session and its name. */
#ifndef FLYREC_DAEMON_SESSIONS_MESSAGES_H
#define FLYREC_DAEMON_SESSIONS_MESSAGES_H

#include "core/bus.h"

void messages_publish_start(struct bus *bus, struct bus_message about, const struct status *status);
void messages_publish_warning(struct bus *bus, struct bus_message about, const char *warning);
void messages_publish_notice(struct bus *bus, struct bus_message about,
			     const struct notice *notice);
void messages_publish_change(struct bus *bus, struct bus_message about, const char *marker,
			     const struct error *failure);
void messages_publish_end(struct bus *bus, struct bus_message about, const struct status *status);

#endif
