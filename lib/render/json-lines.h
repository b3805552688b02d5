/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Events and holes as JSON, an object on each line. */
#ifndef FLYREC_RENDER_JSON_LINES_H
#define FLYREC_RENDER_JSON_LINES_H

#include "render/render.h"

int json_lines_write(const struct render_job *job, struct error *error);

#endif
