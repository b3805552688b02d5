/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * An input that begins with '{' is a session file. Any other is a list of harms that are done
 * to a good partial file before it is recovered.
 */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "../support/sample.h"
#include "base/io.h"
#include "base/text.h"
#include "file/journal.h"
#include "file/part-private.h"
#include "format/bytes.h"
#include "fuzz.h"
#include "state/session-file.h"

#define HARM_SIZE 8

static uint64_t header_end(const struct part *part)
{
	return round_up(part->map.end, NAMES_BLOCK_SIZE);
}

static void try_record(const uint8_t *data, size_t size)
{
	struct session_record record = { 0 }, again = { 0 };
	struct buffer text = { 0 }, encoded = { 0 };
	struct error error;

	buffer_add(&text, data, size);
	if (session_record_decode(text.data, &record, &error) == 0 &&
	    session_record_encode(&record, &encoded) == 0)
		require(session_record_decode(encoded.data, &again, &error) == 0 &&
			strcmp(again.base_path, record.base_path) == 0);

	session_record_clear(&again);
	session_record_clear(&record);
	buffer_clear(&encoded);
	buffer_clear(&text);
}

/* No fuzzer would guess the checksum, so a journal is made whole and then has a number changed. */
static void add_journal(const struct part *part, size_t field, uint64_t change)
{
	struct piece pieces[2] = { { part->streams[0].offset, part->streams[0].size, 0 },
				   { part->streams[1].offset, part->streams[1].size, 0 } };
	struct journal journal = { .trace_id = part->header.trace_id,
				   .origin = part_tail(part),
				   .patch_offset = part->map.end,
				   .data_start = header_end(part),
				   .final_size = header_end(part) + part_data_size(part),
				   .piece_count = 2,
				   .pieces = pieces };
	uint64_t *fields[] = { &journal.trace_id,   &journal.patch_offset, &journal.data_start,
			       &journal.final_size, &journal.moved,	   &pieces[0].offset,
			       &pieces[0].size,	    &pieces[1].offset,	   &pieces[1].size };

	journal_fingerprint(part->fd, pieces[1].offset, &pieces[1].fingerprint);
	*fields[field % ARRAY_SIZE(fields)] += change;
	journal_write(part->fd, &journal);
}

static void harm(const struct part *part, const uint8_t *how)
{
	const uint64_t places[] = { 0,
				    part->map.names,
				    part->map.trailer,
				    header_end(part),
				    part->streams[0].offset,
				    part->streams[1].offset + 8192,
				    part_tail(part) };
	uint64_t at = places[how[1] % ARRAY_SIZE(places)] + bytes_load(how + 2, 2, false) % 8192;
	uint64_t number = (uint64_t)(int32_t)bytes_load(how + 4, 4, false);

	if (how[0] % 8 == 0)
		require(ftruncate(part->fd, (off_t)at) == 0);
	else if (how[0] % 8 == 1)
		add_journal(part, how[1], number << (how[2] % 40));
	else
		io_write_at(part->fd, how + 4, how[0] % 4 + 1U, at);
}

static void try_file(const uint8_t *data, size_t size)
{
	char path[64], partial[80];
	struct error error;
	struct progress *progress = progress_new(STATE_RECOVERING, NULL, NULL, &error);
	struct part *part;

	text_format(path, sizeof(path), "/dev/shm/flyrec-fuzz-%d", getpid());
	text_format(partial, sizeof(partial), "%s" SUFFIX_PART, path);
	part = sample_part(path, MIB, 3, progress);
	for (size_t at = 0; at + HARM_SIZE <= MIN(size, 16 * HARM_SIZE); at += HARM_SIZE)
		harm(part, data + at);
	part_free(part);

	part_repair(partial, progress);
	require((progress_get(progress).state == STATE_COMPLETE) == (unlink(path) == 0));
	progress_free(progress);
	unlink(partial);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size && data[0] == '{')
		try_record(data, size);
	else
		try_file(data, size);
	return 0;
}
