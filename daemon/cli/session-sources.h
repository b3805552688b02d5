/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A session as a source: its series, and its open file or its window. */
#ifndef FLYREC_CLI_SESSION_SOURCES_H
#define FLYREC_CLI_SESSION_SOURCES_H

#include "read/sources.h"

/* Returns 1 if the session streams, so that its latest events are not yet in a file; or 0. */
int session_sources_add(const char *socket, const char *name, struct sources *sources,
			struct error *error);
/* Waits, for a few seconds at most, until what the session has recorded by now is in its file. */
void session_sources_catch_up(const char *socket, const char *name);

#endif
