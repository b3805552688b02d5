/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/crc32.h"

#include <pthread.h>

#define POLYNOMIAL 0xedb88320U
#define STEP 8

/* tables[n][byte] is the remainder of that byte followed by n zeros. */
static uint32_t tables[STEP][256];

static uint32_t add_byte(uint32_t crc, uint8_t byte)
{
	return tables[0][(crc ^ byte) & 0xff] ^ crc >> 8;
}

static void fill_tables(void)
{
	for (uint32_t byte = 0; byte < 256; byte++) {
		uint32_t crc = byte;

		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? POLYNOMIAL : 0);
		tables[0][byte] = crc;
	}

	for (size_t zeros = 1; zeros < STEP; zeros++)
		for (size_t byte = 0; byte < 256; byte++)
			tables[zeros][byte] = add_byte(tables[zeros - 1][byte], 0);
}

uint32_t crc32_of(const void *data, size_t size)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const uint8_t *at = data;
	uint32_t crc = UINT32_MAX;

	pthread_once(&once, fill_tables);
	for (; size >= STEP; size -= STEP, at += STEP)
		crc = tables[7][(crc ^ at[0]) & 0xff] ^ tables[6][(crc >> 8 ^ at[1]) & 0xff] ^
		      tables[5][(crc >> 16 ^ at[2]) & 0xff] ^ tables[4][crc >> 24 ^ at[3]] ^
		      tables[3][at[4]] ^ tables[2][at[5]] ^ tables[1][at[6]] ^ tables[0][at[7]];
	while (size--)
		crc = add_byte(crc, *at++);
	return ~crc;
}
