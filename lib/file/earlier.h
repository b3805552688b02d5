/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finishing FILE renames the earlier FILE to FILE.old. This saves the earlier FILE.old. */
#ifndef FLYREC_FILE_EARLIER_H
#define FLYREC_FILE_EARLIER_H

#include "file/location.h"

/*
 * If FILE and FILE.old both exist, renames the latter to FILE.old.N, where N is above those that
 * are there. Returns N, or 0 if there was nothing to do, or -1.
 */
int earlier_file_keep(const struct location *location, struct error *error);

#endif
