/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>
#include <string.h>
#include <sys/stat.h>

#include "unit.h"
#include "../support/sample-stream.h"
#include "base/crc32.h"
#include "base/io.h"
#include "base/text.h"
#include "format/bytes.h"
#include "format/survey.h"
#include "format/words.h"

#define ROUNDS 12
#define EVENTS ((uint64_t)SAMPLE_EVENTS_IN_A_PAGE)
#define NO_OPTIONS ((const char *const[]){ NULL })

static char directory[64];
static struct sample_stream stream;
static struct status status;
static struct survey survey;

static int set_up(UNUSED void **state)
{
	text_format(directory, sizeof(directory), "/dev/shm/flyrec-stream-XXXXXX");
	sample_stream_init(&stream, &usual_shape, false);
	return mkdtemp(directory) ? chdir(directory) : -1;
}

static int tear_down(UNUSED void **state)
{
	sample_stream_clear(&stream);
	survey_clear(&survey);
	survey = (struct survey){ 0 };
	sample_remove_directory(directory);
	return 0;
}

static void receive_part(size_t size, const char *const *options)
{
	struct progress *progress;

	unlink("t.dat");
	progress = sample_receive(buffer_text(&stream.bytes), size, directory, options);
	status = progress_get(progress);
	progress_free(progress);
}

static void receive(void)
{
	receive_part(stream.bytes.size, NO_OPTIONS);
}

/* Returns the events of a file that must be without a fault. */
static uint64_t examine(const char *path)
{
	CLEANUP(io_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct error error = { 0 };

	survey_clear(&survey);
	survey = (struct survey){ 0 };
	if (survey_file(&survey, fd, NULL, &error) < 0 || survey.fault_count)
		fail_msg("%s: %s%s", path, error.message, survey.faults[0].cause);
	return survey.events;
}

/* These two are about the file that was last examined. */
static struct cpustat counts_of(uint32_t index)
{
	struct cpustat stat;

	cpustat_decode(survey.trace.header.streams[index].stats, &stat);
	return stat;
}

static bool has_name(uint32_t pid)
{
	for (struct pid_line line = { 0 };
	     pid_line_next(buffer_text(&survey.trace.header.names), &line);)
		if (line.pid == pid && line.value.length)
			return true;
	return false;
}

static void assert_fails_at(const char *cause, uint64_t offset)
{
	assert_contains(status.error.message, cause);
	assert_contains(text_printf("%s:", status.error.message).text,
			text_printf("at offset %" PRIu64 ":", offset).text);
}

/* Each round is a page and a checkpoint. @ends gets the offset after each page. */
static void add_rounds(size_t ends[ROUNDS])
{
	for (uint16_t round = 0; round < ROUNDS; round++) {
		sample_stream_put(&stream, MESSAGE_PAGES,
				  (uint16_t)(round % stream.file.stream_count), NULL);
		ends[round] = stream.bytes.size;
		sample_stream_put(&stream, MESSAGE_CHECKPOINT, 0, NULL);
	}
}

/* As many pages, in pairs: only a page that comes alone is joined onto the one before. */
static void add_burst(void)
{
	for (uint16_t round = 0; round < ROUNDS / 2; round++) {
		CLEANUP(buffer_clear) struct buffer pair = { 0 };
		uint16_t index = (uint16_t)(round % stream.file.stream_count);

		sample_stream_contents(&stream, MESSAGE_PAGES, index, &pair);
		sample_stream_contents(&stream, MESSAGE_PAGES, index, &pair);
		sample_stream_put(&stream, MESSAGE_PAGES, index, &pair);
		sample_stream_put(&stream, MESSAGE_CHECKPOINT, 0, NULL);
	}
}

static void make_whole(size_t ends[ROUNDS])
{
	sample_stream_begin(&stream);
	add_rounds(ends);
	sample_stream_end(&stream);
}

static uint64_t events_before(const size_t ends[ROUNDS], size_t offset)
{
	uint64_t events = 0;

	for (size_t round = 0; round < ROUNDS; round++)
		events += ends[round] <= offset ? EVENTS : 0;
	return events;
}

static size_t random_below(size_t limit)
{
	return (size_t)random() % limit;
}

TEST(the_checksum_is_that_of_gzip)
{
	assert_int_equal(crc32_of("123456789", 9), 0xcbf43926);
	assert_int_equal(crc32_of("The quick brown fox jumps over the lazy dog", 43), 0x414fa339);
	assert_int_equal(crc32_of("", 0), 0);
}

/* Python's struct and zlib give the same bytes. */
TEST(a_frame_has_the_documented_bytes)
{
	static const char expected[] = "\x89"
				       "flyrec\n\x01\0\0\0"
				       "\x04\x00\x01\x00\x00\x00\x00\x00\x0a\x00\x00\x00"
				       "\x0a\x00\x00\x00\xa7\x81\x04\xd6\x72\xd0\x0a\xee"
				       "42 sample\n";

	sample_stream_put(&stream, MESSAGE_GREETING, 0, NULL);
	sample_stream_put(&stream, MESSAGE_NAMES, NAMES_ARE_ALL, NULL);
	assert_int_equal(stream.bytes.size, sizeof(expected) - 1);
	assert_memory_equal(stream.bytes.data, expected, sizeof(expected) - 1);
}

TEST(every_byte_order_and_page_size_arrives_as_it_was)
{
	static const struct sample_shape shapes[] = {
		{ true, 4, 4, 4096, 3, 0 },
		{ true, 8, 8, 65536, 1, 2 },
		{ false, 4, 8, 1 << 20, 2, 1 },
	};
	size_t ends[ROUNDS];

	for (size_t i = 0; i < 2 * ARRAY_SIZE(shapes); i++) {
		sample_stream_clear(&stream);
		sample_stream_init(&stream, &shapes[i / 2], i % 2);
		make_whole(ends);
		receive();

		assert_string_equal(status.error.message, "");
		assert_int_equal(examine("t.dat"), ROUNDS * EVENTS);
		assert_int_equal(status.saved.events, ROUNDS * EVENTS);
		assert_int_equal(survey.trace.header.big_endian, shapes[i / 2].big_endian);
		assert_int_equal(survey.trace.header.page_size, shapes[i / 2].page_size);
		assert_int_equal(survey.trace.header.buffers.count, shapes[i / 2].further_buffers);
		assert_true(counts_of(0).lost_exact);
		assert_true(has_name(SAMPLE_PID));
	}
}

TEST(a_cut_anywhere_keeps_every_page_before_it)
{
	size_t ends[ROUNDS], begun;

	sample_stream_begin(&stream);
	begun = stream.bytes.size;
	add_rounds(ends);
	sample_stream_put(&stream, MESSAGE_END, 0, NULL);

	for (int round = 0; round < 100; round++) {
		size_t cut = random_below(round < 10 ? begun : stream.bytes.size);

		receive_part(cut, NO_OPTIONS);
		assert_fails_at("the stream is cut", cut);
		assert_int_equal(status.files, cut >= begun);
		if (cut < begun)
			continue;

		assert_int_equal(examine("t.dat"), events_before(ends, cut));
		assert_false(counts_of(0).lost_exact);
		assert_string_equal(survey.trace.header.remark, status.error.message);
	}
}

TEST(a_flipped_bit_anywhere_is_found_in_its_frame)
{
	size_t ends[ROUNDS];

	make_whole(ends);
	for (int round = 0; round < 100; round++) {
		size_t at = ends[0] + random_below(stream.bytes.size - ends[0]);
		int bit = 1 << random_below(8);
		uint64_t told = 0;

		stream.bytes.data[at] = (char)(stream.bytes.data[at] ^ bit);
		receive();
		stream.bytes.data[at] = (char)(stream.bytes.data[at] ^ bit);

		assert_contains(status.error.message, "fails its checksum");
		assert_true(text_find_number(status.error.message,
					     "the stream is damaged at offset ", &told));
		assert_in_range(at - told, 0, FRAME_HEAD_SIZE + stream.layout.size - 1);
		assert_int_equal(examine("t.dat"), events_before(ends, at));
	}
}

TEST(a_missing_frame_is_found)
{
	size_t kept;

	sample_stream_begin(&stream);
	sample_stream_put(&stream, MESSAGE_PAGES, 0, NULL);
	kept = stream.bytes.size;
	sample_stream_put(&stream, MESSAGE_PAGES, 0, NULL);
	buffer_truncate(&stream.bytes, kept);
	sample_stream_end(&stream);
	receive();
	assert_fails_at("a frame is missing", kept);
	assert_int_equal(examine("t.dat"), EVENTS);
}

TEST(what_is_no_stream_is_named)
{
	size_t ends[ROUNDS], size;

	receive();
	assert_fails_at("it is empty", 0);

	sample_file(&usual_shape, &stream.bytes);
	receive();
	assert_fails_at("this is a trace file", 0);

	buffer_clear(&stream.bytes);
	make_whole(ends);
	size = stream.bytes.size;
	buffer_add_text(&stream.bytes, "logout\n");
	receive();
	assert_fails_at("it has \"logout\\x0a\" there", size);
	assert_int_equal(examine("t.dat"), ROUNDS * EVENTS);

	stream.bytes.data[STREAM_MAGIC_SIZE] = 2;
	receive();
	assert_contains(status.error.message, "at offset 0 is of version 2");
	assert_int_equal(status.files, 0);
}

/* The head alone is there, so a reader that trusted it would report a cut. */
TEST(an_impossible_frame_is_refused_by_its_head)
{
	static const struct {
		uint8_t type, flags;
		uint32_t stored_size, size;
		const char *cause;
	} heads[] = {
		{ MESSAGE_PAGES, 0, UINT32_MAX, UINT32_MAX, "size is impossible" },
		{ MESSAGE_PAGES, 2, 100, FRAME_MAX_SIZE + 1, "size is impossible" },
		{ MESSAGE_PAGES, 2, 200, 100, "size is impossible" },
		{ MESSAGE_PAGES, 0, 100, 200, "size is impossible" },
		{ MESSAGE_TYPES, 0, 1, 1, "unknown type or flag" },
		{ MESSAGE_NAMES, 4, 1, 1, "unknown type or flag" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(heads); i++) {
		uint8_t head[FRAME_HEAD_SIZE] = { heads[i].type, heads[i].flags };

		bytes_store(head + 8, heads[i].stored_size, 4, false);
		bytes_store(head + 12, heads[i].size, 4, false);
		bytes_store(head + 20, crc32_of(head, 20), 4, false);
		buffer_clear(&stream.bytes);
		sample_stream_put(&stream, MESSAGE_GREETING, 0, NULL);
		buffer_add(&stream.bytes, head, sizeof(head));
		receive();
		assert_fails_at(heads[i].cause, STREAM_GREETING_SIZE);
	}
}

TEST(a_message_out_of_place_or_measure_is_refused)
{
	static const struct {
		enum message_type type;
		uint16_t argument;
		size_t size; /* of zeros, or 0 for sound contents */
		const char *cause;
	} messages[] = {
		{ MESSAGE_PAGES, 2, 0, "are of no CPU" },
		{ MESSAGE_PAGES, 0, 4095, "pages are not whole" },
		{ MESSAGE_BEGIN, 0, 0, "a file does not end" },
		{ MESSAGE_GOODBYE, 0, 0, "a file does not end" },
		{ MESSAGE_CHECKPOINT, 0, 100, "no version 6 trace" },
		{ MESSAGE_TEXT, 0, 10, "a latency trace has pages" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(messages); i++) {
		CLEANUP(buffer_clear) struct buffer zeros = { 0 };
		size_t offset;

		buffer_clear(&stream.bytes);
		sample_stream_begin(&stream);
		sample_stream_put(&stream, MESSAGE_PAGES, 0, NULL);
		offset = stream.bytes.size;
		buffer_fill(&zeros, 0, messages[i].size);
		sample_stream_put(&stream, messages[i].type, messages[i].argument,
				  zeros.size ? &zeros : NULL);
		receive();
		assert_fails_at(messages[i].cause, offset);
		assert_int_equal(examine("t.dat"), EVENTS);
	}
}

TEST(pages_of_more_than_a_frame_are_refused)
{
	CLEANUP(buffer_clear) struct buffer zeros = { 0 };

	sample_stream_begin(&stream);
	buffer_fill(&zeros, 0, FRAME_MAX_SIZE + 4096);
	sample_stream_put(&stream, MESSAGE_PAGES, 0, &zeros);
	receive();
	assert_contains(status.error.message, "a message is too large");
}

TEST(large_metadata_and_unknown_optional_messages_pass)
{
	size_t ends[ROUNDS], size;

	for (uint64_t address = 1; stream.metadata.symbols.size < 3 * FRAME_MAX_SIZE; address++)
		buffer_add_text(&stream.metadata.symbols,
				text_printf("ffffffff9%07" PRIx64 " t f\n", address).text);
	size = stream.metadata.symbols.size;
	sample_stream_begin(&stream);
	sample_stream_put(&stream, MESSAGE_FIRST_OPTIONAL, 7, &stream.metadata.symbols);
	add_rounds(ends);
	sample_stream_end(&stream);
	receive();
	assert_string_equal(status.error.message, "");
	assert_int_equal(examine("t.dat"), ROUNDS * EVENTS);
	assert_int_equal(survey.trace.header.symbols.size, size);
}

TEST(the_counts_are_the_receivers_own)
{
	CLEANUP(buffer_clear) struct buffer page = { 0 };

	sample_stream_begin(&stream);
	sample_stream_contents(&stream, MESSAGE_PAGES, 0, &page);
	bytes_store(page.data + 8, 5000, 8, false);
	sample_stream_contents(&stream, MESSAGE_PAGES, 0, &page);
	sample_stream_put(&stream, MESSAGE_PAGES, 0, &page);
	stream.counts[1].lost = 70;
	sample_stream_end(&stream);
	receive();

	assert_contains(status.warnings[0], "is left out: the page says that it holds more");
	assert_int_equal(examine("t.dat"), EVENTS);
	assert_int_equal(counts_of(0).lost, EVENTS);
	assert_int_equal(counts_of(1).lost, 70);
}

TEST(the_senders_text_names_no_file_and_steers_no_terminal)
{
	CLEANUP(buffer_clear) struct buffer goodbye = { 0 };
	glob_t found;

	text_format(stream.file.uname, sizeof(stream.file.uname), "Linux ../escaped 6.1 any");
	text_format(stream.file.trigger.text, HEADER_NOTE_SIZE, "\033[2J\xff");
	buffer_add_text(&goodbye, "\033]0;title\a");
	sample_stream_begin(&stream);
	sample_stream_put(&stream, MESSAGE_END, 0, NULL);
	sample_stream_put(&stream, MESSAGE_GOODBYE, 0, &goodbye);
	receive_part(stream.bytes.size, (const char *const[]){ "rotate-size", "1M", NULL });

	assert_contains(status.error.message, "the sender says: ");
	assert_null(strpbrk(status.error.message, "\033\a"));
	assert_int_equal(glob("t-00000001-*.dat", 0, NULL, &found), 0);
	assert_null(strstr(found.gl_pathv[0], "escaped"));
	examine(found.gl_pathv[0]);
	assert_string_equal(survey.trace.header.trigger.text, "?[2J?");
	globfree(&found);
}

/* Returns the events of all numbered files, each of which must have @size bytes at most. */
static uint64_t examine_series(size_t count, off_t size, uint64_t *lost)
{
	uint64_t events = 0;
	struct stat file;
	glob_t found;

	assert_int_equal(glob("t-*", 0, NULL, &found), 0);
	assert_int_equal(found.gl_pathc, count);
	for (size_t i = 0; i < count; i++) {
		events += examine(found.gl_pathv[i]);
		*lost += counts_of(0).lost;
		assert_true(has_name(SAMPLE_PID));
		assert_int_equal(stat(found.gl_pathv[i], &file), 0);
		assert_in_range(file.st_size, 0, size);
	}
	globfree(&found);
	return events;
}

TEST(rare_events_share_their_pages)
{
	size_t ends[ROUNDS];
	struct stat joined, apart;

	make_whole(ends);
	receive();
	assert_int_equal(examine("t.dat"), EVENTS * ROUNDS);
	assert_int_equal(stat("t.dat", &joined), 0);

	sample_stream_clear(&stream);
	sample_stream_init(&stream, &usual_shape, false);
	sample_stream_begin(&stream);
	add_burst();
	sample_stream_end(&stream);
	receive();
	assert_int_equal(examine("t.dat"), EVENTS * ROUNDS);
	assert_int_equal(stat("t.dat", &apart), 0);

	assert_int_equal(apart.st_size - joined.st_size,
			 (ROUNDS - stream.file.stream_count) * stream.layout.size);
}

TEST(rotation_and_retention_keep_their_limits_and_every_count)
{
	uint64_t lost = 0;

	sample_stream_begin(&stream);
	for (int i = 0; i < 5; i++) {
		stream.counts[0].lost += 3;
		add_burst();
	}
	sample_stream_end(&stream);

	receive_part(stream.bytes.size, (const char *const[]){ "rotate-size", "64K", NULL });
	assert_in_range(status.files, 4, 6);
	assert_int_equal(examine_series(status.files, 64 * KIB, &lost), EVENTS * ROUNDS * 5);
	assert_int_equal(lost, 15);

	receive_part(stream.bytes.size,
		     (const char *const[]){ "rotate-size", "64K", "keep-files", "2", NULL });
	examine_series(2, 64 * KIB, &lost);
}

TEST(max_size_ends_the_reception_without_an_error)
{
	struct stat file;

	sample_stream_begin(&stream);
	for (int i = 0; i < 10; i++)
		add_burst();
	sample_stream_end(&stream);
	receive_part(stream.bytes.size, (const char *const[]){ "max-size", "256K", NULL });

	assert_int_equal(status.reason, END_MAX_SIZE);
	assert_string_equal(status.error.message, "");
	assert_int_equal(examine("t.dat"), status.saved.events);
	assert_int_equal(stat("t.dat", &file), 0);
	assert_in_range(file.st_size, 200 * KIB, 256 * KIB);
}

TEST(a_second_stream_gets_a_numbered_file_and_a_discarded_one_none)
{
	uint64_t lost = 0;
	size_t ends[ROUNDS];

	make_whole(ends);
	sample_stream_begin(&stream);
	sample_stream_put(&stream, MESSAGE_END, description_encode_reason(END_DISCARDED), NULL);
	sample_stream_put(&stream, MESSAGE_GOODBYE, 0, NULL);
	make_whole(ends);
	receive();

	assert_string_equal(status.error.message, "");
	assert_int_equal(examine("t.dat"), ROUNDS * EVENTS);
	assert_int_equal(examine_series(1, MIB, &lost), ROUNDS * EVENTS);
}

/* Of the files that match @pattern, all but the last must say so, and only once. */
static void assert_continued(const char *pattern)
{
	glob_t found;

	assert_int_equal(glob(pattern, 0, NULL, &found), 0);
	assert_in_range(found.gl_pathc, 2, 100);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		CLEANUP(io_close) int fd = open(found.gl_pathv[i], O_RDONLY | O_CLOEXEC);
		CLEANUP(header_clear) struct header header = { 0 };
		struct header_map map;

		assert_int_equal(header_read(fd, &header, &map, IGNORE_ERROR), 0);
		assert_string_equal(buffer_text(&header.coverage.text),
				    i + 1 < found.gl_pathc ? "continued\n" : "");
	}
	globfree(&found);
}

TEST(a_rotated_file_says_that_it_is_continued)
{
	sample_stream_begin(&stream);
	for (int i = 0; i < 3; i++)
		add_burst();
	sample_stream_put(&stream, MESSAGE_END, description_encode_reason(END_ROTATE), NULL);

	for (int i = 0; i < 2; i++) {
		sample_stream_put(&stream, MESSAGE_BEGIN, 0, NULL);
		buffer_add_text(&stream.file.coverage.text, "continued\n");
		sample_stream_put(&stream, MESSAGE_END,
				  description_encode_reason(i ? END_TRIGGER : END_ROTATE_TIME),
				  NULL);
		buffer_clear(&stream.file.coverage.text);
	}

	sample_stream_put(&stream, MESSAGE_BEGIN, 0, NULL);
	sample_stream_put(&stream, MESSAGE_END, description_encode_reason(END_TRIGGER), NULL);
	sample_stream_put(&stream, MESSAGE_GOODBYE, 0, NULL);
	receive_part(stream.bytes.size, (const char *const[]){ "rotate-size", "64K", NULL });

	assert_string_equal(status.error.message, "");
	assert_in_range(status.files, 5, 8);
	assert_continued("t-*");
}

#define IN_DIRECTORY(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_DIRECTORY(the_checksum_is_that_of_gzip),
		IN_DIRECTORY(a_frame_has_the_documented_bytes),
		IN_DIRECTORY(every_byte_order_and_page_size_arrives_as_it_was),
		IN_DIRECTORY(a_cut_anywhere_keeps_every_page_before_it),
		IN_DIRECTORY(a_flipped_bit_anywhere_is_found_in_its_frame),
		IN_DIRECTORY(a_missing_frame_is_found),
		IN_DIRECTORY(what_is_no_stream_is_named),
		IN_DIRECTORY(an_impossible_frame_is_refused_by_its_head),
		IN_DIRECTORY(a_message_out_of_place_or_measure_is_refused),
		IN_DIRECTORY(pages_of_more_than_a_frame_are_refused),
		IN_DIRECTORY(large_metadata_and_unknown_optional_messages_pass),
		IN_DIRECTORY(the_counts_are_the_receivers_own),
		IN_DIRECTORY(the_senders_text_names_no_file_and_steers_no_terminal),
		IN_DIRECTORY(rare_events_share_their_pages),
		IN_DIRECTORY(rotation_and_retention_keep_their_limits_and_every_count),
		IN_DIRECTORY(a_rotated_file_says_that_it_is_continued),
		IN_DIRECTORY(max_size_ends_the_reception_without_an_error),
		IN_DIRECTORY(a_second_stream_gets_a_numbered_file_and_a_discarded_one_none),
	};

	srandom((unsigned int)strtoul(environment_or("FLYREC_TEST_SEED", "1"), NULL, 10));
	return cmocka_run_group_tests(tests, NULL, NULL);
}
