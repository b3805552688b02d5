/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* `flyrec recover`: completes a partial file, or mends a truncated one, with no daemon. */
#ifndef FLYREC_FILE_REPAIR_H
#define FLYREC_FILE_REPAIR_H

#include "status/progress.h"

/* @path may be given with or without ".part". The result is in the report, whose state is set. */
void repair_file(const char *path, struct progress *progress);

#endif
