/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <strings.h>

#include "cli/incidents.h"
#include "cli/inquiry.h"
#include "cli/print.h"
#include "cli/why-text.h"
#include "query/range.h"
#include "render/page.h"
#include "render/stall-json.h"

/* A log's time is taken just after the stall that it reports. */
#define REPORTING_DELAY (5 * MILLISECOND)

struct why {
	struct reading reading;
	struct question question;
	bool wants_incidents;
};

static int ask_at_time(struct question *question, struct sources *sources, const struct moment *at,
		       struct error *error)
{
	const struct query query = { .from = *at, .span = moment_precision(at) };

	if (range_find(sources, &query, &question->range, error) < 0)
		return -1;
	question->range.from = subtract_or_zero(question->range.from, REPORTING_DELAY);
	question->is_reported = true;
	return 0;
}

static int ask_in_range(struct question *question, struct sources *sources, struct query query,
			struct error *error)
{
	question->is_exact = query.victims.count && (query.from.kind || query.to.kind) &&
			     (query.span || (query.from.kind && query.to.kind));

	/* A timestamp that was rounded for a report stands for a range, but not here. */
	if (question->is_exact)
		query.from.digits = query.to.digits = 9;
	if (range_find(sources, &query, &question->range, error) < 0)
		return -1;
	return question->is_exact && question->range.from == question->range.to ?
		       error_usage(error, "the range has no length") :
		       0;
}

static int ask(struct why *why, struct error *error)
{
	const struct query *query = &why->reading.query;
	struct sources *sources = &why->reading.sources;
	const struct source_file *triggered = question_find_trigger(sources, NULL);
	bool wants_trigger = query->at.kind == MOMENT_TRIGGER ||
			     (why->wants_incidents && !query_limits_time(query));

	why->question = (struct question){ 0 };
	if (why->wants_incidents && query->at.kind)
		return error_usage(
			error, "--incidents goes with --from, --to or --last, and not with --at");
	if (wants_trigger && !triggered)
		return error_set(error, "no source holds the time of a trigger");

	if (wants_trigger ||
	    (triggered && !query->at.kind && !query_limits_time(query) && !query->victims.count)) {
		why->question = question_of_trigger(triggered);
		return 0;
	}
	return query->at.kind ? ask_at_time(&why->question, sources, &query->at, error) :
				ask_in_range(&why->question, sources, *query, error);
}

static int choose_range(struct reading *reading, struct range *range, struct error *error)
{
	struct why *why = (struct why *)reading;

	if (ask(why, error) < 0)
		return -1;
	*range = question_first_range(&why->question, &reading->sources);
	return 0;
}

static json_t *describe(const struct question *question, const struct answer *answer)
{
	return json_pack("{s:o, s:o, s:o}", "stalls", answer_list_stalls(answer), "trigger",
			 jsonx_text_or_null(question->trigger ? question->trigger->text : NULL),
			 "advice", advice_describe(answer->needs));
}

static json_t *find_stalls(struct why *why, struct error *error)
{
	CLEANUP(answer_clear) struct answer answer = { 0 };
	json_t *result;

	if (inquiry_run(&why->reading, &why->question, &answer, error) < 0)
		return NULL;
	if (!(result = describe(&why->question, &answer)))
		error_no_memory(error);
	return result;
}

static json_t *find_answer(struct why *why, bool wants_page, struct error *error)
{
	if (trace_set_need_events(why->reading.set, error) < 0)
		return NULL;
	if (why->wants_incidents)
		return incidents_find(&why->reading,
				      why->question.trigger ? NULL : &why->question.range,
				      wants_page ? PAGE_MARKS_OF_AN_INCIDENT : 0, error);

	why->question.marks = wants_page ? PAGE_MARKS : 0;
	return find_stalls(why, error);
}

static int check_page_name(const char *name, struct error *error)
{
	const char *suffix = name ? strrchr(name, '.') : NULL;

	if (!name || strcmp(name, "-") == 0 || text_starts_with(name, "/dev/") ||
	    (suffix && (strcasecmp(suffix, ".html") == 0 || strcasecmp(suffix, ".htm") == 0)))
		return 0;
	return error_usage(
		error,
		"-o writes a page, so name it FILE.html; text and JSON go to standard output");
}

static int write_page(const json_t *answer, const struct invocation *invocation,
		      struct result_file *file, struct error *error)
{
	CLEANUP(buffer_clear) struct buffer sources = { 0 }, flags = { 0 }, page = { 0 };

	for (int i = 0; i < invocation->word_count; i++) {
		buffer_add_text(&sources, " ");
		buffer_add_shell_word(&sources, invocation->words[i]);
	}
	for (size_t i = 1; i < invocation->symbols.count; i += 2) {
		buffer_add_text(&flags, " --symbols ");
		buffer_add_shell_word(&flags, invocation->symbols.items[i]);
	}

	page_write(answer, &(struct page_command){ buffer_text(&sources), buffer_text(&flags) },
		   &page);
	if (page.failed || sources.failed || flags.failed)
		return error_no_memory(error);
	if (fwrite(page.data, 1, page.size, file->stream) < page.size)
		return error_errno(error, "cannot write %s", invocation->result);
	return result_file_finish(file, error);
}

/* They are only for the page. */
static void drop_pictures(json_t *answer)
{
	const json_t *stalls = json_object_get(answer, "stalls"),
		     *kinds = json_object_get(answer, "incidents");

	for (size_t i = 0; i < json_array_size(stalls); i++)
		json_object_del(json_array_get(stalls, i), "picture");
	for (size_t i = 0; i < json_array_size(kinds); i++)
		json_object_del(json_object_get(json_array_get(kinds, i), "worst"), "picture");
}

static void print_answer(json_t *answer, const struct invocation *invocation,
			 const struct result_file *page)
{
	drop_pictures(answer);
	if (invocation->json)
		print_json(answer);
	else
		(invocation->incidents ? why_print_incidents : why_print_stalls)(answer);

	if (*page->path && !invocation->json) {
		putchar('\n');
		print_line(stdout, "The page is in %s (%s).", invocation->result,
			   units_size(page->size).text);
	}
	fflush(stdout);
}

static int run(struct why *why, const struct invocation *invocation, struct error *error)
{
	CLEANUP(result_file_clear) struct result_file page = { 0 };
	const char *name = invocation->result;
	json_auto_t *answer = NULL;

	if (check_page_name(name, error) < 0 ||
	    reading_open(&why->reading, invocation, INQUIRY_FLAGS, error) < 0 ||
	    (name && result_file_open(&page, name, RESULT_TEXT, &why->reading.sources, error) < 0))
		return -1;

	answer = find_answer(why, name, error);
	progress_line_end(&why->reading.progress);
	if (!answer || (name && write_page(answer, invocation, &page, error) < 0))
		return -1;

	if (!name || (*page.path && !invocation->quiet))
		print_answer(answer, invocation, &page);
	return 0;
}

int command_why(struct invocation *invocation, struct error *error)
{
	struct why why = { .reading.choose_range = choose_range,
			   .wants_incidents = invocation->incidents };
	int result = run(&why, invocation, error);

	reading_close(&why.reading);
	return result < 0 ? status_of_error(error) : STATUS_DONE;
}
