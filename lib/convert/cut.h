/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Writes an excerpt as a trace of its own, with only the formats, names and symbols it needs. */
#ifndef FLYREC_CONVERT_CUT_H
#define FLYREC_CONVERT_CUT_H

#include "convert/excerpt.h"

/* @fd is a new regular file. */
int cut_write(struct excerpt *excerpt, const struct storage *storage, int fd, struct error *error);

#endif
