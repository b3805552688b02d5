/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/scope.h"

#include <inttypes.h>
#include <string.h>

#include "base/cpus.h"
#include "base/macros.h"
#include "kernel/controls.h"
#include "kernel/events.h"
#include "kernel/task-lists.h"

#define WITH_CHILDREN "with children"

/* One buffer's part of the scope. */
struct description {
	struct coverage *coverage;
	uint32_t buffer;
	const struct instance *instance;
};

static void add(const struct description *to, enum scope_kind kind, const char *value,
		const char *filter)
{
	coverage_add_scope(to->coverage, (struct scope_item){ BEFORE_THE_FILE, UNTIL_THE_END,
							      to->buffer, kind, value, filter });
}

static void add_list(const struct description *to, enum scope_kind kind,
		     const struct strlist *items, const char *filter)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };

	strlist_join(items, " ", "", &text);
	to->coverage->failed |= text.failed;
	if (text.size)
		add(to, kind, text.data + 1, filter);
}

static void add_events(const struct description *to)
{
	CLEANUP(strlist_clear) struct strlist events = { 0 };

	to->coverage->failed |= events_get_enabled(to->instance, &events, IGNORE_ERROR) < 0;
	for (size_t i = 0; i < events.count; i++) {
		CLEANUP(buffer_clear) struct buffer filter = { 0 };
		const char *event = events.items[i];

		if (event_has_own_triggers(to->instance, event) &&
		    event_is_only_triggered(event, to->instance))
			continue;
		if (to->instance->may_have_filters || to->instance->borrowed)
			event_get_filter(to->instance, event, &filter, IGNORE_ERROR);
		buffer_truncate(&filter, strcspn(buffer_text(&filter), "\n"));
		add(to, SCOPE_EVENT, event, buffer_text(&filter));
	}
}

static void add_tracer(const struct description *to, const struct buffer_settings *buffer)
{
	CLEANUP(buffer_clear) struct buffer tracer = { 0 }, functions = { 0 };

	if (control_get(to->instance, "current_tracer", &tracer, IGNORE_ERROR) < 0 ||
	    strcmp(buffer_text(&tracer), "nop") == 0)
		return;

	strlist_join(&buffer->functions, " ", "", &functions);
	strlist_join(&buffer->not_functions, " !", "", &functions);
	if (buffer->module)
		buffer_printf(&functions, " :mod:%s", buffer->module);
	add(to, SCOPE_TRACER, buffer_text(&tracer), functions.size ? functions.data + 1 : "");
}

static void add_cpus(const struct description *to)
{
	CLEANUP(buffer_clear) struct buffer mask = { 0 }, list = { 0 };
	struct cpus cpus;

	if (control_get(to->instance, "tracing_cpumask", &mask, IGNORE_ERROR) < 0 ||
	    !cpus_parse_mask(buffer_text(&mask), &cpus))
		cpus_read("possible", &cpus);
	cpus_format_list(&cpus, &list);
	add(to, SCOPE_CPUS, buffer_text(&list), "");
}

/* The kernel's list of a session's tasks changes as they come and go, so the settings say more. */
static void add_tasks(const struct description *to, const struct settings *settings,
		      const struct buffer_settings *buffer)
{
	CLEANUP(strlist_clear) struct strlist pids = { 0 };

	if (settings->only_command)
		to->coverage->failed |=
			strlist_add(&pids, text_printf("%" PRId64, settings->command_pid).text) < 0;
	to->coverage->failed |= strlist_add_all(&pids, &buffer->pids) < 0;
	if (to->instance->borrowed && !settings_choose_tasks(settings, buffer))
		task_list_read(to->instance, event_task_lists.only, &pids, IGNORE_ERROR);
	add_list(to, SCOPE_TASKS, &pids, buffer->children ? WITH_CHILDREN : "");

	for (size_t i = 0; i < buffer->cgroups.count; i++)
		add(to, SCOPE_CGROUP, buffer->cgroups.items[i], "");
	for (size_t i = 0; i < buffer->units.count; i++)
		add(to, SCOPE_CGROUP, buffer->units.items[i], "");
}

/* The filter says which of the two the tasks are left out of. */
static void add_excluded(const struct description *to, const struct task_lists *lists,
			 const char *filter)
{
	CLEANUP(strlist_clear) struct strlist pids = { 0 };

	task_list_read(to->instance, lists->never, &pids, IGNORE_ERROR);
	if (to->instance->borrowed)
		add_list(to, SCOPE_NOT_TASKS, &pids, filter);
	else if (pids.count)
		add(to, SCOPE_NOT_TASKS, "the recorder and what it starts", filter);
}

void scope_update(const struct capture *capture, const struct settings *settings, uint64_t began,
		  uint64_t ended)
{
	static const struct buffer_settings of_markers;
	CLEANUP(coverage_clear) struct coverage now = { 0 };

	for (uint32_t i = 0; i < capture->buffer_count; i++) {
		const struct description to = { &now, i, capture->buffers[i] };
		const struct buffer_settings *buffer =
			i < settings->buffer_count ? &settings->buffers[i] : &of_markers;

		add_events(&to);
		add_tracer(&to, buffer);
		add_cpus(&to);
		add_tasks(&to, settings, buffer);
		if (!buffer_follows_cgroups(buffer))
			add_excluded(&to, &event_task_lists, "events");
		if (!buffer_follows_cgroups(buffer) && buffer_traces_functions(buffer))
			add_excluded(&to, &function_task_lists, "functions");
	}
	PROGRESS_SET(capture->progress, records_switches, coverage_has_switches(&now));
	coverage_log_set_scope(capture->coverage, &now, began, ended);
}
