/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* FNV-1a, which notices accidents and is no defence against an attacker. */
#ifndef FLYREC_BASE_CHECKSUM_H
#define FLYREC_BASE_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

static inline uint64_t checksum(const char *data, size_t size)
{
	uint64_t hash = UINT64_C(0xcbf29ce484222325);

	for (size_t i = 0; i < size; i++)
		hash = (hash ^ (uint8_t)data[i]) * UINT64_C(0x100000001b3);
	return hash;
}

#endif
