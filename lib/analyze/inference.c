/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/inference.h"

#include "read/cursor.h"

/* A CPU without any event is idle, or was not recorded. An idle one runs a woken task at once. */
#define LONGEST_WAKEUP_ON_IDLE_CPU (NANOSECONDS / 100)
#define EVENTS_OF_A_WAKEUP 2

/* Fewer breaks than this share of the switches can be a filter's, but are likelier to be losses. */
#define SWITCHES_FOR_A_RARE_BREAK 100

#define MOST_LOSSES 65536
#define MOST_PAIR_MEMORY (64 * MIB)

struct cpu {
	bool is_known;
	bool is_silent;
	int32_t pid;
	uint32_t period;
	uint64_t since;
	uint64_t blind_until;
	uint64_t idle_at; /* when it last left the idle task */
};

struct task_evidence {
	struct inferred_task result;
	bool has_switched;
	bool has_switched_with_idle;
	bool was_woken_onto_silent_cpu;
	uint32_t wakeups_onto_silent_cpus;
	bool is_woken; /* and has not run since */
	uint32_t target_cpu;
	uint64_t woken_at;
};

struct pair {
	int32_t one;
	int32_t other;
	uint32_t period;
	uint32_t is_switch; /* or else a wakeup */
};

struct pass {
	struct inference *inference;
	const struct trace_set *set;
	const struct known_events *known;
	const struct periods *periods;
	uint32_t cpu_count;
	uint32_t period;
	uint64_t blind_until; /* on all CPUs */
	uint64_t switches;
	struct cpu *cpus;
	struct table pairs;
	struct task_evidence spare; /* takes the place of one that there is no memory for */
	bool failed;
};

static struct task_evidence *task_of(struct pass *pass, int32_t pid, uint32_t period)
{
	struct task_evidence *task =
		table_add(&pass->inference->tasks, &(struct task_key){ pid, period },
			  sizeof(struct task_key));

	pass->failed |= !task;
	return task ? task : &pass->spare;
}

/* Files without a scope come from a flyrec that hid the switches between its own threads. */
static bool is_recorder(const struct pass *pass, int32_t pid, uint64_t time)
{
	return header_is_flyrecs(trace_set_header(pass->set)) &&
	       text_starts_with(task_table_name(trace_set_tasks(pass->set), pid, time),
				PACKAGE_NAME);
}

static void add_break(struct pass *pass, const struct cpu *cpu, int32_t pid, uint64_t time)
{
	struct coverage *losses = &pass->inference->losses;

	task_of(pass, cpu->pid, pass->period)->result.is_in_break = true;
	task_of(pass, pid, pass->period)->result.is_in_break = true;
	pass->inference->break_count++;
	if (losses->hole_count < MOST_LOSSES) {
		coverage_add_hole(losses, (struct hole){ cpu->since, time, EVERY_STREAM,
							 HOLE_UNKNOWN, UNCOUNTED });
		return;
	}
	losses->holes[MOST_LOSSES - 1].from = MIN(losses->holes[MOST_LOSSES - 1].from, cpu->since);
	losses->holes[MOST_LOSSES - 1].to = time;
}

/* @pid runs on the event's CPU until now, and @next_pid from now on. */
static void see_running(struct pass *pass, const struct trace_event *event, int32_t pid,
			int32_t next_pid)
{
	struct cpu *cpu = &pass->cpus[event->cpu];

	if (cpu->is_known && cpu->pid != pid && cpu->period == pass->period &&
	    cpu->since >= MAX(cpu->blind_until, pass->blind_until) &&
	    !(is_recorder(pass, cpu->pid, event->time) && is_recorder(pass, pid, event->time)))
		add_break(pass, cpu, pid, event->time);

	if (!pid)
		cpu->idle_at = event->time;
	cpu->is_known = true;
	cpu->pid = next_pid;
	cpu->period = pass->period;
	cpu->since = event->time;
}

static void add_pair(struct pass *pass, int32_t one, int32_t other, bool is_switch)
{
	struct pair pair = { MIN(one, other), MAX(one, other), pass->period, is_switch };

	if (pass->pairs.memory < MOST_PAIR_MEMORY)
		pass->failed |= !table_add(&pass->pairs, &pair, sizeof(pair));
}

static void end_wakeup(const struct pass *pass, struct task_evidence *task, uint64_t time)
{
	if (task->is_woken && task->target_cpu < pass->cpu_count &&
	    pass->cpus[task->target_cpu].is_silent &&
	    (++task->wakeups_onto_silent_cpus > EVENTS_OF_A_WAKEUP ||
	     time > task->woken_at + LONGEST_WAKEUP_ON_IDLE_CPU))
		task->was_woken_onto_silent_cpu = true;
	task->is_woken = false;
}

static void see_in_switch(struct pass *pass, int32_t pid, int32_t partner, uint64_t time)
{
	struct task_evidence *task = pid ? task_of(pass, pid, pass->period) : &pass->spare;

	task->has_switched = true;
	task->has_switched_with_idle |= !partner;
	end_wakeup(pass, task, time);
}

static void take_event(struct pass *pass, const struct trace_event *event)
{
	struct inference *inference = pass->inference;
	enum known_kind kind = known_kind_of(pass->known, event);
	uint32_t buffer = event->stream / pass->cpu_count;
	struct task_evidence *task;
	struct known_event known;

	periods_advance(pass->periods, &pass->period, event->time);
	if (inference->buffers[kind] == NO_BUFFER && !pass->periods->is_stated)
		inference->buffers[kind] = buffer;
	inference->has_events[kind] = true;
	if (buffer != inference->buffers[kind] || (kind != KNOWN_SWITCH && !known_is_wakeup(kind)))
		return;

	known_event_read(pass->known, event, &known);
	if (kind == KNOWN_SWITCH) {
		pass->switches++;
		see_running(pass, event, known.pid, known.next_pid);
		see_in_switch(pass, known.pid, known.next_pid, event->time);
		see_in_switch(pass, known.next_pid, known.pid, event->time);
		add_pair(pass, known.pid, known.next_pid, true);
		return;
	}

	if (buffer == inference->buffers[KNOWN_SWITCH]) {
		see_running(pass, event, event->pid, event->pid);
		add_pair(pass, event->pid, known.pid, false);
	}
	task = task_of(pass, known.pid, pass->period);
	end_wakeup(pass, task, event->time);
	task->is_woken = true;
	task->woken_at = event->time;
	task->target_cpu = known.target_cpu;
}

/* A task that left its CPU before a cut begins was followed in the cut's source. */
static void take_context(struct pass *pass, const struct trace_event *event)
{
	struct known_event known;

	known_event_read(pass->known, event, &known);
	periods_advance(pass->periods, &pass->period, trace_set_parts(pass->set)->files[0]->first);
	pass->inference->has_events[known.kind] = true;
	if (known.kind == KNOWN_SWITCH)
		task_of(pass, known.pid, pass->period)->has_switched = true;
}

static void take_hole(struct pass *pass, const struct hole *hole)
{
	uint64_t *until = hole->stream == EVERY_STREAM ?
				  &pass->blind_until :
				  &pass->cpus[hole->stream % pass->cpu_count].blind_until;

	*until = MAX(*until, hole->to);
	if (hole->stream != EVERY_STREAM)
		pass->cpus[hole->stream % pass->cpu_count].is_known = false;
}

static int read_events(struct pass *pass, const struct meter *meter, struct error *error)
{
	struct read_options options = read_options_of(pass->set);
	const struct item *item;
	struct cursor *cursor;
	int found = -1;

	options.with_lead_in = true;
	cursor = cursor_new(pass->set, options, meter, error);
	while (cursor && (found = cursor_next(cursor, &item, error)) > 0) {
		if (item->kind == ITEM_HOLE_BEGINS)
			take_hole(pass, &item->hole);
		else if (item->kind == ITEM_CONTEXT)
			take_context(pass, &item->event);
		else if (!item_is_hole(item) && known_kind_of(pass->known, &item->event))
			take_event(pass, &item->event);
	}
	cursor_free(cursor);
	return found;
}

static void find_silent_cpus(struct pass *pass)
{
	size_t count;
	const struct source_file *const *files = trace_set_files(pass->set, &count);

	for (uint32_t cpu = 0; cpu < pass->cpu_count; cpu++)
		pass->cpus[cpu].is_silent = true;
	for (size_t i = 0; i < count; i++)
		for (uint32_t stream = 0; stream < files[i]->trace.header.stream_count; stream++)
			pass->cpus[stream % pass->cpu_count].is_silent &=
				!files[i]->streams[stream].has_events;
}

/* A cut of a cut has two lists, and a task that only one of them names is in breaks for that
 * reason. */
static bool is_in_every_list(const struct pass *pass, int32_t pid, uint32_t period)
{
	const struct listing *listing =
		table_find(&pass->periods->listings, &(struct task_key){ pid, period },
			   sizeof(struct task_key));

	return (listing ? listing->exact_lists : 0) >= pass->periods->all[period].exact_lists;
}

/* One that also switches with the idle task has joined or left a cgroup, and shows nothing. */
static bool is_untraced(const struct pass *pass, int32_t pid, uint32_t period,
			const struct task_evidence *task)
{
	return !pid || (task->result.is_in_break && !task->has_switched_with_idle &&
			is_in_every_list(pass, pid, period));
}

/* Returns whether a filter on pids can explain all that was seen. */
static bool judge_pairs(struct pass *pass)
{
	bool fits_filter = true;

	for (const void *entry = table_first(&pass->pairs); entry; entry = table_next(entry)) {
		const struct pair *pair = table_key(entry);
		struct task_evidence *one = task_of(pass, pair->one, pair->period);
		struct task_evidence *other = task_of(pass, pair->other, pair->period);

		fits_filter &= (pair->one && !one->result.is_in_break) ||
			       (pair->other && !other->result.is_in_break) ||
			       (!is_in_every_list(pass, pair->one, pair->period) &&
				!is_in_every_list(pass, pair->other, pair->period));
		one->result.is_traced |=
			pair->is_switch && is_untraced(pass, pair->other, pair->period, other);
		other->result.is_traced |=
			pair->is_switch && is_untraced(pass, pair->one, pair->period, one);
	}
	return fits_filter;
}

static bool has_idled_since(const struct pass *pass, const struct task_evidence *task)
{
	const struct cpu *cpu =
		task->target_cpu < pass->cpu_count ? &pass->cpus[task->target_cpu] : NULL;

	return !cpu || !cpu->is_known || !cpu->pid || cpu->idle_at > task->woken_at;
}

static void judge_tasks(struct pass *pass)
{
	struct inference *inference = pass->inference;

	for (struct task_evidence *task = table_first(&inference->tasks); task;
	     task = table_next(task)) {
		const struct task_key *key = table_key(task);
		bool is_limited =
			inference->limits_tasks || pass->periods->all[key->period].task_limits;

		task->result.is_traced &= !task->result.is_in_break;
		task->result.is_absent =
			!task->has_switched && task->is_woken && has_idled_since(pass, task);
		end_wakeup(pass, task, trace_set_times(pass->set)->last);
		inference->lacks_cpus |= task->was_woken_onto_silent_cpu &&
					 !pass->periods->is_stated &&
					 (!is_limited || task->result.is_traced);
	}
}

static void judge(struct pass *pass)
{
	struct inference *inference = pass->inference;
	bool fits_filter = judge_pairs(pass), is_limited = false, has_losses;

	for (size_t i = 0; i < pass->periods->count; i++)
		is_limited |= pass->periods->all[i].task_limits > 0;

	if (pass->periods->is_stated) {
		has_losses = !is_limited;
	} else {
		inference->limits_tasks = inference->break_count && fits_filter && !is_limited;
		has_losses = !fits_filter ||
			     (!is_limited &&
			      inference->break_count < pass->switches / SWITCHES_FOR_A_RARE_BREAK);
	}

	if (!has_losses)
		inference->losses.hole_count = 0;
	coverage_sort(&inference->losses);
	judge_tasks(pass);
}

int inference_run(struct inference *inference, const struct trace_set *set,
		  const struct known_events *known, const struct periods *periods,
		  const struct meter *meter, struct error *error)
{
	struct pass pass = { inference, set, known, periods,
			     .cpu_count = trace_set_header(set)->cpu_count };
	int result;

	*inference = (struct inference){ .tasks.value_size = sizeof(struct task_evidence) };
	memcpy(inference->buffers, periods->buffers, sizeof(inference->buffers));
	pass.cpus = calloc(pass.cpu_count, sizeof(*pass.cpus));
	if (!pass.cpus)
		return error_no_memory(error);

	find_silent_cpus(&pass);
	result = read_events(&pass, meter, error);
	judge(&pass);
	table_clear(&pass.pairs);
	free(pass.cpus);
	return result == 0 && (pass.failed || inference->losses.failed) ? error_no_memory(error) :
									  result;
}

void inference_clear(struct inference *inference)
{
	coverage_clear(&inference->losses);
	table_clear(&inference->tasks);
}

const struct inferred_task *inference_task(const struct inference *inference, struct task_key key)
{
	static const struct inferred_task unseen;
	const struct task_evidence *task = table_find(&inference->tasks, &key, sizeof(key));

	return task ? &task->result : &unseen;
}
