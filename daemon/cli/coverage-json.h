/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A trace's scope, holes and tasks, as `flyrec info --json` has them. */
#ifndef FLYREC_DAEMON_CLI_COVERAGE_JSON_H
#define FLYREC_DAEMON_CLI_COVERAGE_JSON_H

#include <jansson.h>

#include "format/survey.h"

/* Returns NULL without memory. */
json_t *coverage_describe(const struct survey *survey);

#endif
