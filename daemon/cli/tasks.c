/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <inttypes.h>

#include "analyze/task-times.h"
#include "base/jsonx.h"
#include "cli/print.h"
#include "cli/reading.h"
#include "query/range.h"
#include "query/slices.h"
#include "query/task-choice.h"
#include "render/stall-json.h"

#define PRINTED_TASKS 40
#define NAME_WIDTH 24

enum side { ASKED, AGAINST, SIDES };

struct row {
	int32_t pid;
	char name[SPAN_NAME_SIZE];
	uint64_t sums[SIDES][ACTIVITIES];
	uint64_t rank;
};

struct tasks {
	struct reading reading;
	struct range ranges[SIDES];
	size_t sides;
	struct table rows; /* by pid */
	bool has_chosen;   /* some slice had the tasks of -P */
	struct error none_chosen;
	bool needs[ADVICES];
};

static int find_other_range(struct tasks *tasks, struct error *error)
{
	struct sources *sources = &tasks->reading.sources;
	const struct range *asked = &tasks->ranges[ASKED];
	const struct query query = { .around = tasks->reading.query.against,
				     .span = MAX(subtract_or_zero(asked->to, asked->from), 1) };
	struct range *other = &tasks->ranges[AGAINST];

	if (!query_limits_time(&tasks->reading.query))
		return error_usage(
			error, "--against needs a range to compare, such as --around T --span 2s");
	if (range_find(sources, &query, other, error) < 0)
		return -1;

	*other = slices_trim(sources, *other);
	if (other->to - other->from < query.span / 100 * 99)
		sources_warn(sources, "the sources hold only %.0f %% of the range of --against",
			     100 * (double)(other->to - other->from) / (double)query.span);
	return 0;
}

static int choose_range(struct reading *reading, struct range *range, struct error *error)
{
	struct tasks *tasks = (struct tasks *)reading;
	struct range rest, slice;

	if (range_find(&reading->sources, &reading->query, range, error) < 0)
		return -1;

	rest = tasks->ranges[ASKED] = slices_trim(&reading->sources, *range);
	if (slices_next(&reading->sources, &rest, &slice))
		*range = slices_widen(&reading->sources, slice, 0);
	tasks->sides = reading->query.against.kind ? SIDES : 1;
	return tasks->sides == SIDES ? find_other_range(tasks, error) : 0;
}

static bool uses_cpus(const struct task_log *task, const struct cpus *cpus, struct interval time)
{
	const struct task_span *span;

	INTERVALS_EACH (span, &task->spans, time)
		if (!span_is_sleep(span) && span->cpu != NO_CPU && cpus_has(cpus, span->cpu))
			return true;
	return false;
}

static int add_slice(struct tasks *tasks, const struct schedule *schedule, enum side side,
		     struct interval time)
{
	const struct query *query = &tasks->reading.query;
	CLEANUP(counts_clear) struct counts pids = { 0 };
	const struct task_log *task = NULL;

	tasks->needs[schedule_find_blindness(schedule, time)] = true;
	tasks->needs[ADVICE_WAKINGS] |=
		!schedule_has_wakeups(schedule) && !tasks->needs[ADVICE_SWITCHES];
	if (task_choice_find_pids(schedule_set(schedule), "-P", &query->tasks, &pids,
				  &tasks->none_chosen) < 0)
		return tasks->none_chosen.usage ? 0 : -1;

	tasks->has_chosen = true;
	while ((task = schedule_next_task(schedule, task))) {
		struct row *row;

		if ((query->tasks.count && !counts_get(&pids, (uint32_t)task->pid)) ||
		    (query->has_cpus && !uses_cpus(task, &query->cpus, time)))
			continue;
		if (!(row = table_add(&tasks->rows, &task->pid, sizeof(task->pid))))
			return -1;

		row->pid = task->pid;
		if (side == ASKED || !*row->name)
			text_format(row->name, sizeof(row->name), "%s",
				    schedule_task_name(schedule, task->pid, time.end));
		task_times_add(schedule, task, time, row->sums[side]);
	}
	return 0;
}

static int add_side(struct tasks *tasks, enum side side, struct error *error)
{
	struct sources *sources = &tasks->reading.sources;
	struct range rest = tasks->ranges[side], slice;

	while (slices_next(sources, &rest, &slice)) {
		struct schedule *schedule =
			reading_schedule(&tasks->reading, slices_widen(sources, slice, 0), error);
		struct interval time = { slice.from,
					 slice.to + (slice.to < tasks->ranges[side].to) };
		int result = schedule ? add_slice(tasks, schedule, side, time) : 0;

		schedule_free(schedule);
		if (!schedule || result < 0)
			return schedule ? error_no_memory(error) : -1;
	}
	return 0;
}

static int64_t change_of(const struct row *row, enum activity activity)
{
	return (int64_t)(row->sums[ASKED][activity] - row->sums[AGAINST][activity]);
}

/* By the time that a task was not just asleep; or by how much that differs. */
static bool rank_row(struct row *row)
{
	bool has_time = false;

	for (enum activity activity = 0; activity < ACTIVITIES; activity++) {
		has_time |= row->sums[ASKED][activity] || row->sums[AGAINST][activity];
		if (activity != ACTIVITY_ASLEEP && activity != ACTIVITY_UNKNOWN)
			row->rank += (uint64_t)imaxabs(change_of(row, activity));
	}
	return has_time;
}

static int compare_rows(const void *one, const void *other)
{
	const struct row *first = one, *second = other;
	int order = compare_numbers(second->rank, first->rank);

	return order ? order : compare_numbers((uint32_t)first->pid, (uint32_t)second->pid);
}

static json_t *add_sums(json_t *object, const uint64_t sums[ACTIVITIES])
{
	json_auto_t *owned = object;

	for (enum activity activity = 0; activity < ACTIVITIES; activity++)
		if (json_object_set_new(object, text_printf("%s_ns", activity_names[activity]).text,
					json_integer((json_int_t)sums[activity])) < 0)
			return NULL;
	return json_incref(owned);
}

static json_t *describe(const struct tasks *tasks, const struct row *rows, size_t count)
{
	json_t *list = json_array();

	for (const struct row *row = rows; row < rows + count; row++)
		list = jsonx_append(
			list,
			add_sums(json_pack("{s:i, s:o, s:o}", "pid", row->pid, "task",
					   jsonx_text(row->name), "against",
					   tasks->sides == SIDES ?
						   add_sums(json_object(), row->sums[AGAINST]) :
						   json_null()),
				 row->sums[ASKED]));
	return json_pack(
		"{s:I, s:o, s:o}", "duration_ns",
		(json_int_t)subtract_or_zero(tasks->ranges[ASKED].to, tasks->ranges[ASKED].from),
		"tasks", list, "advice", advice_describe(tasks->needs));
}

static void print_row(const struct row *row, bool compares)
{
	struct formatted name = text_printf("%s-%" PRId32, row->name, row->pid);

	text_make_printable(name.text);
	printf("%-*s", NAME_WIDTH, name.text);
	for (enum activity activity = 0; activity < ACTIVITIES; activity++) {
		double milliseconds = (double)change_of(row, activity) / MILLISECOND;

		if (imaxabs(change_of(row, activity)) < (int64_t)MILLISECOND / 20)
			printf(" %9s", "-");
		else if (compares)
			printf(" %+9.1f", milliseconds);
		else
			printf(" %9.1f", milliseconds);
	}
	putchar('\n');
}

static void print_table(const struct tasks *tasks, const struct row *rows, size_t count)
{
	size_t printed = tasks->reading.query.tasks.count ? count : MIN(count, PRINTED_TASKS);

	printf("%-*s", NAME_WIDTH, tasks->sides == SIDES ? "Milliseconds more" : "Milliseconds");
	for (enum activity activity = 0; activity < ACTIVITIES; activity++)
		printf(" %9s", activity_names[activity]);
	putchar('\n');

	for (size_t i = 0; i < printed; i++)
		print_row(&rows[i], tasks->sides == SIDES);
	if (printed < count)
		printf("and %zu more; -P chooses some, and --json has them all\n", count - printed);
	for (enum advice kind = ADVICE_NONE + 1; kind < ADVICES; kind++)
		if (tasks->needs[kind])
			printf("To know more next time, %s.\n", advice_texts[kind]);
}

static int print_tasks(struct tasks *tasks, bool as_json, struct error *error)
{
	CLEANUP(buffer_clear) struct buffer list = { 0 };
	json_auto_t *result = NULL;
	struct row *rows;
	size_t count;

	for (struct row *row = table_first(&tasks->rows); row; row = table_next(row))
		if (rank_row(row))
			buffer_add(&list, row, sizeof(*row));

	rows = (void *)list.data;
	count = list.size / sizeof(*rows);
	if (count)
		qsort(rows, count, sizeof(*rows), compare_rows);
	if (list.failed || (as_json && !(result = describe(tasks, rows, count))))
		return error_no_memory(error);

	progress_line_end(&tasks->reading.progress);
	if (as_json)
		print_json(result);
	else
		print_table(tasks, rows, count);
	fflush(stdout);
	return 0;
}

static int run(struct tasks *tasks, const struct invocation *invocation, struct error *error)
{
	if (reading_open(&tasks->reading, invocation, TRACE_SET_LEAD_IN | TRACE_SET_SKIP_DAMAGE,
			 error) < 0 ||
	    trace_set_need_events(tasks->reading.set, error) < 0)
		return -1;
	for (enum side side = ASKED; side < tasks->sides; side++)
		if (add_side(tasks, side, error) < 0)
			return -1;

	if (!tasks->has_chosen && error_is_set(&tasks->none_chosen)) {
		*error = tasks->none_chosen;
		return -1;
	}
	return print_tasks(tasks, invocation->json, error);
}

int command_tasks(struct invocation *invocation, struct error *error)
{
	struct tasks tasks = { .reading.choose_range = choose_range,
			       .rows.value_size = sizeof(struct row) };
	int result = run(&tasks, invocation, error);

	table_clear(&tasks.rows);
	reading_close(&tasks.reading);
	return result < 0 ? status_of_error(error) : STATUS_DONE;
}
