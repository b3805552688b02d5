/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * What one file states of its coverage, with the holes that its counters and the first pages of its
 * streams imply. The marks of later pages are for whoever reads those.
 */
#ifndef FLYREC_READ_FILE_COVERAGE_H
#define FLYREC_READ_FILE_COVERAGE_H

#include "format/coverage.h"
#include "read/source-file.h"

/* This reads a stream's pages only if its counters show losses that nothing else explains. */
int file_coverage_read(const struct source_file *file, struct coverage *coverage,
		       struct error *error);

#endif
