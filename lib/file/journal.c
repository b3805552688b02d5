/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "file/journal.h"

#include <errno.h>
#include <unistd.h>

#include "base/io.h"
#include "format/bytes.h"
#include "format/header.h"

#define JOURNAL_VERSION 1
#define WORD_SIZE sizeof(uint64_t)
#define PIECE_SIZE (3 * WORD_SIZE)
#define FINGERPRINT_SIZE 512

/* The last block begins with the magic and these little-endian words. */
enum footer_word {
	FOOTER_VERSION,
	FOOTER_TRACE_ID,
	FOOTER_ORIGIN,
	FOOTER_PATCH_OFFSET,
	FOOTER_PATCH_SIZE,
	FOOTER_DATA_START,
	FOOTER_FINAL_SIZE,
	FOOTER_PIECE_COUNT,
	FOOTER_CHECKSUM, /* of all that comes before it */
	FOOTER_MOVED,
};

struct extent {
	uint64_t start;
	uint64_t end;
};

static size_t word_offset(enum footer_word word)
{
	return sizeof(HEADER_JOURNAL_MAGIC) + word * WORD_SIZE;
}

static uint64_t load_word(const char *at)
{
	return bytes_load(at, WORD_SIZE, false);
}

static void add_word(struct buffer *out, uint64_t value)
{
	char bytes[WORD_SIZE];

	bytes_store(bytes, value, WORD_SIZE, false);
	buffer_add(out, bytes, WORD_SIZE);
}

static void pad_to_block(struct buffer *out)
{
	buffer_fill(out, 0, (size_t)round_up(out->size, JOURNAL_BLOCK_SIZE) - out->size);
}

static void encode(const struct journal *journal, struct buffer *out)
{
	for (size_t i = 0; i < journal->piece_count; i++) {
		add_word(out, journal->pieces[i].offset);
		add_word(out, journal->pieces[i].size);
		add_word(out, journal->pieces[i].fingerprint);
	}
	buffer_add(out, journal->patch.data, journal->patch.size);
	pad_to_block(out);

	buffer_add(out, HEADER_JOURNAL_MAGIC, sizeof(HEADER_JOURNAL_MAGIC));
	add_word(out, JOURNAL_VERSION);
	add_word(out, journal->trace_id);
	add_word(out, journal->origin);
	add_word(out, journal->patch_offset);
	add_word(out, journal->patch.size);
	add_word(out, journal->data_start);
	add_word(out, journal->final_size);
	add_word(out, journal->piece_count);
	add_word(out, checksum(buffer_text(out), out->size));
	add_word(out, journal->moved);
	pad_to_block(out);
}

int journal_write(int fd, const struct journal *journal)
{
	CLEANUP(buffer_clear) struct buffer bytes = { 0 };

	encode(journal, &bytes);
	if (bytes.failed)
		return io_fail(ENOMEM);
	if (io_write_at(fd, bytes.data, bytes.size, journal->origin) < 0 ||
	    ftruncate(fd, (off_t)(journal->origin + bytes.size)) < 0)
		return -1;

	return fdatasync(fd);
}

/* Finds the last run of data blocks before @limit. It is empty if there is none. */
static int last_extent(int fd, uint64_t limit, struct extent *extent)
{
	*extent = (struct extent){ 0 };

	while (extent->end < limit) {
		off_t data = lseek(fd, (off_t)extent->end, SEEK_DATA);
		off_t hole = data < 0 ? -1 : lseek(fd, data, SEEK_HOLE);

		if (hole < 0 && errno == EINVAL)
			*extent = (struct extent){ .end = limit };
		if (hole < 0)
			return errno == ENXIO || errno == EINVAL ? 0 : -1;
		if ((uint64_t)data >= limit || hole <= data)
			break;

		extent->start = round_down((uint64_t)data, JOURNAL_BLOCK_SIZE);
		extent->end = MIN(round_up((uint64_t)hole, JOURNAL_BLOCK_SIZE), limit);
	}

	return 0;
}

/*
 * Reads the last @size bytes of data before *@position, and moves it to their start. A power cut
 * while a gap is closed can leave a hole after the journal, or in it. Returns 0 if data runs out.
 */
static int read_backwards(int fd, uint64_t *position, char *out, size_t size)
{
	while (size) {
		struct extent extent;
		size_t step;

		if (last_extent(fd, *position, &extent) < 0)
			return -1;
		if (extent.start == extent.end)
			return 0;

		step = (size_t)MIN(size, extent.end - extent.start);
		size -= step;
		*position = extent.end - step;
		if (io_read_at(fd, out + size, step, *position) < 0)
			return -1;
	}

	return 1;
}

/* A sparse copy of the file has holes too, but where the journal has zeros. */
static int read_in_one_piece(int fd, uint64_t *position, char *out, size_t size)
{
	if (size > *position)
		return 0;

	*position -= size;
	return io_read_at(fd, out, size, *position) < 0 ? -1 : 1;
}

static bool is_consistent(const struct journal *journal)
{
	uint64_t end = journal->data_start, total = 0;

	if (journal->origin > INT64_MAX || journal->position > journal->origin ||
	    journal->data_start > MIN(HEADER_MAX_SIZE, journal->origin) ||
	    journal->patch_offset > journal->data_start ||
	    journal->patch.size > journal->data_start - journal->patch_offset)
		return false;

	for (size_t i = 0; i < journal->piece_count; i++) {
		const struct piece *piece = &journal->pieces[i];

		if (piece->offset < end || piece->offset > journal->origin ||
		    piece->size > journal->origin - piece->offset)
			return false;
		end = piece->offset + piece->size;
		total += piece->size;
	}

	return journal->moved <= total && journal->final_size >= journal->data_start + total &&
	       journal->final_size <= journal->position;
}

static int decode(struct journal *journal, const char *body, const char *footer)
{
	journal->trace_id = load_word(footer + word_offset(FOOTER_TRACE_ID));
	journal->origin = load_word(footer + word_offset(FOOTER_ORIGIN));
	journal->patch_offset = load_word(footer + word_offset(FOOTER_PATCH_OFFSET));
	journal->data_start = load_word(footer + word_offset(FOOTER_DATA_START));
	journal->final_size = load_word(footer + word_offset(FOOTER_FINAL_SIZE));
	journal->moved = load_word(footer + word_offset(FOOTER_MOVED));
	journal->piece_count = (size_t)load_word(footer + word_offset(FOOTER_PIECE_COUNT));

	journal->pieces = calloc(journal->piece_count + 1, sizeof(*journal->pieces));
	buffer_add(&journal->patch, body + journal->piece_count * PIECE_SIZE,
		   (size_t)load_word(footer + word_offset(FOOTER_PATCH_SIZE)));
	if (!journal->pieces || journal->patch.failed)
		return io_fail(ENOMEM);

	for (size_t i = 0; i < journal->piece_count; i++, body += PIECE_SIZE)
		journal->pieces[i] = (struct piece){ load_word(body), load_word(body + WORD_SIZE),
						     load_word(body + 2 * WORD_SIZE) };
	return is_consistent(journal);
}

static int read_body(int fd, struct journal *journal, const char *footer,
		     int (*read_before)(int fd, uint64_t *position, char *out, size_t size))
{
	uint64_t pieces = load_word(footer + word_offset(FOOTER_PIECE_COUNT));
	uint64_t patch = load_word(footer + word_offset(FOOTER_PATCH_SIZE));
	size_t size, summed = word_offset(FOOTER_CHECKSUM);
	char *bytes;
	int found;

	if (pieces > HEADER_MAX_STREAMS || patch > MIN(HEADER_MAX_SIZE, journal->footer))
		return 0;

	size = (size_t)round_up(pieces * PIECE_SIZE + patch, JOURNAL_BLOCK_SIZE);
	bytes = malloc(size + summed);
	if (!bytes)
		return -1;

	memcpy(bytes + size, footer, summed);
	journal->position = journal->footer;
	found = read_before(fd, &journal->position, bytes, size);
	if (found > 0 && checksum(bytes, size + summed) != load_word(footer + summed))
		found = 0;
	if (found > 0)
		found = decode(journal, bytes, footer);

	free(bytes);
	return found;
}

int journal_read(int fd, struct journal *journal)
{
	char footer[JOURNAL_BLOCK_SIZE];
	int found;

	*journal = (struct journal){ 0 };
	if (io_size(fd, &journal->footer) < 0)
		return -1;

	journal->footer = round_down(journal->footer, JOURNAL_BLOCK_SIZE);
	found = read_backwards(fd, &journal->footer, footer, sizeof(footer));
	if (found <= 0)
		return found;
	if (memcmp(footer, HEADER_JOURNAL_MAGIC, sizeof(HEADER_JOURNAL_MAGIC)) != 0)
		return 0;

	if (load_word(footer + word_offset(FOOTER_VERSION)) != JOURNAL_VERSION)
		return io_fail(ENOTSUP);

	found = read_body(fd, journal, footer, read_backwards);
	return found || journal->pieces ? found : read_body(fd, journal, footer, read_in_one_piece);
}

int replay_stored_journal(int fd)
{
	CLEANUP(journal_clear) struct journal journal = { 0 };
	int found = journal_read(fd, &journal);

	if (found == 0)
		errno = EIO;
	return found > 0 ? replay_journal(fd, &journal) : -1;
}

int journal_set_moved(int fd, struct journal *journal, uint64_t moved)
{
	char bytes[WORD_SIZE];

	bytes_store(bytes, moved, WORD_SIZE, false);
	if (fdatasync(fd) < 0 ||
	    io_write_at(fd, bytes, WORD_SIZE, journal->footer + word_offset(FOOTER_MOVED)) < 0 ||
	    fdatasync(fd) < 0)
		return -1;

	journal->moved = moved;
	return 0;
}

void journal_clear(struct journal *journal)
{
	buffer_clear(&journal->patch);
	free(journal->pieces);
	*journal = (struct journal){ 0 };
}

int journal_fingerprint(int fd, uint64_t offset, uint64_t *fingerprint)
{
	char bytes[FINGERPRINT_SIZE];

	if (io_read_at(fd, bytes, sizeof(bytes), offset) < 0)
		return -1;

	*fingerprint = checksum(bytes, sizeof(bytes));
	return 0;
}
