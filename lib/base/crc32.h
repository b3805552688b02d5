/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The CRC-32 of gzip, PNG and Ethernet. */
#ifndef FLYREC_BASE_CRC32_H
#define FLYREC_BASE_CRC32_H

#include <stddef.h>
#include <stdint.h>

uint32_t crc32_of(const void *data, size_t size);

#endif
