/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/coverage-json.h"

#include "base/jsonx.h"
#include "render/json-values.h"

static json_t *describe_holes(const struct summary *summary)
{
	const struct header *header = trace_set_header(summary->set);
	json_t *list = json_array();

	for (size_t i = 0; i < summary->holes.hole_count; i++) {
		const struct hole *hole = &summary->holes.holes[i];

		/* clang-format off */
		list = jsonx_append(list, json_pack("{s:o, s:o, s:o, s:o, s:s, s:o}",
			"buffer", jsonx_text(header_buffer_name(header, hole->stream)),
			"cpu", json_of_cpu(header, hole->stream),
			"from", json_of_bound(header, hole->from),
			"to", json_of_bound(header, hole->to),
			"cause", hole_cause_name(hole->cause),
			"events", hole->events > INT64_MAX ? json_null() :
				json_integer((json_int_t)hole->events)));
		/* clang-format on */
	}
	return list;
}

static json_t *describe_scope(const struct trace_set *set)
{
	const struct header *header = trace_set_header(set);
	const struct coverage *coverage = trace_set_coverage(set);
	json_t *list = json_array();

	for (size_t i = 0; i < coverage->scope_count; i++) {
		const struct scope_item *item = &coverage->scope[i];

		if (item->to < trace_set_times(set)->from)
			continue;
		/* clang-format off */
		list = jsonx_append(list, json_pack("{s:o, s:o, s:o, s:s, s:o, s:o}",
			"buffer", jsonx_text(header_name_of_buffer(header, item->buffer)),
			"from", json_of_bound(header, item->from),
			"to", json_of_bound(header, item->to),
			"kind", scope_kind_name(item->kind),
			"value", jsonx_text(item->value),
			"filter", jsonx_text_or_null(item->filter)));
		/* clang-format on */
	}
	return list;
}

static json_t *describe_tasks(const struct summary *summary)
{
	const struct header *header = trace_set_header(summary->set);
	json_t *list = json_array();
	size_t count;
	const struct task *tasks = task_table_all(trace_set_tasks(summary->set), &count);

	for (const struct task *task = tasks; task < tasks + count; task++) {
		if (!task->has_history || !counts_get(&summary->events_by_pid, task->pid))
			continue;
		/* clang-format off */
		list = jsonx_append(list, json_pack("{s:i, s:o, s:o, s:o, s:o}",
			"pid", (int)task->pid,
			"from", json_of_bound(header, task->from),
			"name", jsonx_text_or_null(task->name),
			"process", task->process ? json_integer(task->process) : json_null(),
			"cgroup", jsonx_text_or_null(task->cgroup)));
		/* clang-format on */
	}
	return list;
}

json_t *coverage_describe(const struct summary *summary)
{
	const struct hidden_limits *hidden = &summary->hidden_limits;

	/* clang-format off */
	return json_pack("{s:o, s:o, s:o, s:{s:b, s:b, s:I}}",
			 "holes", describe_holes(summary),
			 "scope", describe_scope(summary->set),
			 "tasks", describe_tasks(summary),
			 "inferred",
				"some_tasks", hidden->of_tasks,
				"some_cpus", hidden->of_cpus,
				"missing_switches", (json_int_t)hidden->missing_switches);
	/* clang-format on */
}
