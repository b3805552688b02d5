/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/coverage-json.h"

#include "base/jsonx.h"
#include "base/text.h"
#include "format/task-history.h"

static json_t *describe_time(const struct header *header, uint64_t time)
{
	return is_open_end(time) ? json_null() :
				   json_integer((json_int_t)header_shown_time(header, time));
}

static json_t *describe_line(struct line line)
{
	return jsonx_text_or_null(text_printf("%.*s", line.length, line.start).text);
}

static json_t *describe_hole(const struct header *header, const struct hole *hole)
{
	bool everywhere = hole->stream == EVERY_STREAM;

	/* clang-format off */
	return json_pack("{s:o, s:o, s:o, s:o, s:s, s:o}",
			 "buffer", jsonx_text(header_buffer_name(header, hole->stream)),
			 "cpu", everywhere ? json_null() : json_integer(hole->stream % header->cpu_count),
			 "from", describe_time(header, hole->from),
			 "to", describe_time(header, hole->to),
			 "cause", hole_cause_name(hole->cause),
			 "events", hole->events > INT64_MAX ? json_null() :
				json_integer((json_int_t)hole->events));
	/* clang-format on */
}

static json_t *describe_item(const struct survey *survey, const struct scope_item *item)
{
	const struct header *header = &survey->trace.header;
	uint64_t end = survey->coverage.end;

	/* clang-format off */
	return json_pack("{s:o, s:o, s:o, s:s, s:o, s:o}",
			 "buffer", jsonx_text(header_name_of_buffer(header, item->buffer)),
			 "from", describe_time(header, item->from),
			 "to", describe_time(header, end ? MIN(item->to, end) : item->to),
			 "kind", scope_kind_name(item->kind),
			 "value", jsonx_text(item->value),
			 "filter", jsonx_text_or_null(item->filter));
	/* clang-format on */
}

static json_t *describe_tasks(const struct survey *survey)
{
	const struct header *header = &survey->trace.header;
	struct task_history *history = task_history_new(buffer_text(&header->task_history.text));
	json_t *tasks = history ? json_array() : NULL;
	struct task_identity task;

	for (size_t position = 0; tasks && task_history_next(history, &position, &task);) {
		if (!counts_get(&survey->events_by_pid, task.pid))
			continue;
		/* clang-format off */
		tasks = jsonx_append(tasks, json_pack("{s:i, s:o, s:o, s:o, s:o}",
			"pid", (int)task.pid,
			"from", describe_time(header, task.from),
			"name", describe_line(task.name),
			"process", task.process ? json_integer(task.process) : json_null(),
			"cgroup", describe_line(task.cgroup)));
		/* clang-format on */
	}
	task_history_free(history);
	return tasks;
}

json_t *coverage_describe(const struct survey *survey)
{
	const struct coverage *coverage = &survey->coverage;
	json_t *holes = json_array(), *scope = json_array();

	for (size_t i = 0; i < coverage->hole_count; i++)
		holes = jsonx_append(holes,
				     describe_hole(&survey->trace.header, &coverage->holes[i]));
	for (size_t i = 0; i < coverage->scope_count; i++)
		scope = jsonx_append(scope, describe_item(survey, &coverage->scope[i]));
	return json_pack("{s:o, s:o, s:o}", "holes", holes, "scope", scope, "tasks",
			 describe_tasks(survey));
}
