/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Does with a file what every reading command does. make-reader-seeds writes the first inputs. */
#include <unistd.h>

#include "../support/sample.h"
#include "analyze/trigger-question.h"
#include "base/io.h"
#include "format/page-reader.h"
#include "format/survey.h"
#include "format/trace-writer.h"
#include "fuzz.h"
#include "query/range.h"
#include "render/folded.h"
#include "render/json-lines.h"
#include "render/off-cpu.h"
#include "render/outline.h"
#include "render/page.h"
#include "render/perfetto.h"
#include "render/picture.h"
#include "render/report.h"
#include "render/stall-json.h"
#include "render/summary-json.h"
#include "rewrite/convert.h"
#include "rewrite/cut.h"

#define ROOM_TO_GROW 256

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned int seed);
const char *__lsan_default_suppressions(void); /* NOLINT(bugprone-reserved-identifier) */

/* libtraceevent does not free all that it parses. Its frames are lost below vasprintf(). */
const char *__lsan_default_suppressions(void) /* NOLINT(bugprone-reserved-identifier) */
{
	return "leak:libtraceevent\nleak:vasprintf\n";
}

struct reading {
	struct query query;
	struct sources sources;
	struct trace_set *set;
	struct selection *selection;
	struct symbolizer *symbolizer;
};

static void reading_close(struct reading *reading)
{
	symbolizer_free(reading->symbolizer);
	selection_free(reading->selection);
	trace_set_close(reading->set);
	sources_clear(&reading->sources);
	query_clear(&reading->query);
}

static int add_source(struct sources *sources, int fd)
{
	return sources_add(sources, text_printf("/proc/self/fd/%d", fd).text, "input", 0,
			   IGNORE_ERROR);
}

/* @selection has flags and their values, with commas between them. */
static bool reading_open(struct reading *reading, int fd, const char *selection, unsigned int flags)
{
	CLEANUP(strlist_clear) struct strlist words = { 0 };
	struct range range;
	struct error error;

	*reading = (struct reading){ .symbolizer = symbolizer_new(&reading->sources) };
	require(reading->symbolizer && strlist_add_split(&words, selection, ",") == 0 &&
		query_parse(&reading->query, &words, &error) == 0);
	if (add_source(&reading->sources, fd) < 0 ||
	    range_find(&reading->sources, &reading->query, &range, &error) < 0 ||
	    !(reading->set = trace_set_open(&reading->sources, &range, flags, &error)) ||
	    (*selection && trace_set_need_events(reading->set, &error) < 0))
		return false;

	reading->selection =
		selection_new(&reading->query, reading->set, &reading->sources.warnings, &error);
	return reading->selection &&
	       (!*selection ||
		selection_check_not_empty(reading->selection, &reading->sources, &error) == 0);
}

static void verify(int fd)
{
	struct survey survey;

	survey_file(&survey, fd, NULL, IGNORE_ERROR);
	survey_clear(&survey);
}

static void info(int fd, const char *selection)
{
	CLEANUP(reading_close) struct reading reading;
	CLEANUP(summary_clear) struct summary summary = { 0 };
	json_t *described;

	if (!reading_open(&reading, fd, selection, TRACE_SET_LEAD_IN | TRACE_SET_SKIP_DAMAGE) ||
	    summary_make(&summary, reading.set, reading.selection, NULL, IGNORE_ERROR) < 0)
		return;

	described = summary_describe(&summary);
	require(described && (summary.events <= reading.sources.files[0]->trace.size ||
			      trace_set_header(reading.set)->storage.compression));
	json_decref(described);
}

static void draw(const struct schedule *schedule, const struct stall *stall, json_t *described)
{
	json_auto_t *answer = json_pack("{s:[O]}", "stalls", described);
	CLEANUP(buffer_clear) struct buffer page = { 0 };

	require(json_object_set_new(
			described, "picture",
			picture_describe(schedule, stall, outline_count_parts(described),
					 trace_set_header(schedule_set(schedule))->trigger.time,
					 200)) == 0);
	page_write(answer, &(struct page_command){ "", "" }, &page);
	require(!page.failed);
}

static void explain(const struct schedule *schedule, const struct stall_question *question,
		    struct symbolizer *symbolizer)
{
	struct stalls stalls = { 0 };

	require(stalls_find(&stalls, schedule, question) == 0 &&
		(stalls.count ||
		 trigger_question_answer(&stalls, schedule,
					 &trace_set_header(schedule_set(schedule))->trigger) == 0));
	for (const struct stall *stall = stalls.all; stall < stalls.all + stalls.count; stall++) {
		json_auto_t *described = stall_describe(schedule, stall, symbolizer);
		uint64_t sum = 0;

		for (size_t i = 0; i < stall->part_count; i++)
			sum += stall->parts[i].blame.duration;
		require(described && sum == interval_length(stall->time));
		if (stall == stalls.all)
			draw(schedule, stall, described);
	}
	stalls_clear(&stalls);
}

static void why(int fd, const char *selection, bool is_exact)
{
	CLEANUP(reading_close) struct reading reading;
	CLEANUP(counts_clear) struct counts pids = { 0 };
	struct render_job job = { .sources = &reading.sources };
	struct schedule *schedule;

	if (!reading_open(&reading, fd, selection, TRACE_SET_LEAD_IN | TRACE_SET_SKIP_DAMAGE) ||
	    trace_set_need_events(reading.set, IGNORE_ERROR) < 0 ||
	    !(schedule = schedule_read(reading.set, NULL, IGNORE_ERROR)))
		return;

	for (uint32_t pid = 1; pid < 10; pid++)
		require(counts_add(&pids, pid));
	explain(schedule,
		&(struct stall_question){ schedule_time(schedule), true, is_exact ? &pids : NULL,
					  .is_exact = is_exact },
		reading.symbolizer);
	require(job.out = fopen("/dev/null", "we"));
	job.symbolizer = reading.symbolizer;
	off_cpu_write(&job, schedule, reading.selection, IGNORE_ERROR);
	fclose(job.out);
	schedule_free(schedule);
}

static int report(const struct render_job *job, struct error *error)
{
	return report_write(job, &(struct report_style){ .is_terminal = true }, error);
}

static int report_raw(const struct render_job *job, struct error *error)
{
	bool is_dated = trace_set_header(cursor_set(job->cursor))->wall_clock.count;

	return report_write(job, &(struct report_style){ is_dated, true, .raw = true }, error);
}

static void render(int fd, const char *selection,
		   int (*write)(const struct render_job *, struct error *))
{
	CLEANUP(reading_close) struct reading reading;
	bool is_report = write == report || write == report_raw;
	struct render_job job = { .sources = &reading.sources };
	struct read_options options;

	if (!reading_open(&reading, fd, selection, write == folded_write ? TRACE_SET_LEAD_IN : 0) ||
	    (!is_report && trace_set_need_events(reading.set, IGNORE_ERROR) < 0))
		return;

	options = selection_options(reading.selection);
	options.with_lead_in = write == folded_write;
	job.symbolizer = reading.symbolizer;
	job.selection = reading.selection;
	job.cursor = cursor_new(reading.set, options, NULL, IGNORE_ERROR);
	require(job.out = fopen("/dev/null", "we"));
	if (job.cursor)
		write(&job, IGNORE_ERROR);
	cursor_free(job.cursor);
	fclose(job.out);
}

/* What flyrec has written, it must be able to read. */
static void read_result(int fd)
{
	CLEANUP(survey_clear) struct survey survey;

	require(survey_file(&survey, fd, NULL, IGNORE_ERROR) == 0);
	info(fd, "");
}

static void cut(int fd, const char *selection, struct storage storage)
{
	CLEANUP(reading_close) struct reading reading;
	CLEANUP(io_close) int result = sample_descriptor("", 0);
	uint64_t events;

	if (reading_open(&reading, fd, selection, TRACE_SET_LEAD_IN) &&
	    cut_write(&(struct cut_job){ reading.set, reading.selection, storage, result, NULL },
		      &events, IGNORE_ERROR) == 0)
		read_result(result);
}

static void convert(int fd, struct storage storage)
{
	CLEANUP(sources_clear) struct sources sources = { 0 };
	CLEANUP(io_close) int result = sample_descriptor("", 0);

	if (add_source(&sources, fd) == 0 &&
	    convert_trace(&sources, &storage, result, NULL, IGNORE_ERROR) == 0)
		read_result(result);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const selections[] = {
		"last,5us", "around,trigger,span,10us", "pid,1,pid,task2,cpus,0",
		"event,sched,filter,prev_pid > 1 || next_comm ~ \"t*\",event,block"
	};
	CLEANUP(io_close) int fd = sample_descriptor(data, size);
	uint64_t choice = checksum((const char *)data, size) >> 32;
	const char *selection = selections[choice % ARRAY_SIZE(selections)];
	struct storage storage = { 0 };

	if (choice & 4)
		storage_parse_version(&storage, "7", IGNORE_ERROR);
	if ((choice & 12) == 12)
		storage_parse_compression(&storage, "zstd", IGNORE_ERROR);

	verify(fd);
	info(fd, choice & 16 ? selection : "");
	why(fd, choice & 16 ? "last,50ms" : "", choice & 128);
	render(fd, "", report);
	render(fd, choice & 32 ? selection : "", report_raw);
	render(fd, choice & 256 ? selection : "", perfetto_write);
	render(fd, "", json_lines_write);
	render(fd, choice & 64 ? selection : "", folded_write);
	cut(fd, "", storage);
	cut(fd, selection, storage);
	convert(fd, storage);
	return 0;
}

/* Half the time, only the print fmt of a format is changed, and so the rest stays sound. */
static void mutate_text(struct buffer *text, bool only_print)
{
	const char *print = only_print ? strstr(buffer_text(text), "print fmt: ") : NULL;
	size_t start = print ? (size_t)(print - text->data) + strlen("print fmt: ") : 0;
	size_t size = text->size - start;

	buffer_fill(text, 0, ROOM_TO_GROW);
	size = LLVMFuzzerMutate((uint8_t *)text->data + start, size, size + ROOM_TO_GROW);
	buffer_truncate(text, start + size);
}

static void mutate_header(struct header *header, unsigned int seed)
{
	struct buffer *texts[] = { &header->symbols,	   &header->printk,
				   &header->names,	   &header->coverage.text,
				   &header->coverage.text, &header->task_history.text,
				   &header->tgids,	   &header->modules };
	size_t choice = seed / 4;

	header->coverage.room = header->task_history.room = 0;
	if (seed % 4 && header->format_count)
		mutate_text(&header->formats[choice % header->format_count].text, seed % 2);
	else
		mutate_text(texts[choice % ARRAY_SIZE(texts)], false);
}

/* Most of a page is empty, so it is the used part that is changed. */
static void mutate_page(uint8_t *page, size_t size)
{
	while (size > 32 && !page[size - 1])
		size--;
	LLVMFuzzerMutate(page, size, size);
}

static int copy_pages(const struct trace *trace, struct trace_writer *writer, size_t mutated)
{
	CLEANUP(unpacker_clear) struct unpacker unpacker = { 0 };
	size_t count = 0;

	for (uint32_t stream = 0; stream < trace->header.stream_count; stream++) {
		CLEANUP(page_reader_close) struct page_reader reader;
		const uint8_t *page;

		page_reader_open(&reader, trace, stream, &unpacker);
		while (page_reader_next(&reader, &page, IGNORE_ERROR) > 0) {
			if (count++ == mutated)
				mutate_page(without_const(page), trace->layout.size);
			if (trace_writer_add_page(writer, stream, page, IGNORE_ERROR) < 0)
				return -1;
		}
	}
	return trace_writer_finish(writer, NULL, IGNORE_ERROR);
}

/* Changes one text or one page, and writes the file anew. Returns its size, or 0. */
static size_t mutate_part(uint8_t *data, size_t size, size_t most, unsigned int seed)
{
	CLEANUP(io_close) int fd = sample_descriptor(data, size);
	CLEANUP(io_close) int result = sample_descriptor("", 0);
	CLEANUP(header_clear) struct header header = { 0 };
	CLEANUP(trace_clear) struct trace trace;
	bool in_page = seed % 3 == 0;
	struct trace_writer *writer;
	struct header_map map;
	uint64_t written = 0;

	if (trace_open(&trace, fd, true, IGNORE_ERROR) < 0 ||
	    header_read(fd, &header, &map, IGNORE_ERROR) < 0 || header.latency)
		return 0;
	if (!in_page)
		mutate_header(&header, seed / 3);

	writer = trace_writer_new(result, &header, IGNORE_ERROR);
	if (writer &&
	    copy_pages(&trace, writer, in_page ? seed / 3 % header.stream_count : SIZE_MAX) == 0)
		io_size(result, &written);
	trace_writer_free(writer);
	return written <= most && io_read_at(result, data, (size_t)written, 0) == 0 ?
		       (size_t)written :
		       0;
}

/* A change of the bytes alone seldom gets past the lengths, the offsets and the compression. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned int seed)
{
	size_t changed = seed % 5 ? mutate_part(data, size, most, seed / 5) : 0;

	return changed ? changed : LLVMFuzzerMutate(data, size, most);
}
