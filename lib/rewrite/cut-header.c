/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "rewrite/cut-header.h"

#include <inttypes.h>
#include <sys/random.h>

#include "base/version.h"
#include "format/task-history.h"

static void copy(struct buffer *to, const struct buffer *from)
{
	buffer_add(to, buffer_text(from), from->size);
}

int cut_header_begin(struct header *header, const struct trace_set *set,
		     const struct storage *storage, struct error *error)
{
	const struct header *from = trace_set_header(set);

	copy(&header->header_page, &from->header_page);
	copy(&header->header_event, &from->header_event);
	copy(&header->printk, &from->printk);
	copy(&header->modules, &from->modules);
	copy(&header->btf, &from->btf);
	if (header_copy_description(header, from) < 0 || header->header_page.failed ||
	    header->header_event.failed || header->printk.failed || header->modules.failed ||
	    header->btf.failed)
		return error_no_memory(error);

	header->storage = *storage;
	header->trigger = from->trigger;
	text_format(header->version, sizeof(header->version), "flyrec %s" HEADER_CUT_MARK,
		    build_version);

	/* With the source's id, older readers would take it for one of that recording's files. */
	if (!from->has_peer && getrandom(&header->trace_id, sizeof(header->trace_id), 0) < 0)
		return error_errno(error, "cannot make an id for the trace");
	return 0;
}

/* Readers look for ftrace's own formats whether or not they are used. */
static int add_formats(struct header *header, const struct trace_set *set,
		       const bool has_type[EVENT_IDS])
{
	size_t count;
	const struct event_type *const *types = trace_set_types(set, &count);

	for (size_t i = 0; i < count; i++) {
		const struct event_format *format = types[i]->format;
		struct buffer text = { 0 };

		if (strcmp(format->system, HEADER_FTRACE_SYSTEM) != 0 && !has_type[types[i]->id])
			continue;

		copy(&text, &format->text);
		if (text.failed ||
		    header_insert_format(header, header->format_count, format->system, &text) < 0)
			return -1;
	}
	return 0;
}

static void add_history(const struct task *first, const struct task *last, struct buffer *out)
{
	for (const struct task *task = first; task <= last && (first->has_history || first < last);
	     task++) {
		struct task_change change = { task->from, task->pid, task->process, false,
					      line_of(task->name) };

		task_change_encode(&change, out);
		change.of_cgroup = true;
		change.text = line_of(task->cgroup);
		if (task == first ? *task->cgroup != '\0' : task->cgroup != task[-1].cgroup)
			task_change_encode(&change, out);
	}
}

/* A viewer names a process after its first thread, which may have no event. */
static int add_tasks(struct header *header, const struct trace_set *set, struct counts *pids)
{
	const struct task_table *table = trace_set_tasks(set);
	const struct set_times *times = trace_set_times(set);
	size_t count;
	const struct task *tasks = task_table_all(table, &count);

	for (const struct task *task = tasks; task < tasks + count; task++)
		if (counts_get(pids, task->pid) && !counts_add(pids, task->process))
			return -1;

	for (const struct task *task = tasks; task < tasks + count; task++) {
		if (!counts_get(pids, task->pid) ||
		    task != task_table_find(table, (int32_t)task->pid, times->last))
			continue;

		if (*task->name)
			buffer_printf(&header->names, "%" PRIu32 " %s\n", task->pid, task->name);
		if (task->process && trace_set_header(set)->tgids.size)
			buffer_printf(&header->tgids, "%" PRIu32 " %" PRIu32 "\n", task->pid,
				      task->process);
		add_history(task_table_find(table, (int32_t)task->pid, times->lead_in), task,
			    &header->task_history.text);
	}
	mapping_table_encode(trace_set_mappings(set), pids, times->lead_in, times->last,
			     &header->task_history.text);
	return header->names.failed || header->tgids.failed || header->task_history.text.failed ?
		       -1 :
		       0;
}

/* Limits hold for every buffer. */
static void add_to_buffers(struct coverage *coverage, const struct header *header,
			   enum scope_kind kind, const char *value, const char *filter)
{
	for (uint32_t buffer = 0; buffer <= header->buffers.count; buffer++)
		coverage_add_scope(coverage, (struct scope_item){ BEFORE_THE_FILE, UNTIL_THE_END,
								  buffer, kind, value, filter });
}

static void add_stated_item(struct coverage *coverage, const struct trace_set *set,
			    const struct selection *selection, struct scope_item item)
{
	CLEANUP(buffer_clear) struct buffer filter = { 0 };
	bool is_kept = true;

	buffer_add_text(&filter, item.filter);
	if (item.kind == SCOPE_EVENT && selection_limits_types(selection))
		is_kept = selection_has_type(selection, trace_set_find_type(set, item.value),
					     &filter);
	else if (item.kind == SCOPE_TRACER && selection_limits_types(selection))
		is_kept = selection_has_type(
			selection,
			trace_set_find_type(set, strstr(item.value, "graph") ?
							 "ftrace:funcgraph_entry" :
							 "ftrace:function"),
			&filter);

	item.filter = buffer_text(&filter);
	coverage->failed |= filter.failed;
	if (is_kept)
		coverage_add_scope(coverage, item);
}

/* Of a source without a scope, only what the selection has kept is known. */
static void add_selected_types(struct coverage *coverage, const struct trace_set *set,
			       const struct selection *selection, const bool has_type[EVENT_IDS])
{
	size_t count;
	const struct event_type *const *types = trace_set_types(set, &count);

	add_to_buffers(coverage, trace_set_header(set), SCOPE_TASKS, SCOPE_UNKNOWN, "");
	for (size_t i = 0; i < count && coverage->scope_count < EVENT_IDS; i++) {
		CLEANUP(buffer_clear) struct buffer filter = { 0 };

		if (has_type[types[i]->id] && selection_has_type(selection, types[i], &filter))
			add_to_buffers(coverage, trace_set_header(set), SCOPE_EVENT,
				       types[i]->full_name, buffer_text(&filter));
		coverage->failed |= filter.failed;
	}
}

static void add_limits(struct coverage *coverage, const struct header *header,
		       const struct selection *selection, struct hidden_limits hidden)
{
	const struct cpus *cpus = selection_options(selection).choice.cpus;
	const struct counts *pids = selection_pids(selection);
	CLEANUP(buffer_clear) struct buffer cpu_list = { 0 }, pid_list = { 0 };

	if (cpus) {
		cpus_format_list(cpus, &cpu_list);
		add_to_buffers(coverage, header, SCOPE_CPUS, buffer_text(&cpu_list), "");
	}

	for (uint32_t pid = 0; pids && pid < COUNTS_LIMIT; pid++)
		if (counts_get(pids, pid))
			buffer_printf(&pid_list, "%s%" PRIu32, pid_list.size ? " " : "", pid);
	if (pids)
		add_to_buffers(coverage, header, SCOPE_TASKS, buffer_text(&pid_list), "");

	/* The cut may lack the events that show these. */
	if (hidden.of_tasks || (pids && hidden.missing_switches))
		add_to_buffers(coverage, header, SCOPE_TASKS, SCOPE_SOME, "");
	if (hidden.of_cpus)
		add_to_buffers(coverage, header, SCOPE_CPUS, SCOPE_SOME, "");
	coverage->failed |= cpu_list.failed || pid_list.failed;
}

static void add_coverage(struct header *header, const struct trace_set *set,
			 const struct selection *selection, struct cut_contents *contents)
{
	const struct coverage *whole = trace_set_coverage(set);
	struct coverage *coverage = &contents->coverage;
	bool states_events = false;

	for (size_t i = 0; i < whole->scope_count; i++) {
		states_events |=
			whole->scope[i].kind == SCOPE_EVENT || whole->scope[i].kind == SCOPE_TRACER;
		add_stated_item(coverage, set, selection, whole->scope[i]);
	}
	if (!states_events && selection_limits_types(selection))
		add_selected_types(coverage, set, selection, contents->has_type);
	add_limits(coverage, header, selection, contents->hidden_limits);

	coverage_clip_scope(coverage, trace_set_times(set)->from, trace_set_times(set)->to);
	coverage->complete_from = whole->complete_from;
	coverage->complete_until = whole->complete_until;
	coverage_encode(coverage, &header->coverage.text);
	copy(&header->coverage.text, &contents->context);
}

int cut_header_complete(struct header *header, const struct trace_set *set,
			const struct selection *selection, struct cut_contents *contents,
			struct error *error)
{
	symbols_encode(contents->symbols, &header->symbols);
	add_coverage(header, set, selection, contents);
	if (add_formats(header, set, contents->has_type) < 0 ||
	    add_tasks(header, set, &contents->pids) < 0 || header->symbols.failed ||
	    header->coverage.text.failed || contents->context.failed)
		return error_no_memory(error);
	return 0;
}
