/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An excerpt in Perfetto's protobuf format. */
#ifndef FLYREC_EXPORT_PERFETTO_H
#define FLYREC_EXPORT_PERFETTO_H

#include <stdio.h>

#include "convert/excerpt.h"

int perfetto_write(struct excerpt *excerpt, FILE *out, struct error *error);

#endif
