/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The state directory's private parts. */
#ifndef FLYREC_RECORD_STATE_H
#define FLYREC_RECORD_STATE_H

#include "base/error.h"

#define STATE_SESSIONS "sessions"

/* Makes the directories if they are missing. Returns a descriptor of the one called @name. */
int state_open_directory(const char *state_dir, const char *name, struct error *error);

#endif
