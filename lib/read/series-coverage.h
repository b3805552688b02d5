/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The coverage of several files together: what each of them says, less what another one holds after
 * all, and what lies between them.
 */
#ifndef FLYREC_READ_SERIES_COVERAGE_H
#define FLYREC_READ_SERIES_COVERAGE_H

#include "format/coverage.h"
#include "read/sources.h"

/*
 * @files are all the sources that could be merged, in their order, whether or not @range touches
 * them. It reads those near the time from @lead_in to the range's end, and sets the complete_from
 * and complete_until of @coverage too. The caller clears @coverage in any case.
 */
int series_coverage_read(const struct source_file *const *files, size_t count,
			 const struct range *range, uint64_t lead_in, struct coverage *coverage,
			 struct error *error);

#endif
