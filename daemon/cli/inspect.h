/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What info and verify share: walking a file, with progress on a terminal. */
#ifndef FLYREC_DAEMON_CLI_INSPECT_H
#define FLYREC_DAEMON_CLI_INSPECT_H

#include "format/survey.h"

/* @path may be any writer's file. The caller clears @survey in any case. */
int inspect_file(const char *path, struct survey *survey, struct error *error);

#endif
