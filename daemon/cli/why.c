/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/jsonx.h"
#include "cli/incidents.h"
#include "cli/inquiry.h"
#include "cli/print.h"
#include "cli/why-text.h"
#include "query/range.h"

/* A log's time is taken just after the stall that it reports. */
#define REPORTING_DELAY (5 * MILLISECOND)

struct why {
	struct reading reading;
	struct question question;
	bool wants_incidents;
};

static const struct source_file *find_latest_trigger(const struct sources *sources)
{
	const struct source_file *latest = NULL;

	for (size_t i = 0; i < sources->count; i++) {
		const struct source_file *file = sources->files[i];
		uint64_t time = file->has_events ? file->trace.header.trigger.time : 0;

		if (time && (!latest || (file->boot == latest->boot ?
						 time >= latest->trace.header.trigger.time :
						 sources_boot_is_later(sources, file, latest))))
			latest = file;
	}
	return latest;
}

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
	const struct source_file *triggered = find_latest_trigger(sources);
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
	json_t *stalls = json_array(), *advice = json_array();

	for (size_t i = 0; i < answer->count; i++)
		stalls = jsonx_append(stalls, json_incref(answer->findings[i].stall));
	for (enum advice kind = ADVICE_NONE + 1; kind < ADVICES; kind++)
		if (answer->needs[kind])
			advice = jsonx_append(advice, json_string(advice_texts[kind]));
	return json_pack("{s:o, s:o, s:o}", "stalls", stalls, "trigger",
			 jsonx_text_or_null(question->trigger ? question->trigger->text : NULL),
			 "advice", advice);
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

int command_why(struct invocation *invocation, struct error *error)
{
	struct why why = { .reading.choose_range = choose_range,
			   .wants_incidents = invocation->incidents };
	json_auto_t *result = NULL;

	if (reading_open(&why.reading, invocation, TRACE_SET_LEAD_IN | TRACE_SET_SKIP_DAMAGE,
			 error) == 0)
		result = why.wants_incidents ?
				 incidents_find(&why.reading,
						why.question.trigger ? NULL : &why.question.range,
						error) :
				 find_stalls(&why, error);

	progress_line_end(&why.reading.progress);
	if (result && invocation->json)
		print_json(result);
	else if (result)
		(why.wants_incidents ? why_print_incidents : why_print_stalls)(result);
	fflush(stdout);
	reading_close(&why.reading);
	return result ? STATUS_DONE : status_of_error(error);
}
