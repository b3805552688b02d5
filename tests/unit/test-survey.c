/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a file says beside its events: where it ends, and from when each CPU is covered. */
#include <unistd.h>

#include "../support/sample.h"
#include "analyze/summary.h"
#include "base/io.h"
#include "base/thread.h"
#include "format/bytes.h"
#include "format/survey.h"
#include "unit.h"

static int survey_buffer(const struct buffer *file, struct survey *survey, struct error *error)
{
	int fd = sample_descriptor(file->data, file->size);
	int result = survey_file(survey, fd, NULL, error);

	close(fd);
	return result;
}

/* Of CPU 1, in the file that complete_from() has last made. */
static bool is_wrapped;

/* CPU 1 begins at 2 GiB nanoseconds, and CPU 0 at 1 GiB. */
static uint64_t complete_from(const char *stats_option, bool first_page_follows_loss)
{
	struct buffer file = { 0 }, options = { 0 };
	CLEANUP(sample_set_close) struct sample_set sample;
	CLEANUP(summary_clear) struct summary summary = { 0 };
	const struct query everything = { 0 };
	struct selection *selection;
	struct error error;
	char *page;

	sample_option(stats_option, false, &options);
	sample_file_with(&usual_shape, &options, &file);
	page = file.data + file.size - 2 * 4096;
	bytes_store(page, 2 * GIB, 8, false);
	page[11] = first_page_follows_loss ? '\x80' : '\0';

	assert_int_equal(sample_set_open(&sample, file.data, file.size, 0, &error), 0);
	selection = selection_new(&everything, sample.set, &sample.sources.warnings, &error);
	assert_int_equal(summary_make(&summary, sample.set, selection, NULL, &error), 0);
	selection_free(selection);
	is_wrapped = summary.streams[1].wrapped;
	buffer_clear(&options);
	buffer_clear(&file);
	return summary.complete_from;
}

TEST(a_file_is_complete_from_the_first_event_of_its_wrapped_cpu)
{
	assert_int_equal(complete_from("2=CPU: 1\noverrun: 0\n", false), GIB);
	assert_int_equal(complete_from("2=CPU: 1\noverrun: 0\n", true), 2 * GIB);
	assert_int_equal(complete_from("2=CPU: 1\noverrun: 9\n", false), 2 * GIB);
	assert_int_equal(complete_from("2=CPU: 0\noverrun: 9\n", false), GIB);
	assert_int_equal(complete_from("2=CPU: 1\nevents lost: 0\nwrapped: yes\n", false), 2 * GIB);
	assert_int_equal(complete_from("2=CPU: 1\noverrun: 9\nevents lost: 0\n", false), 2 * GIB);
	assert_true(is_wrapped);
}

TEST(losses_within_a_stream_or_in_an_earlier_file_are_no_wrap)
{
	assert_int_equal(complete_from("2=CPU: 1\noverrun: 9\nevents lost: 9\n", false), GIB);
	assert_false(is_wrapped);

	/* The file before this one may have CPU 1's events up to its first here. */
	assert_int_equal(complete_from("2=CPU: 1\noverrun: 9\nevents lost: 0\n"
				       "events before file: 20\n",
				       false),
			 2 * GIB);
	assert_false(is_wrapped);
}

TEST(the_longest_stats_are_read_back_whole)
{
	struct cpustat read, written = { .bytes = UINT64_MAX,
					 .events = UINT64_MAX,
					 .lost = UINT64_MAX,
					 .earlier = UINT64_MAX,
					 .wrapped = true };
	char text[CPUSTAT_SIZE];

	memset(written.kernel, '\n', sizeof(written.kernel) - 1);
	cpustat_encode(&written, HEADER_MAX_CPUS - 1, true, text);
	cpustat_decode(text, &read);
	assert_int_equal(strlen(text), CPUSTAT_SIZE - 1);
	assert_int_equal(read.earlier, UINT64_MAX);
	assert_true(read.wrapped);
}

TEST(a_latency_trace_ends_where_another_file_begins)
{
	/* The second puts the magic number across the end of the first chunk that is read. */
	static const size_t text_sizes[] = { 100, 16 * KIB - 3, 40 * KIB };

	for (size_t i = 0; i < ARRAY_SIZE(text_sizes); i++) {
		struct buffer file = { 0 };
		struct page_layout layout;
		struct header header;
		struct survey survey;
		struct error error;
		size_t end;

		sample_header(&usual_shape, &header, &layout);
		header.latency = true;
		header_encode_metadata(&header, &file);
		header_encode_names(&header, file.size, &file);
		header_encode_trailer(&header, file.size, &file);
		buffer_fill(&file, '#', text_sizes[i]);
		end = file.size;
		assert_int_equal(survey_buffer(&file, &survey, &error), 0);
		assert_int_equal(survey.fault_count, 0);
		survey_clear(&survey);

		sample_file(&usual_shape, &file);
		assert_int_equal(survey_buffer(&file, &survey, &error), 0);
		assert_int_equal(survey.fault_count, 1);
		assert_int_equal(survey.faults[0].offset, end);

		survey_clear(&survey);
		header_clear(&header);
		buffer_clear(&file);
	}
}

/* Under the sanitizers, a wild allocation, shift or division ends the test. */
TEST(hostile_time_options_are_refused_or_harmless)
{
	static const struct {
		const char *option;
		int result;
	} cases[] = {
		{ "12:0,1w,-1w", -1 },
		{ "12:0,1w,1w,-1w,0", -1 },
		{ "12:0,1w,1w,2w,1,2,3,4,5", -1 },
		{ "12:0,1w,1w,2w,1,2,3,4,5,6,7", -1 },
		{ "12:0,1w", 0 },
		{ "12:0,1w,2w,0w,0w", 0 },
		{ "12:0,1w,1w,2w,5,5,1,2,1,1", 0 },
		{ "12:0,1w,1w,2w,0,-1,0,0x8000000000000000,-1,-1,-1,64", 0 },
		{ "14:-1w,-1w,-1", 0 },
		{ "14:1w", 0 },
		{ "1=0x7fffffffffffffff", 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct buffer file = { 0 }, options = { 0 };
		struct survey survey;
		struct error error;
		uint64_t events;

		sample_option(cases[i].option, false, &options);
		sample_option(cases[i].option, false, &options);
		events = sample_file_with(&usual_shape, &options, &file);
		assert_int_equal(survey_buffer(&file, &survey, &error), cases[i].result);
		if (cases[i].result < 0)
			assert_contains(error.message, "TIME_SHIFT option is cut short");
		else
			assert_int_equal(survey.events, events);

		survey_clear(&survey);
		buffer_clear(&options);
		buffer_clear(&file);
	}
}

struct rewrite {
	int fd;
	const struct buffer *file;
};

static void *end_rewrite(void *argument)
{
	const struct rewrite *rewrite = argument;

	sleep_ms(100);
	if (io_write_at(rewrite->fd, rewrite->file->data, rewrite->file->size, 0) < 0 ||
	    ftruncate(rewrite->fd, (off_t)rewrite->file->size) < 0)
		abort();
	return NULL;
}

static void a_header_is_not_read_while_it_is_rewritten(void **state UNUSED)
{
	static const char journal[HEADER_JOURNAL_FOOTER_SIZE] = HEADER_JOURNAL_MAGIC;
	CLEANUP(buffer_clear) struct buffer file = { 0 };
	CLEANUP(header_clear) struct header header = { 0 };
	CLEANUP(trace_clear) struct trace trace;
	struct rewrite rewrite = { .file = &file };
	struct error error;
	pthread_t thread;

	sample_file(&usual_shape, &file);
	rewrite.fd = sample_descriptor(file.data, file.size);
	assert_int_equal(trace_open(&trace, rewrite.fd, true, &error), 0);
	trace.sign.offset = trace.map.names; /* as a partial file has */

	assert_int_equal(io_write_at(rewrite.fd, journal, sizeof(journal), file.size), 0);
	assert_int_equal(io_write_at(rewrite.fd, "torn", 4, 0), 0);
	assert_int_equal(thread_start(&thread, "rewrite", end_rewrite, &rewrite, &error), 0);
	assert_int_equal(trace_read_header(&trace, &header, &error), 0);
	assert_int_equal(header.cpu_count, usual_shape.cpu_count);
	pthread_join(thread, NULL);
	close(rewrite.fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_file_is_complete_from_the_first_event_of_its_wrapped_cpu),
		cmocka_unit_test(losses_within_a_stream_or_in_an_earlier_file_are_no_wrap),
		cmocka_unit_test(the_longest_stats_are_read_back_whole),
		cmocka_unit_test(a_latency_trace_ends_where_another_file_begins),
		cmocka_unit_test(a_header_is_not_read_while_it_is_rewritten),
		cmocka_unit_test(hostile_time_options_are_refused_or_harmless),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
