/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What libFuzzer calls. A target aborts if it finds a result that cannot be right. */
#ifndef FLYREC_TESTS_FUZZ_FUZZ_H
#define FLYREC_TESTS_FUZZ_FUZZ_H

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define require(condition) ((condition) ? (void)0 : abort())

#endif
