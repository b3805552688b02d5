/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How much memory this process can take before the kernel kills something for it. */
#ifndef FLYREC_KERNEL_MEMORY_H
#define FLYREC_KERNEL_MEMORY_H

#include <stdint.h>

/* The least of the machine's and its control groups', less a margin. UINT64_MAX if unknown. */
uint64_t memory_to_spare(void);

#endif
