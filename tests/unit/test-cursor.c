/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Cursors: several on one set at a time, and over a file that cannot be read. */
#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "../support/sample.h"
#include "format/survey.h"
#include "format/trace-writer.h"
#include "read/cursor.h"
#include "unit.h"

#define PAGES 3000
#define SYMBOL_ADDRESS 0x1000

/* The linker sends the library's reads here. No file system fails on request with this code. */
static uint64_t failing_from = UINT64_MAX;

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names
ssize_t __real_pread(int fd, void *out, size_t size, off_t offset);
ssize_t __wrap_pread(int fd, void *out, size_t size, off_t offset);

ssize_t __wrap_pread(int fd, void *out, size_t size, off_t offset)
{
	if ((uint64_t)offset < failing_from)
		return __real_pread(fd, out, size, offset);
	errno = EBADMSG;
	return -1;
}
// NOLINTEND(bugprone-reserved-identifier)

/* Returns a descriptor. */
static int make_file(enum compression compression)
{
	CLEANUP(header_clear) struct header header = { 0 };
	CLEANUP(buffer_clear) struct buffer page = { 0 };
	int fd = sample_descriptor("", 0);
	struct page_layout layout;
	struct trace_writer *writer;
	struct error error;

	sample_header(&usual_shape, &header, &layout);
	header.storage.compression = compression;
	buffer_truncate(&header.symbols, 0);
	buffer_add_text(&header.symbols, "1000 T first\n2000 T second\n");
	writer = trace_writer_new(fd, &header, &error);
	for (uint32_t i = 0; i < header.stream_count * PAGES; i++) {
		buffer_truncate(&page, 0);
		sample_page(&layout, TIB * (1 + i % PAGES), &page);
		assert_int_equal(
			trace_writer_add_page(writer, i / PAGES, (uint8_t *)page.data, &error), 0);
	}
	assert_int_equal(trace_writer_finish(writer, NULL, &error), 0);
	trace_writer_free(writer);
	return fd;
}

struct reading {
	const struct trace_set *set;
	struct read_options options;
	uint64_t events;
	uint64_t sum;
};

static void *read_all(void *context)
{
	struct reading *reading = context;
	struct cursor *cursor = cursor_new(reading->set, reading->options, NULL, IGNORE_ERROR);
	const struct item *item;

	while (cursor && cursor_next(cursor, &item, IGNORE_ERROR) > 0) {
		if (item->kind != ITEM_EVENT)
			continue;
		reading->events++;
		reading->sum = 31 * reading->sum + item->time + item->stream +
			       checksum((const char *)item->event.data, item->event.size) +
			       strlen(trace_set_task_name(reading->set, &item->event)) +
			       (uint64_t)trace_set_symbol(reading->set, SYMBOL_ADDRESS).length;
	}
	cursor_free(cursor);
	return NULL;
}

TEST(two_threads_read_one_set_as_one_thread_does)
{
	for (enum compression kind = COMPRESSION_NONE; kind <= COMPRESSION_ZSTD; kind++) {
		CLEANUP(sources_clear) struct sources sources = { 0 };
		int fd = make_file(kind);
		struct reading together[2], alone[2];
		pthread_t threads[2];
		struct trace_set *set;
		struct error error;

		assert_int_equal(sources_add(&sources, text_printf("/proc/self/fd/%d", fd).text,
					     "a", 0, &error),
				 0);
		set = trace_set_open(&sources, &(struct range){ .to = UINT64_MAX }, 0, &error);
		for (size_t i = 0; i < 2; i++) {
			alone[i] = (struct reading){ set, .options = read_options_of(set) };
			alone[i].options.from = i * TIB * (PAGES / 2 + 1);
			together[i] = alone[i];
			assert_int_equal(pthread_create(&threads[i], NULL, read_all, &together[i]),
					 0);
		}

		for (size_t i = 0; i < 2; i++) {
			pthread_join(threads[i], NULL);
			read_all(&alone[i]);
			assert_int_equal(together[i].events, usual_shape.cpu_count * PAGES *
								     SAMPLE_EVENTS_IN_A_PAGE /
								     (i + 1));
			assert_int_equal(together[i].sum, alone[i].sum);
		}
		trace_set_close(set);
		close(fd);
	}
}

TEST(a_read_that_fails_with_ebadmsg_is_an_error_and_no_damage)
{
	for (enum compression kind = COMPRESSION_NONE; kind <= COMPRESSION_ZSTD; kind++) {
		CLEANUP(survey_clear) struct survey survey;
		int fd = make_file(kind);
		struct error error;

		assert_int_equal(survey_open(&survey, fd, &error), 0);
		failing_from = survey.trace.header.streams[1].offset;
		survey_clear(&survey);

		assert_int_equal(survey_file(&survey, fd, NULL, &error), -1);
		failing_from = UINT64_MAX;
		assert_contains(error.message, strerror(EBADMSG));
		assert_int_equal(survey.fault_count, 0);
		close(fd);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(two_threads_read_one_set_as_one_thread_does),
		cmocka_unit_test(a_read_that_fails_with_ebadmsg_is_an_error_and_no_damage),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
