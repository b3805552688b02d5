/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The names of files that nobody named: NAME-<sequence>-<host>-<UTC time>.dat. */
#ifndef FLYREC_RECORD_SEQUENCE_H
#define FLYREC_RECORD_SEQUENCE_H

#include <limits.h>

#include "base/error.h"

/* Takes the next number of the session @name, which is counted in the ledger's directory. */
int sequence_next_path(int ledger_dir_fd, const char *state_dir, const char *name,
		       char path[PATH_MAX], struct error *error);

#endif
