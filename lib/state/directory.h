/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds and opens the state directory. */
#ifndef FLYREC_STATE_DIRECTORY_H
#define FLYREC_STATE_DIRECTORY_H

#include <limits.h>

#include "base/error.h"

#define DEFAULT_STATE_DIR "/var/lib/flyrec"
#define STATE_DIR_VARIABLE "FLYREC_STATE_DIR"
#define STATE_SESSIONS "sessions"
#define STATE_FILES "files"

/* A private recorder's state directory. Root shares the service's, so each recovers the other. */
void state_find_own(char path[PATH_MAX]);

/* Makes the directories if they are missing. Returns a descriptor of the one called @name. */
int state_open_directory(const char *state_dir, const char *name, struct error *error);

#endif
