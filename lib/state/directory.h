/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The state directory, and the sequence numbers and names of a session's numbered files. */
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

/*
 * Raises *@number above itself and above session @name's counter, and stores it durably. On failure
 * it is raised all the same.
 */
int sequence_advance(int sessions_fd, const char *name, uint64_t *number, struct error *error);

/* The stem is @base_path without its ".dat". A long one is cut, and not within a character. */
size_t sequence_stem_length(const char *base_path);

/* Makes STEM-NUMBER-HOST-TIME.dat. */
void sequence_name(const char *base_path, uint64_t number, char name[NAME_MAX + 1]);

/* The number in such a @name, or 0 if it is not named after @base_path. */
uint64_t sequence_of_name(const char *base_path, const char *name);

#endif
