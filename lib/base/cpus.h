/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Sets of CPUs. The parsers return false on bad text. */
#ifndef FLYREC_BASE_CPUS_H
#define FLYREC_BASE_CPUS_H

#include <limits.h>
#include <stdint.h>

#include "base/buffer.h"

#define CPUS_MAX 8192
#define CPUS_PER_WORD (sizeof(unsigned long) * CHAR_BIT)

/* Laid out as the kernel's affinity masks are. */
struct cpus {
	unsigned long words[CPUS_MAX / CPUS_PER_WORD];
};

/* "0-3,8". An empty text, or a bare newline, is no CPU. */
bool cpus_parse_list(const char *text, struct cpus *cpus);

/* Hexadecimal, with or without "0x" and commas; or "-1" for all. */
bool cpus_parse_mask(const char *text, struct cpus *cpus);

/* The first @count CPUs, in the form of tracing_cpumask. Returns whether any of them is set. */
bool cpus_format_mask(const struct cpus *cpus, uint32_t count, struct buffer *out);

/* In the form that cpus_parse_list() takes. */
void cpus_format_list(const struct cpus *cpus, struct buffer *out);

/* Reads a list in /sys/devices/system/cpu, such as "online". The set is empty on failure. */
void cpus_read(const char *list, struct cpus *cpus);

bool cpus_has(const struct cpus *cpus, size_t cpu);
bool cpus_is_empty(const struct cpus *cpus);
void cpus_subtract(struct cpus *cpus, const struct cpus *unwanted);

#endif
