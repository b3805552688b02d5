/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tells what people take for a trace.dat file, by its first bytes. */
#ifndef FLYREC_FORMAT_INPUT_KIND_H
#define FLYREC_FORMAT_INPUT_KIND_H

#include "base/error.h"

#define INPUT_KIND_BYTES 1024

/* Sets @error to what begins with these bytes, and what to do with it. Returns -1. */
int input_kind_refuse(const char *start, size_t size, struct error *error);

#endif
