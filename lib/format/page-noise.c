/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/page-noise.h"

#include "format/page-private.h"

/* A number is told by its difference from the last one in its lane, a kind of place in the events.
 */
#define LANE_BITS 8
#define LANES (1U << LANE_BITS)

/* A field is taken for a time if it lies this close to its event's. The mark stands in for it. */
#define TIME_REACH (UINT64_C(1) << 33)
#define TIME_MARK UINT64_C(0x7e7e7e7e7e7e7e7e)
#define SEARCHED_BYTES 128

/* A first byte is the number itself, or else the top of two bytes, or else an escape. */
#define ONE_BYTE_LIMIT 240
#define ESCAPE 255
#define TWO_BYTE_LIMIT ((ESCAPE - ONE_BYTE_LIMIT) << 8)

/* The kernel shifts its stack at random for each system call, and with it a sleeper's timer. */
#define STACK_SHIFT 4

/* Taking and restoring walk the pages alike, so one walk does either. */
struct coder {
	const struct page_layout *layout;
	struct buffer *planes;
	bool restores;
	size_t read[NOISE_PLANES];
	uint8_t *written[NOISE_PLANES]; /* the end, in room for a page's worth */
	uint32_t last_id;
	uint64_t deltas[LANES];
	uint64_t times[LANES];
};

static inline void put_byte(struct coder *coder, enum noise_plane plane, uint64_t byte)
{
	*coder->written[plane]++ = (uint8_t)byte;
}

static uint64_t get_byte(struct coder *coder, enum noise_plane plane)
{
	size_t at = coder->read[plane]++;

	return at < coder->planes[plane].size ? (uint8_t)coder->planes[plane].data[at] : 0;
}

/* Whether one byte will do is as good as random, so that is no branch. */
static inline void put_number(struct coder *coder, uint64_t number)
{
	bool is_long = number >= ONE_BYTE_LIMIT;
	uint64_t excess = number - ONE_BYTE_LIMIT;

	if (number < ONE_BYTE_LIMIT + TWO_BYTE_LIMIT) {
		put_byte(coder, NOISE_FIRST, MIN(number, ONE_BYTE_LIMIT + (excess >> 8)));
		*coder->written[NOISE_SECOND] = (uint8_t)excess;
		coder->written[NOISE_SECOND] += is_long;
		return;
	}

	put_byte(coder, NOISE_FIRST, ESCAPE);
	for (; number >= 0x80; number >>= 7)
		put_byte(coder, NOISE_REST, number | 0x80);
	put_byte(coder, NOISE_REST, number);
}

static uint64_t get_number(struct coder *coder)
{
	uint64_t first = get_byte(coder, NOISE_FIRST), number = 0, byte = 0x80;

	if (first < ONE_BYTE_LIMIT)
		return first;
	if (first != ESCAPE)
		return ONE_BYTE_LIMIT + ((first - ONE_BYTE_LIMIT) << 8) +
		       get_byte(coder, NOISE_SECOND);

	for (unsigned int shift = 0; byte >= 0x80 && shift < 64; shift += 7) {
		byte = get_byte(coder, NOISE_REST);
		number |= (byte & 0x7f) << shift;
	}
	return number;
}

/* Stores @value, or ignores it; and returns the true one. The sign goes into the lowest bit. */
static inline uint64_t code(struct coder *coder, uint64_t *last, uint64_t value)
{
	if (coder->restores) {
		uint64_t number = get_number(coder);

		value = *last + (number >> 1 ^ -(number & 1));
	} else {
		put_number(coder, (value - *last) << 1 ^ -((value - *last) >> 63));
	}
	return *last = value;
}

static uint64_t code_delta(struct coder *coder, uint8_t *record, uint32_t lane)
{
	bool big_endian = coder->layout->big_endian;
	uint64_t word = bytes_load(record, PAGE_WORD_SIZE, big_endian);
	uint64_t delta = code(coder, &coder->deltas[lane], page_record_delta(coder->layout, word));

	bytes_store(record,
		    page_record_word(coder->layout, page_record_type(coder->layout, word),
				     coder->restores ? delta : 0),
		    PAGE_WORD_SIZE, big_endian);
	return delta;
}

static void code_address(struct coder *coder, uint8_t *field)
{
	uint64_t address = bytes_load(field, sizeof(address), coder->layout->big_endian);
	uint64_t byte = (uint8_t)(address >> STACK_SHIFT);

	if (coder->restores)
		byte = get_byte(coder, NOISE_ADDRESSES);
	else
		put_byte(coder, NOISE_ADDRESSES, byte);
	bytes_store(field, address ^ byte << STACK_SHIFT, sizeof(address),
		    coder->layout->big_endian);
}

/* An event that has a time is most often a timer's, and begins with the timer's address. */
static void code_fields(struct coder *coder, uint8_t *event, uint32_t size, uint32_t lane,
			uint64_t time)
{
	bool big_endian = coder->layout->big_endian, has_time = false;
	uint64_t base = time;

	for (uint32_t at = EVENT_HEAD_SIZE + sizeof(time);
	     at + sizeof(time) <= MIN(size, SEARCHED_BYTES); at += sizeof(time)) {
		uint64_t value = bytes_load(event + at, sizeof(time), big_endian);

		if (value != TIME_MARK && value - time + TIME_REACH >= 2 * TIME_REACH)
			continue;

		base += code(coder, &coder->times[(lane + at) % LANES], value - base);
		bytes_store(event + at, coder->restores ? base : TIME_MARK, sizeof(time),
			    big_endian);
		has_time = true;
	}
	if (has_time)
		code_address(coder, event + EVENT_HEAD_SIZE);
}

/* The time to an event depends on its type, its task and the event before. */
static uint32_t find_lane(struct coder *coder, const struct page_cursor *cursor)
{
	uint64_t head = bytes_load(cursor->event, EVENT_HEAD_SIZE, false) + (coder->last_id << 16);

	coder->last_id = (uint16_t)head;
	return (uint32_t)(head * UINT64_C(0x9e3779b97f4a7c15) >> (64 - LANE_BITS));
}

/* The cursor's own time is of no use, since it lacks the deltas that are yet to be restored. */
static void code_page(struct coder *coder, uint8_t *page)
{
	struct page_cursor cursor;
	uint64_t time;

	page_open(&cursor, coder->layout, page);
	for (time = cursor.timestamp; page_next_event(&cursor);) {
		uint32_t lane;

		if (cursor.event_size < EVENT_HEAD_SIZE)
			continue;

		lane = find_lane(coder, &cursor);
		time += code_delta(coder, page + cursor.record, lane);
		code_fields(coder, page + (cursor.event - page), cursor.event_size, lane, time);
	}
}

/* No plane gets as much as twice a page, since each number stands for at least eight bytes. */
void page_noise_take(const struct page_layout *layout, uint8_t *pages, size_t size,
		     struct buffer planes[NOISE_PLANES])
{
	struct coder coder = { layout, planes, .restores = false };

	for (size_t at = 0; at < size; at += layout->size) {
		for (enum noise_plane plane = 0; plane < NOISE_PLANES; plane++) {
			coder.written[plane] =
				(uint8_t *)buffer_room(&planes[plane], 2 * (size_t)layout->size);
			if (!coder.written[plane])
				return;
		}

		code_page(&coder, pages + at);
		for (enum noise_plane plane = 0; plane < NOISE_PLANES; plane++)
			buffer_end_at(&planes[plane], (char *)coder.written[plane]);
	}
}

bool page_noise_restore(const struct page_layout *layout, uint8_t *pages, size_t size,
			struct buffer planes[NOISE_PLANES])
{
	struct coder coder = { layout, planes, .restores = true };

	for (size_t at = 0; at < size; at += layout->size)
		code_page(&coder, pages + at);
	for (enum noise_plane plane = 0; plane < NOISE_PLANES; plane++)
		if (coder.read[plane] != planes[plane].size)
			return false;
	return true;
}
