/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/incidents.h"

#include "base/jsonx.h"
#include "cli/inquiry.h"
#include "cli/print.h"
#include "render/json-values.h"

/* One stall, however many triggers it has fired. */
struct incident {
	size_t boot;
	struct interval time;
	uint64_t date; /* 0 if unknown */
	json_t *stall; /* NULL if none was found */
	const struct source_file *file;
};

struct incidents {
	struct incident *all;
	size_t count;
	size_t marks;	  /* as in struct question */
	bool has_victims; /* some file had those of --task */
	struct error no_victims;
};

static void incidents_clear(struct incidents *incidents)
{
	for (size_t i = 0; i < incidents->count; i++)
		json_decref(incidents->all[i].stall);
	free(incidents->all);
}

static bool is_same_incident(const struct incident *one, const struct incident *other)
{
	if (one->boot != other->boot || !one->stall != !other->stall)
		return false;
	if (!one->stall)
		return one->time.start == other->time.start;
	return interval_overlap(one->time, other->time) &&
	       (field_number(one->stall, "pid") == field_number(other->stall, "pid") ||
		(json_equal(json_object_get(one->stall, "cause"),
			    json_object_get(other->stall, "cause")) &&
		 json_equal(json_object_get(one->stall, "culprit"),
			    json_object_get(other->stall, "culprit"))));
}

static int add_incident(struct incidents *incidents, struct incident added, struct error *error)
{
	struct incident *known;
	size_t place = 0;

	while (place < incidents->count && !is_same_incident(&incidents->all[place], &added))
		place++;
	if (place < incidents->count &&
	    interval_length(incidents->all[place].time) >= interval_length(added.time))
		return 0;
	if (place == incidents->count &&
	    !ARRAY_APPEND(incidents->all, incidents->count, (struct incident){ 0 }))
		return error_no_memory(error);

	known = &incidents->all[place];
	json_decref(known->stall);
	json_incref(added.stall);
	*known = added;
	return 0;
}

static int explain_trigger(struct reading *reading, const struct source_file *file,
			   struct incidents *incidents, struct error *error)
{
	struct question question = question_of_trigger(file);
	CLEANUP(answer_clear) struct answer answer = { 0 };
	struct incident incident = { file->boot,
				     { question.trigger->time, question.trigger->time },
				     .file = file };

	/* A task of --task need not be in every file. */
	question.marks = incidents->marks;
	if (inquiry_run(reading, &question, &answer, &incidents->no_victims) < 0) {
		if (incidents->no_victims.usage)
			return 0;
		*error = incidents->no_victims;
		return -1;
	}

	incidents->has_victims = true;
	if (answer.count) {
		incident.stall = answer.findings[0].stall;
		incident.time = answer.findings[0].time;
	}
	incident.date = file->clock.count ? wall_clock_date(&file->clock, incident.time.start) : 0;
	return add_incident(incidents, incident, error);
}

static const char *culprit_name(const struct incident *incident)
{
	return field_text(json_object_get(incident->stall, "culprit"), "task");
}

/* Pids change from one day to the next, so kinds go by names. */
static int compare_kinds(const struct incident *one, const struct incident *other)
{
	return strcmp(field_text(one->stall, "cause"), field_text(other->stall, "cause")) ?:
		       strcmp(culprit_name(one), culprit_name(other))			  ?:
		       strcmp(field_text(one->stall, "task"), field_text(other->stall, "task"));
}

static int by_kind_and_time(const void *one, const void *other)
{
	const struct incident *first = one, *second = other;

	return compare_kinds(first, second)			  ?:
		       compare_numbers(first->date, second->date) ?:
		       compare_numbers(first->time.start, second->time.start);
}

static json_t *describe_moment(const struct incident *incident)
{
	return json_pack("{s:o, s:o, s:o}", "time",
			 json_of_time(&incident->file->trace.header, incident->time.start), "date",
			 json_of_date(&incident->file->clock, incident->time.start), "file",
			 jsonx_text(incident->file->name));
}

static json_t *describe_kind(const struct incident *first, size_t count)
{
	const struct incident *worst = first;

	for (size_t i = 1; i < count; i++)
		if (interval_length(first[i].time) > interval_length(worst->time))
			worst = &first[i];

	/* clang-format off */
	return json_pack("{s:o, s:o, s:o, s:I, s:o, s:o, s:O?, s:o}",
			 "cause", jsonx_text_or_null(field_text(first->stall, "cause")),
			 "task", jsonx_text_or_null(field_text(first->stall, "task")),
			 "culprit", jsonx_text_or_null(culprit_name(first)),
			 "count", (json_int_t)count,
			 "first", describe_moment(first),
			 "last", describe_moment(first + count - 1),
			 "worst", worst->stall,
			 "worst_file", jsonx_text(worst->file->name));
	/* clang-format on */
}

/* The most frequent first. */
static json_t *describe_kinds(const struct incidents *incidents)
{
	json_auto_t *kinds = json_array();

	for (size_t first = 0, count; first < incidents->count; first += count) {
		size_t place = json_array_size(kinds);

		for (count = 1;
		     first + count < incidents->count &&
		     !compare_kinds(&incidents->all[first], &incidents->all[first + count]);)
			count++;
		while (place && field_number(json_array_get(kinds, place - 1), "count") < count)
			place--;
		if (json_array_insert_new(kinds, place,
					  describe_kind(&incidents->all[first], count)) < 0)
			return NULL;
	}
	return json_pack("{s:O}", "incidents", kinds);
}

json_t *incidents_find(struct reading *reading, const struct range *range, size_t marks,
		       struct error *error)
{
	CLEANUP(incidents_clear) struct incidents incidents = { .marks = marks };
	json_t *result;

	for (size_t i = 0; i < reading->sources.count; i++)
		if (question_has_trigger(reading->sources.files[i], range) &&
		    explain_trigger(reading, reading->sources.files[i], &incidents, error) < 0)
			return NULL;

	if (!incidents.has_victims && error_is_set(&incidents.no_victims)) {
		*error = incidents.no_victims;
		return NULL;
	}

	if (incidents.count)
		qsort(incidents.all, incidents.count, sizeof(*incidents.all), by_kind_and_time);
	if (!(result = describe_kinds(&incidents)))
		error_no_memory(error);
	return result;
}
