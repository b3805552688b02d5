/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* `flyrec info` for people: what happened first, and the form of the file last. */
#ifndef FLYREC_CLI_INFO_TEXT_H
#define FLYREC_CLI_INFO_TEXT_H

#include <jansson.h>

#include "analyze/summary.h"

/* @info is what summary_describe() has made of @summary. */
void info_print(const struct summary *summary, const json_t *info);

#endif
