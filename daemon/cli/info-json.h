/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A file's summary, as `flyrec info --json` prints it. */
#ifndef FLYREC_DAEMON_CLI_INFO_JSON_H
#define FLYREC_DAEMON_CLI_INFO_JSON_H

#include <jansson.h>

#include "format/survey.h"

/* Returns a new reference, or NULL without memory. */
json_t *info_describe(const struct survey *survey, const char *path);

#endif
