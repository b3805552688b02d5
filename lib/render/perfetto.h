/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Events in Perfetto's protobuf format. */
#ifndef FLYREC_RENDER_PERFETTO_H
#define FLYREC_RENDER_PERFETTO_H

#include "render/render.h"

/* Compressed, unless the job says otherwise or the build lacks zlib. */
int perfetto_write(const struct render_job *job, struct error *error);

#endif
