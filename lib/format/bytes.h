/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Unsigned numbers of any width, in either byte order. */
#ifndef FLYREC_FORMAT_BYTES_H
#define FLYREC_FORMAT_BYTES_H

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

static inline void bytes_store(void *to, uint64_t value, size_t width, bool big_endian)
{
	value = big_endian ? htobe64(value) : htole64(value);
	memcpy(to, (uint8_t *)&value + (big_endian ? sizeof(value) - width : 0), width);
}

/* Readers call this for every event, so the usual widths are single loads. */
static inline uint64_t bytes_load(const void *from, size_t width, bool big_endian)
{
	uint64_t value = 0;

	memcpy((uint8_t *)&value + (big_endian ? sizeof(value) - width : 0), from, width);
	return big_endian ? be64toh(value) : le64toh(value);
}

#endif
