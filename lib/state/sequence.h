/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The numbers and names of a session's series of files: STEM-<sequence>-<host>-<UTC time>.dat. */
#ifndef FLYREC_STATE_SEQUENCE_H
#define FLYREC_STATE_SEQUENCE_H

#include <limits.h>

#include "base/error.h"

/* Takes the next number of the session @name, which is counted in the ledger's directory. */
int sequence_advance(int sessions_fd, const char *name, uint64_t *number, struct error *error);

/* The stem is @base_path without its ".dat". */
void sequence_name(const char *base_path, uint64_t number, char name[NAME_MAX + 1]);

#endif
