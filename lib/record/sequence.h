/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The numbers and names of a session's series of files: STEM-<sequence>-<host>-<UTC time>.dat. */
#ifndef FLYREC_RECORD_SEQUENCE_H
#define FLYREC_RECORD_SEQUENCE_H

#include <limits.h>
#include <stdint.h>

#include "base/error.h"

/* Takes the next number of the session @name, which is counted in the ledger's directory. */
int sequence_advance(int ledger_dir_fd, const char *name, uint64_t *number, struct error *error);

/* The stem is @model without its ".dat". */
void sequence_name(const char *model, uint64_t number, char name[NAME_MAX + 1]);

#endif
