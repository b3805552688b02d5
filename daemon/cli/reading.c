/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/reading.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/jsonx.h"
#include "base/thread.h"
#include "cli/print.h"
#include "cli/session-sources.h"
#include "options/settings.h"
#include "query/range.h"

/* A file that is being completed cannot be read for a moment. */
#define PATIENCE_MS 5000
#define RETRY_US 100000

/* Every file of a series stays open, so that retention cannot take one away meanwhile. */
static void allow_many_files(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

/* A directory that is named after its session is no reason to miss the session. */
static bool names_session(const char *word)
{
	struct stat status;

	return strcmp(word, "-") != 0 && settings_check_name("session", word, IGNORE_ERROR) == 0 &&
	       !text_ends_with(word, ".dat") &&
	       (stat(word, &status) < 0 || S_ISDIR(status.st_mode));
}

static int list_words(const struct invocation *invocation, struct strlist *words)
{
	for (size_t i = 1; i < invocation->inputs.count; i += 2)
		if (strlist_add(words, invocation->inputs.items[i]) < 0)
			return -1;
	for (int i = 0; i < invocation->word_count; i++)
		if (strlist_add(words, invocation->words[i]) < 0)
			return -1;
	return words->count ? 0 : strlist_add(words, "trace.dat");
}

static bool can_be_read_again(const struct strlist *words)
{
	struct stat status;

	for (size_t i = 0; i < words->count; i++)
		if (strcmp(words->items[i], "-") == 0 ||
		    (stat(words->items[i], &status) == 0 &&
		     (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode))))
			return false;
	return true;
}

static void close_set(struct reading *reading)
{
	selection_free(reading->selection);
	trace_set_close(reading->set);
	reading->selection = NULL;
	reading->set = NULL;
}

static int reading_move(struct reading *reading, struct range range, struct error *error)
{
	if (reading->set && range.boot == reading->range.boot &&
	    range.from == reading->range.from && range.to == reading->range.to)
		return 0;

	close_set(reading);
	reading->range = range;
	reading->set = trace_set_open(&reading->sources, &range, reading->flags, error);
	return reading->set ? 0 : -1;
}

static int select_events(struct reading *reading, struct error *error)
{
	const struct query *query = &reading->query;
	bool selects = query_limits_time(query) || query_limits_events(query);
	struct range range;

	if (reading->choose_range)
		return reading->choose_range(reading, &range, error) < 0 ?
			       -1 :
			       reading_move(reading, range, error);

	if (range_find(&reading->sources, query, &range, error) < 0 ||
	    reading_move(reading, range, error) < 0 ||
	    (selects && trace_set_need_events(reading->set, error) < 0) ||
	    !(reading->selection =
		      selection_new(query, reading->set, &reading->sources.warnings, error)))
		return -1;
	if (!selects || reading->wants_waits)
		return 0;
	return selection_check_not_empty(reading->selection, &reading->sources, error);
}

/* Sets *@live to a session that streams, if there is one. */
static int try_open(struct reading *reading, const char *socket, const struct strlist *words,
		    const char **live, struct error *error)
{
	close_set(reading);
	sources_clear(&reading->sources);
	for (size_t i = 0; i < words->count; i++) {
		const char *word = words->items[i];
		int added = names_session(word) ?
				    session_sources_add(socket, word, &reading->sources, error) :
				    sources_add(&reading->sources, word, word, 0, error);

		if (added < 0)
			return -1;
		if (added)
			*live = word;
	}
	return select_events(reading, error);
}

static bool reaches_the_present(const struct trace_set *set)
{
	return trace_set_times(set)->to > trace_set_times(set)->last;
}

static int open_symbolizer(struct reading *reading, const struct strlist *directories,
			   struct error *error)
{
	reading->symbol_directories = directories;
	reading->symbolizer = symbolizer_new(&reading->sources);
	if (!reading->symbolizer)
		return error_no_memory(error);

	for (size_t i = 1; i < directories->count; i += 2)
		if (symbolizer_add_directory(reading->symbolizer, directories->items[i], error) < 0)
			return -1;
	return 0;
}

int reading_open(struct reading *reading, const struct invocation *invocation, unsigned int flags,
		 struct error *error)
{
	CLEANUP(strlist_clear) struct strlist words = { 0 };
	uint64_t deadline = monotonic_ms() + PATIENCE_MS;
	bool caught_up = false;
	struct error cause;
	int result;

	if (query_parse(&reading->query, &invocation->selection, error) < 0 ||
	    open_symbolizer(reading, &invocation->symbols, error) < 0)
		return -1;
	if (list_words(invocation, &words) < 0)
		return error_no_memory(error);

	allow_many_files();
	reading->flags = flags;
	for (;;) {
		const char *live = NULL;

		result = try_open(reading, invocation->socket, &words, &live, &cause);
		if (!can_be_read_again(&words))
			break;

		if (live && !caught_up && (result < 0 || reaches_the_present(reading->set))) {
			session_sources_catch_up(invocation->socket, live);
			caught_up = true;
		} else if (result < 0 && cause.code == EAGAIN && monotonic_ms() < deadline) {
			usleep(RETRY_US);
		} else {
			break;
		}
	}
	if (result < 0) {
		*error = cause;
		return -1;
	}

	progress_line_begin(&reading->progress);
	reading->meter = (struct meter){ progress_line_show, &reading->progress };
	return 0;
}

void reading_close(struct reading *reading)
{
	progress_line_end(&reading->progress);
	for (size_t i = 0; i < reading->sources.warnings.count; i++)
		print_line(stderr, "flyrec: warning: %s", reading->sources.warnings.items[i]);

	symbolizer_free(reading->symbolizer);
	reading->symbolizer = NULL;
	close_set(reading);
	sources_clear(&reading->sources);
	query_clear(&reading->query);
}

int reading_open_twin(struct reading *twin, const struct reading *reading, unsigned int flags,
		      struct error *error)
{
	twin->query = reading->query;
	twin->sources = reading->sources;
	twin->sources.warnings = (struct strlist){ 0 };
	twin->flags = flags;
	return open_symbolizer(twin, reading->symbol_directories, error);
}

void reading_close_twin(struct reading *twin)
{
	symbolizer_free(twin->symbolizer);
	close_set(twin);
	strlist_clear(&twin->sources.warnings);
}

struct schedule *reading_schedule(struct reading *reading, struct range range, struct error *error)
{
	size_t count;

	if (reading_move(reading, range, error) < 0 ||
	    trace_set_need_events(reading->set, error) < 0)
		return NULL;
	if (header_counts_nanoseconds(trace_set_header(reading->set)))
		return schedule_read(reading->set, &reading->meter, error);

	error_set(error, "the clock of %s counts ticks, so nothing in it can be timed",
		  trace_set_files(reading->set, &count)[0]->name);
	return NULL;
}

static void print_as_json(const struct reading *reading, const char *path, uint64_t size)
{
	const struct strlist *warnings = &reading->sources.warnings;
	json_t *list = json_array();
	json_auto_t *result = NULL;

	for (size_t i = 0; i < warnings->count; i++)
		list = jsonx_append(list, jsonx_text(warnings->items[i]));
	result = json_pack("{s:o, s:I, s:o}", "file", jsonx_text(path), "bytes", (json_int_t)size,
			   "warnings", list);
	if (reading->set)
		json_object_set_new(result, "events", json_integer((json_int_t)reading->events));
	print_json(result);
}

static void print_as_text(const struct reading *reading, const char *path, uint64_t size)
{
	const struct source_file *const *files;
	size_t count;

	if (!reading->events) {
		print_line(stdout, "%s: %s", path, units_size(size).text);
		return;
	}

	files = trace_set_files(reading->set, &count);
	print_line(stdout, "%s: %" PRIu64 " event%s, %s", path, reading->events,
		   plural(reading->events), units_size(size).text);
	print_line(stdout, "  from %s",
		   source_file_time(files[0], trace_set_times(reading->set)->first).text);
	print_line(stdout, "  to   %s",
		   source_file_time(files[count - 1], trace_set_times(reading->set)->last).text);
}

int reading_finish(struct reading *reading, const struct invocation *invocation,
		   struct result_file *file, struct error *error)
{
	bool is_named = *file->path && !*file->piped.directory;

	progress_line_end(&reading->progress);
	if (result_file_finish(file, error) < 0)
		return STATUS_FAILED;

	if (is_named && invocation->json)
		print_as_json(reading, invocation->result, file->size);
	else if (is_named && !invocation->quiet)
		print_as_text(reading, invocation->result, file->size);
	return STATUS_DONE;
}
