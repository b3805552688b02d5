/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An excerpt as JSON, an object a line. */
#ifndef FLYREC_EXPORT_JSON_LINES_H
#define FLYREC_EXPORT_JSON_LINES_H

#include <stdio.h>

#include "convert/excerpt.h"

int json_lines_write(struct excerpt *excerpt, FILE *out, struct error *error);

#endif
