/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <event-parse.h>
#include <stdlib.h>
#include <unistd.h>

#include "../support/sample.h"
#include "base/io.h"
#include "base/text.h"
#include "format/page-noise.h"
#include "format/bytes.h"
#include "format/survey.h"
#include "format/symbols.h"
#include "read/cursor.h"
#include "unit.h"

static int survey_bytes(const struct buffer *file, size_t size, struct survey *survey,
			struct error *error)
{
	int fd = sample_descriptor(file->data, size);
	int result = survey_file(survey, fd, NULL, error);

	close(fd);
	return result;
}

static uint32_t pick(unsigned int *seed, uint32_t count)
{
	return (uint32_t)rand_r(seed) % count;
}

static void assert_has_events(const struct buffer *file, uint64_t events)
{
	CLEANUP(sample_set_close) struct sample_set sample;
	uint64_t time = GIB;
	const struct item *item;
	struct cursor *cursor;
	struct error error;

	assert_int_equal(sample_set_open(&sample, file->data, file->size, 0, &error), 0);
	assert_int_equal(trace_set_times(sample.set)->first, GIB);
	cursor = cursor_new(sample.set, read_options_of(sample.set), NULL, &error);
	assert_non_null(cursor);
	while (cursor_next(cursor, &item, &error) > 0) {
		if (item_is_hole(item))
			continue;
		assert_int_equal(item->event.pid, SAMPLE_PID);
		assert_true(item->time >= time);
		time = item->time;
	}
	assert_false(cursor_has_failed(cursor));
	assert_int_equal(cursor_event_count(cursor), events);
	cursor_free(cursor);
}

static void assert_reads_back(const struct sample_shape *shape)
{
	struct buffer file = { 0 }, again = { 0 };
	uint64_t events = sample_file(shape, &file);
	const struct header *header;
	struct survey survey;
	struct error error;

	assert_int_equal(survey_bytes(&file, file.size, &survey, &error), 0);
	header = &survey.trace.header;
	assert_int_equal(header->big_endian, shape->big_endian);
	assert_int_equal(header->long_size, shape->long_size);
	assert_int_equal(survey.trace.layout.commit_size, shape->kernel_long_size);
	assert_int_equal(header->page_size, shape->page_size);
	assert_int_equal(header->cpu_count, shape->cpu_count);
	assert_int_equal(header->buffers.count, shape->further_buffers);
	assert_int_equal(header->trace_id, 0x1122334455667788);
	assert_int_equal(survey.fault_count, 0);
	assert_int_equal(survey.events, events);
	assert_has_events(&file, events);

	header_encode_metadata(header, &again);
	header_encode_names(header, again.size, &again);
	header_encode_trailer(header, again.size, &again);
	assert_int_equal(again.size, survey.trace.map.end);
	assert_memory_equal(again.data, file.data, again.size);

	survey_clear(&survey);
	buffer_clear(&again);
	buffer_clear(&file);
}

TEST(symbols_are_packed_once_for_each_compression)
{
	static const enum compression in_turn[] = { COMPRESSION_ZSTD, COMPRESSION_ZLIB,
						    COMPRESSION_ZSTD };
	CLEANUP(packed_symbols_clear) struct packed_symbols kept = PACKED_SYMBOLS_EMPTY;
	struct page_layout layout;
	struct header header;

	sample_header(&usual_shape, &header, &layout);
	for (size_t i = 0; i < ARRAY_SIZE(in_turn); i++) {
		CLEANUP(buffer_clear) struct buffer afresh = { 0 }, first = { 0 }, second = { 0 };

		header.storage = (struct storage){ 7, in_turn[i], 1 };
		header.packed_symbols = NULL;
		header_encode_metadata(&header, &afresh);
		header.packed_symbols = &kept;
		header_encode_metadata(&header, &first);

		/* The second file shows that it has not read the text. */
		header.symbols.data[0] ^= 1;
		header_encode_metadata(&header, &second);
		assert_true(buffer_equal(&afresh, &first) && buffer_equal(&afresh, &second));
	}
	header_clear(&header);
}

TEST(headers_of_every_shape_are_read_back_as_they_were_written)
{
	const char *chosen = getenv("FLYREC_TEST_SEED");
	unsigned int seed = chosen ? (unsigned int)strtoul(chosen, NULL, 10) : 1;

	for (int round = 0; round < 200; round++) {
		struct sample_shape shape;

		shape.big_endian = pick(&seed, 2);
		shape.long_size = pick(&seed, 2) ? 8 : 4;
		shape.kernel_long_size = shape.long_size == 8 || pick(&seed, 2) ? 8 : 4;
		shape.page_size = 4096U << pick(&seed, 5);
		shape.cpu_count = 1 + pick(&seed, round % 20 ? 9 : 300);
		shape.further_buffers = pick(&seed, 3);
		assert_reads_back(&shape);
	}
}

TEST(the_start_of_a_big_endian_file_is_as_the_format_says)
{
	static const char start[] = "\x17\x08\x44tracing6\0\1\4\0\1\0\0header_page\0\0\0\0\0\0\0\0";
	struct buffer file = { 0 };

	sample_file(&(struct sample_shape){ true, 4, 4, 65536, 1, 0 }, &file);
	assert_memory_equal(file.data, start, sizeof(start) - 1);
	buffer_clear(&file);
}

TEST(a_page_gives_its_events_with_their_times)
{
	static const uint64_t times[] = { 1000, 1010, 1020, 1030, 1032 + (1 << 27) };
	struct page_cursor cursor;
	struct buffer page = { 0 };
	struct page_layout layout;
	struct header header;

	sample_header(&usual_shape, &header, &layout);
	sample_page(&layout, 1000, &page);
	page_open(&cursor, &layout, (uint8_t *)page.data);
	for (size_t i = 0; i < ARRAY_SIZE(times); i++) {
		assert_true(page_next_event(&cursor));
		assert_int_equal(cursor.timestamp, times[i]);
		assert_int_equal(bytes_load(cursor.event + 8, 4, false), i);
	}

	assert_false(page_next_event(&cursor));
	assert_null(cursor.fault);
	buffer_clear(&page);
	header_clear(&header);
}

/* Under ASan, an allocation by a length that was not checked ends the test. */
TEST(every_truncation_is_an_error_or_a_fault)
{
	struct buffer file = { 0 };

	sample_file(&(struct sample_shape){ false, 8, 8, 4096, 2, 1 }, &file);
	for (size_t size = 0; size < file.size; size += size < 1500 ? 1 : 509) {
		struct survey survey;
		struct error error;

		if (survey_bytes(&file, size, &survey, &error) == 0)
			assert_contains(survey.faults[0].cause, "pass the end of the file");
		else if (size >= strlen(HEADER_MAGIC))
			assert_contains(error.message, "cut short at offset");
		survey_clear(&survey);
	}

	buffer_clear(&file);
}

/* Changes the number at @place, and returns the first fault, or else the error at offset 0. */
static struct survey_fault fault_after(uint64_t (*place)(const struct survey *), uint64_t value,
				       size_t width, uint64_t *changed)
{
	struct survey_fault fault = { 0 };
	struct buffer file = { 0 };
	struct survey survey;
	struct error error;

	sample_file(&usual_shape, &file);
	survey_bytes(&file, file.size, &survey, &error);
	*changed = place(&survey);
	survey_clear(&survey);

	bytes_store(file.data + *changed, value, width, false);
	if (survey_bytes(&file, file.size, &survey, &error) < 0)
		text_format(fault.cause, sizeof(fault.cause), "%s", error.message);
	else
		fault = survey.faults[0];

	survey_clear(&survey);
	buffer_clear(&file);
	return fault;
}

static uint64_t second_entry(const struct survey *survey)
{
	return survey->trace.header.streams[1].entry;
}

static uint64_t second_commit(const struct survey *survey)
{
	return survey->trace.header.streams[1].offset + 8;
}

static uint64_t second_event(const struct survey *survey)
{
	return survey->trace.header.streams[0].offset + 16 + 16 + 4;
}

static uint64_t long_record_length(const struct survey *survey)
{
	return survey->trace.header.streams[0].offset + 16 + 64 + 12 + 8 + 4;
}

static uint64_t first_name(const struct survey *survey)
{
	return survey->trace.map.names + 8;
}

static uint64_t names_length(const struct survey *survey)
{
	return survey->trace.map.names;
}

TEST(a_fault_is_named_with_its_offset)
{
	static const struct {
		uint64_t (*place)(const struct survey *);
		uint64_t value;
		size_t width;
		const char *cause;
		uint64_t before_place;
	} cases[] = {
		{ second_entry, 8200, 8, "CPU 1 are not aligned", 0 },
		{ second_entry, 4096, 8, "overlap those of CPU 0", 0 },
		{ second_entry, 0, 8, "begin inside the header", 0 },
		{ second_commit, 5000, 8, "more than a page", 0 },
		{ second_event, 99, 2, "no format for event 99", 0 },
		{ long_record_length, 4000, 4, "does not fit", 4 },
		{ first_name, 'x', 1, "lose all later names", 0 },
	};
	uint64_t changed;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct survey_fault fault =
			fault_after(cases[i].place, cases[i].value, cases[i].width, &changed);

		assert_contains(fault.cause, cases[i].cause);
		assert_int_equal(fault.offset, changed - cases[i].before_place);
	}

	assert_contains(fault_after(names_length, UINT64_MAX / 2, 8, &changed).cause, "cut short");
}

TEST(the_reader_gives_every_event_in_the_order_of_time)
{
	const struct sample_shape shape = { true, 4, 8, 4096, 3, 1 };
	struct buffer file = { 0 };

	assert_has_events(&file, sample_file(&shape, &file));
	buffer_clear(&file);
}

/* A page with one event of eight bytes. */
static void make_short_page(const struct page_layout *layout, uint64_t time, uint8_t *page)
{
	memset(page, 0, layout->size);
	bytes_store(page, time, 8, layout->big_endian);
	bytes_store(page + 8, 12, layout->commit_size, layout->big_endian);
	bytes_store(page + layout->data_offset, layout->big_endian ? 2U << 27 : 2, 4,
		    layout->big_endian);
}

static uint64_t next_random(uint64_t *state)
{
	*state = *state * UINT64_C(6364136223846793005) + 1;
	return *state >> 33;
}

/* Timers' events: an address that shifts, a constant, and two times. */
static void add_timer_page(const struct page_layout *layout, uint64_t *seed, struct buffer *out)
{
	uint64_t time = (UINT64_C(1) << 40) + next_random(seed);
	uint8_t *page = memset(buffer_extend(out, layout->size), 0, layout->size);
	uint32_t at = layout->data_offset;

	bytes_store(page, time, 8, layout->big_endian);
	for (; at + 44 <= layout->size; at += 44) {
		uint64_t delta = next_random(seed) >> (4 + next_random(seed) % 27);
		const uint64_t fields[] = { 7, (next_random(seed) % 256) << 4, 12345,
					    time + delta + next_random(seed),
					    time + delta - 50000 };

		time += delta;
		bytes_store(page + at, layout->big_endian ? 10U << 27 | delta : delta << 5 | 10, 4,
			    layout->big_endian);
		for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
			bytes_store(page + at + 4 + 8 * i, fields[i], 8, layout->big_endian);
	}
	bytes_store(page + 8, at - layout->data_offset, layout->commit_size, layout->big_endian);
}

static void assert_noise_is_restored(const struct page_layout *layout, const struct buffer *pages,
				     struct buffer *quiet)
{
	struct buffer planes[NOISE_PLANES] = { 0 }, copy = { 0 };

	buffer_add(&copy, pages->data, pages->size);
	page_noise_take(layout, (uint8_t *)copy.data, copy.size, planes);
	buffer_truncate(quiet, 0);
	buffer_add(quiet, copy.data, copy.size);
	assert_true(page_noise_restore(layout, (uint8_t *)copy.data, copy.size, planes));
	assert_memory_equal(copy.data, pages->data, pages->size);

	buffer_add(&planes[NOISE_FIRST], "", 1);
	memcpy(copy.data, quiet->data, quiet->size);
	assert_false(page_noise_restore(layout, (uint8_t *)copy.data, copy.size, planes));
	for (size_t i = 0; i < NOISE_PLANES; i++)
		buffer_clear(&planes[i]);
	buffer_clear(&copy);
}

TEST(events_are_alike_without_their_noise_and_any_page_gets_it_back)
{
	for (int big_endian = 0; big_endian < 2; big_endian++) {
		const struct page_layout layout = { big_endian, 8, 16, 4096 };
		struct buffer pages = { 0 }, quiet = { 0 };
		uint64_t seed = 1;

		add_timer_page(&layout, &seed, &pages);
		sample_page(&layout, 1000, &pages);
		add_timer_page(&layout, &seed, &pages);
		assert_noise_is_restored(&layout, &pages, &quiet);
		for (size_t at = 16 + 44; at + 44 <= 4096; at += 44)
			assert_memory_equal(quiet.data + at, quiet.data + 16, 44);

		/* A field may hold what stands in for a time, and a page may be damaged. */
		memcpy(pages.data + 16 + 44, quiet.data + 16, 44);
		for (int round = 0; round < 500; round++) {
			assert_noise_is_restored(&layout, &pages, &quiet);
			pages.data[next_random(&seed) % pages.size] = (char)next_random(&seed);
		}
		buffer_clear(&pages);
		buffer_clear(&quiet);
	}
}

TEST(joined_pages_keep_their_events_times)
{
	for (int big_endian = 0; big_endian < 2; big_endian++) {
		const struct page_layout layout = { big_endian, 8, 16, 4096 };
		const uint64_t later = UINT64_C(1) << 45;
		uint8_t page[4096], next[4096];
		struct page_cursor cursor;

		make_short_page(&layout, 1000, page);
		make_short_page(&layout, 999, next);
		assert_false(page_append(&layout, page, next));
		make_short_page(&layout, later, next);
		assert_true(page_append(&layout, page, next));

		page_open(&cursor, &layout, page);
		assert_true(page_next_event(&cursor) && cursor.timestamp == 1000);
		assert_true(page_next_event(&cursor) && cursor.timestamp == later);
		assert_false(page_next_event(&cursor) || cursor.fault);
	}
}

static void assert_same_names(const struct buffer *whole, const struct buffer *used,
			      const uint64_t *addresses, size_t count)
{
	struct tep_handle *first = tep_alloc(), *second = tep_alloc();

	assert_int_equal(
		tep_parse_kallsyms(first, whole->data) | tep_parse_kallsyms(second, used->data), 0);
	for (size_t i = 0; i < count; i++)
		assert_string_equal(tep_find_function(second, addresses[i]),
				    tep_find_function(first, addresses[i]));
	tep_free(first);
	tep_free(second);
}

TEST(libtraceevent_finds_the_same_names_among_the_used_symbols)
{
	const struct page_layout layout = { HOST_IS_BIG_ENDIAN, 8, 16, 4096 };
	struct header header = { 0 };
	struct buffer used = { 0 };
	struct symbols *symbols;
	uint64_t addresses[200];
	uint8_t page[4096];
	char line[64];

	/* Each address has three names, and is met both exactly and from within. */
	for (unsigned int i = 0; i < 9000; i++) {
		text_format(line, sizeof(line), "%x t name%u\n", 0x10000 + i / 3 * 16, i);
		buffer_add_text(&header.symbols, line);
	}
	for (size_t i = 0; i < ARRAY_SIZE(addresses); i++)
		addresses[i] = 0x10000 + i / 2 * 29 * 16 + i % 2;

	make_short_page(&layout, 0, page);
	bytes_store(page + 8, 16 + sizeof(addresses), 8, layout.big_endian);
	bytes_store(page + 16, 0, 4, layout.big_endian);
	bytes_store(page + 20, 12 + sizeof(addresses), 4, layout.big_endian);
	memcpy(page + 32, addresses, sizeof(addresses));

	symbols = symbols_new(&header);
	symbols_scan_page(symbols, &layout, page);
	symbols_encode(symbols, &used);
	assert_same_names(&header.symbols, &used, addresses, ARRAY_SIZE(addresses));
	assert_true(used.size < header.symbols.size / 4);

	symbols_free(symbols);
	buffer_clear(&used);
	header_clear(&header);
}

static bool is_odd(UNUSED void *context, uint32_t pid, UNUSED uint64_t time)
{
	return pid % 2 && pid < 4;
}

TEST(pruning_keeps_only_the_names_that_are_wanted)
{
	struct names *names = names_new();
	struct buffer text = { 0 };

	for (uint32_t pid = 1; pid < 3000; pid++)
		names_set(names, pid, "old", 1);
	names_prune(names, is_odd, NULL);
	names_set(names, 2000, "new", 0);

	names_encode(names, SIZE_MAX, &text);
	assert_string_equal(text.data, "1 old\n3 old\n2000 new\n");
	assert_int_equal(names_text_size(names), text.size);
	buffer_clear(&text);
	names_free(names);
}

TEST(names_are_safe_for_every_reader_and_the_latest_wins)
{
	struct names *names = names_new();
	struct buffer text = { 0 };

	names_set(names, 1, "", 5);
	names_set(names, 2, " a\nb\xff", 5);
	names_set(names, 3, "new", 5);
	names_set(names, 3, "old", 4);
	names_set(names, 3, "guess", 0);
	names_set(names, 4, "thread", 5);
	names_encode(names, SIZE_MAX, &text);
	assert_string_equal(text.data, "1 <unnamed>\n2 _a?b?\n3 new\n4 thread\n");
	assert_int_equal(names_text_size(names), text.size);
	buffer_clear(&text);

	names_parse_tgids(names, "4 3\n3 2\n2 2\n");
	names_encode_tgids(names, &text);
	assert_string_equal(text.data, "2 2\n3 2\n4 2\n");
	buffer_clear(&text);
	names_free(names);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(headers_of_every_shape_are_read_back_as_they_were_written),
		cmocka_unit_test(the_start_of_a_big_endian_file_is_as_the_format_says),
		cmocka_unit_test(a_page_gives_its_events_with_their_times),
		cmocka_unit_test(every_truncation_is_an_error_or_a_fault),
		cmocka_unit_test(a_fault_is_named_with_its_offset),
		cmocka_unit_test(the_reader_gives_every_event_in_the_order_of_time),
		cmocka_unit_test(events_are_alike_without_their_noise_and_any_page_gets_it_back),
		cmocka_unit_test(joined_pages_keep_their_events_times),
		cmocka_unit_test(libtraceevent_finds_the_same_names_among_the_used_symbols),
		cmocka_unit_test(symbols_are_packed_once_for_each_compression),
		cmocka_unit_test(pruning_keeps_only_the_names_that_are_wanted),
		cmocka_unit_test(names_are_safe_for_every_reader_and_the_latest_wins),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
