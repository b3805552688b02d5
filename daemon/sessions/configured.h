/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The sessions that the configuration drives: autostart, the signals, and reloading. */
#ifndef FLYREC_DAEMON_SESSIONS_CONFIGURED_H
#define FLYREC_DAEMON_SESSIONS_CONFIGURED_H

#include "daemon.h"

void configured_autostart(struct daemon *daemon);

/* Either or both may be asked for. Signals come in no order, so both means a change and back. */
void configured_signal(struct daemon *daemon, bool start, bool stop);

/* Goes on in a job. A configuration with any mistake changes nothing. */
void configured_reload(struct daemon *daemon);

#endif
