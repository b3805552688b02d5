/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Exit triggers: notices when a whole process of some name has ended, and how.
 *
 * The kernel's events tell only of threads, and before Linux 6.16 not whether a thread was the
 * last. So this keeps a list of the processes that have the names, and once a process's first
 * thread has exited, it watches in /proc for the others to follow. A kprobe on do_exit() gives the
 * status. The events go to an alarm of their own, which no choice of tasks limits.
 */
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "base/thread.h"
#include "format/event.h"
#include "kernel/controls.h"
#include "kernel/probes.h"
#include "trigger/triggers-private.h"

#define EXIT_EVENT "sched:sched_process_exit"

/* A server can end thousands of threads between two looks. */
#define RING_SIZE (256 * KIB)

#define PROBE_NAME PROBE_GROUP_PREFIX "exit_status"

/* Threads that outlast the first by this much were not ended along with it. */
#define TOGETHER_NS UINT64_C(100000000)

enum record_kind {
	RECORD_FORK,
	RECORD_EXEC,
	RECORD_RENAME,
	RECORD_STATUS,
	RECORD_EXIT,
	RECORD_KINDS
};

/* A filter on "comm" in an event without that field is on the current task. */
static const struct record_source {
	const char *event; /* NULL for the probe */
	const char *name_field;
} sources[RECORD_KINDS] = {
	[RECORD_FORK] = { "task:task_newtask", "comm" },
	[RECORD_EXEC] = { "sched:sched_process_exec", "comm" },
	[RECORD_RENAME] = { "task:task_rename", "newcomm" },
	[RECORD_STATUS] = { NULL, "comm" },
	[RECORD_EXIT] = { EXIT_EVENT, "comm" },
};

struct record {
	enum record_kind kind;
	uint64_t time_ns;
	uint32_t pid;
	int32_t status;
	char name[TASK_NAME_SIZE];
};

struct exit_triggers {
	const struct settings *settings;
	struct progress *progress;
	struct strlist names;
	struct instance *instance;
	struct alarm *alarm;
	uint64_t look_again_at; /* while a process has threads left; else UINT64_MAX */
	struct event_type *types[RECORD_KINDS]; /* NULL for a probe that could not be made */
	struct processes processes;
	struct record *records; /* read, and not yet applied */
	size_t record_count;
	bool lost;
};

/* The kernel's strings have no escapes. */
void exits_add_filter(const char *field, const struct strlist *names, struct buffer *filter)
{
	for (size_t i = 0; i < names->count; i++) {
		char quote = strchr(names->items[i], '"') ? '\'' : '"';

		buffer_printf(filter, "%s%s == %c%s%c", i ? " || " : "", field, quote,
			      names->items[i], quote);
	}
}

static struct formatted signal_name(int number)
{
	static const char *const names[] = {
		[SIGHUP] = "HUP",   [SIGINT] = "INT",	[SIGQUIT] = "QUIT", [SIGILL] = "ILL",
		[SIGTRAP] = "TRAP", [SIGABRT] = "ABRT", [SIGBUS] = "BUS",   [SIGFPE] = "FPE",
		[SIGKILL] = "KILL", [SIGUSR1] = "USR1", [SIGSEGV] = "SEGV", [SIGUSR2] = "USR2",
		[SIGPIPE] = "PIPE", [SIGALRM] = "ALRM", [SIGTERM] = "TERM", [SIGXCPU] = "XCPU",
		[SIGXFSZ] = "XFSZ", [SIGSYS] = "SYS",
	};

	if ((size_t)number < ARRAY_SIZE(names) && names[number])
		return text_printf("SIG%s", names[number]);
	return text_printf("signal %d", number);
}

/* Completes a sentence that begins with the process's name. */
static struct formatted describe_end(const struct process *process)
{
	int status = (int)process->status;

	if (status == EXIT_STATUS_UNKNOWN)
		return text_printf("ended");
	if (WIFEXITED(status))
		return text_printf("exited with status %d", WEXITSTATUS(status));
	return text_printf("was killed by %s%s", signal_name(WTERMSIG(status)).text,
			   WCOREDUMP(status) ? ", and dumped core" : "");
}

static struct formatted event_of(enum record_kind kind, const char *group)
{
	return sources[kind].event ? text_printf("%s", sources[kind].event) :
				     text_printf("%s:" PROBE_NAME, group);
}

/* A thread that is ended with its process passes do_exit() the status of the whole process. */
static int obtain_instance(struct exit_triggers *exits, const struct setup *setup,
			   struct error *error)
{
	static char place[] = "do_exit status=$arg1:s32";
	const struct probe probe = { PROBE_KERNEL, "p", PROBE_NAME, place };
	struct instance *instance;
	struct error cause;

	exits->instance = capture_find(setup->capture, ROLE_EXITS);
	if (exits->instance)
		return 0;

	instance = exits->instance = setup_helper_instance(setup, "+exits", ROLE_EXITS, error);
	if (!instance || alarm_prepare(instance, RING_SIZE, error) < 0)
		return -1;
	if (!event_exists(instance, event_of(RECORD_STATUS, setup->probe_group).text) &&
	    probe_create(&probe, setup->probe_group, instance->tracing, instance->undo, &cause) < 0)
		progress_warn(exits->progress, "exit triggers cannot tell how a process ended: %s",
			      cause.message);
	return 0;
}

static int enable_kind(struct instance *instance, enum record_kind kind, char *event,
		       const struct strlist *names, struct error *error)
{
	const struct strlist one = { .items = &event, .count = 1 };
	CLEANUP(buffer_clear) struct buffer filter = { 0 };

	buffer_add_text(&filter, "(");
	exits_add_filter(sources[kind].name_field, names, &filter);
	buffer_add_text(&filter, ")");
	if (kind == RECORD_FORK)
		buffer_printf(&filter, " && !(clone_flags & %d)", CLONE_THREAD);
	if (filter.failed)
		return error_no_memory(error);

	if (event_set_filter(instance, event, filter.data, error) < 0)
		return -1;
	return events_enable(instance, &one, error);
}

static int set_up(struct exit_triggers *exits, const struct setup *setup, struct error *error)
{
	const struct settings *settings = setup->settings;
	bool enables = !setup->before || setup_changes(setup);

	if (!tasks_pids_are_the_kernels())
		return error_usage(error, "an exit trigger cannot work inside a PID namespace");

	for (size_t i = 0; i < settings->trigger_count; i++)
		if (settings->triggers[i].kind == TRIGGER_EXIT &&
		    strlist_add(&exits->names, settings->triggers[i].subject) < 0)
			return error_no_memory(error);
	if (obtain_instance(exits, setup, error) < 0)
		return -1;

	for (enum record_kind kind = 0; kind < RECORD_KINDS; kind++) {
		struct formatted event = event_of(kind, setup->probe_group);

		if (kind == RECORD_STATUS && !event_exists(exits->instance, event.text))
			continue;
		if (enables &&
		    enable_kind(exits->instance, kind, event.text, &exits->names, error) < 0)
			return -1;
		exits->types[kind] = event_get_type(exits->instance, event.text, error);
		if (!exits->types[kind])
			return -1;
	}

	exits->alarm = alarm_open(exits->instance, settings->poll_interval_us != 0, error);
	return exits->alarm ? 0 : -1;
}

static int record_exits(const struct strlist *names, struct trigger_events *events,
			struct error *error)
{
	CLEANUP(buffer_clear) struct buffer filter = { 0 };

	exits_add_filter("comm", names, &filter);
	if (filter.failed)
		return error_no_memory(error);
	return filtered_events_add(&events->recorded, EXIT_EVENT, filter.data, error);
}

struct exit_triggers *exit_triggers_open(const struct setup *setup, struct trigger_events *events,
					 struct error *error)
{
	struct exit_triggers *exits = alloc_zeroed(sizeof(*exits), error);

	if (!exits)
		return NULL;

	exits->settings = setup->settings;
	exits->progress = setup->capture->progress;
	if (set_up(exits, setup, error) < 0 || record_exits(&exits->names, events, error) < 0) {
		exit_triggers_close(exits);
		return NULL;
	}
	return exits;
}

void exit_triggers_close(struct exit_triggers *exits)
{
	if (!exits)
		return;

	for (enum record_kind kind = 0; kind < RECORD_KINDS; kind++)
		event_type_free(exits->types[kind]);
	alarm_close(exits->alarm);
	strlist_clear(&exits->names);
	free(exits->processes.all);
	free(exits->records);
	free(exits);
}

static struct process *find_process(const struct exit_triggers *exits, uint64_t pid)
{
	for (size_t i = 0; i < exits->processes.count; i++)
		if (exits->processes.all[i].pid == pid)
			return &exits->processes.all[i];
	return NULL;
}

/* Does nothing for a known pid. */
static void add_process(struct exit_triggers *exits, const struct process *process)
{
	struct processes *processes = &exits->processes;

	if (!find_process(exits, process->pid))
		exits->lost |= !ARRAY_APPEND(processes->all, processes->count, *process);
}

static void note_if_named(void *context, const struct task_sighting *task)
{
	struct exit_triggers *exits = context;
	struct process process = { .pid = task->pid, .status = EXIT_STATUS_UNKNOWN };
	struct task_state state;

	if (task->pid != task->sibling || !strlist_contains(&exits->names, task->name) ||
	    !tasks_get_state(task->pid, &state) || (state.exited && state.threads < 2))
		return;

	text_format(process.name, sizeof(process.name), "%s", task->name);
	process.exited_ns = state.exited ? monotonic_ns() : 0;
	add_process(exits, &process);
}

int exit_triggers_arm(struct exit_triggers *exits, struct error *error)
{
	if (controls_set_tracing(exits->instance, true, error) < 0)
		return -1;

	tasks_scan_proc(note_if_named, exits, 0);
	return 0;
}

size_t exit_triggers_descriptor_count(const struct exit_triggers *exits)
{
	return alarm_descriptor_count(exits->alarm);
}

uint64_t exit_triggers_prepare_wait(const struct exit_triggers *exits, struct pollfd *polled)
{
	uint64_t deadline = alarm_prepare_wait(exits->alarm, polled);

	return MIN(deadline, exits->look_again_at);
}

void exit_triggers_save(const struct exit_triggers *exits, struct processes *copy)
{
	size_t count = exits->processes.count;

	free(copy->all);
	copy->all = calloc(count + 1, sizeof(*copy->all));
	copy->count = copy->all ? count : 0;
	for (size_t i = 0; i < copy->count; i++)
		copy->all[i] = exits->processes.all[i];
}

void exit_triggers_restore(struct exit_triggers *exits, const struct processes *processes)
{
	for (size_t i = 0; i < processes->count; i++)
		add_process(exits, &processes->all[i]);
}

static void keep_record(void *context, const struct trace_event *raw)
{
	struct exit_triggers *exits = context;
	enum record_kind kind = 0;
	struct record record;
	struct line name;

	while (kind < RECORD_KINDS && !event_is(raw, exits->types[kind]))
		kind++;
	if (kind == RECORD_KINDS)
		return;

	record = (struct record){
		.kind = kind,
		.time_ns = raw->timestamp,
		.pid = event_subject(exits->types[kind], raw),
		.status = (int32_t)event_number(exits->types[kind], raw, "status"),
	};
	name = field_string(event_type_field(exits->types[kind], sources[kind].name_field), raw);
	text_format(record.name, sizeof(record.name), "%.*s", name.length, name.start);
	exits->lost |= !ARRAY_APPEND(exits->records, exits->record_count, record);
}

/* After an exec or a rename, the process has the name for good, and is not just a parent's copy. */
static void apply_naming(struct exit_triggers *exits, const struct record *record)
{
	struct process running = { .pid = record->pid, .status = EXIT_STATUS_UNKNOWN };
	struct process *known = find_process(exits, record->pid);
	struct task_state state;
	bool lives = tasks_get_state(record->pid, &state);

	if (record->kind == RECORD_RENAME && (!lives || state.process != record->pid))
		return;

	memcpy(running.name, state.name, sizeof(running.name));

	/* When another thread execs, the first one exits and leaves it its pid. */
	if (known)
		*known = running;
	add_process(exits, &running);
}

static void apply_record(struct exit_triggers *exits, const struct record *record)
{
	struct process *known = find_process(exits, record->pid);

	if (record->kind == RECORD_FORK) {
		add_process(exits,
			    &(struct process){ .pid = record->pid, .status = EXIT_STATUS_UNKNOWN });
	} else if (record->kind == RECORD_EXEC || record->kind == RECORD_RENAME) {
		apply_naming(exits, record);
	} else if (known && record->kind == RECORD_STATUS) {
		known->status = record->status;
	} else if (known) {
		known->exited_ns = record->time_ns;
		memcpy(known->name, record->name, sizeof(known->name));
	}
}

static int compare_times(const void *one, const void *other)
{
	const struct record *a = one, *b = other;

	return compare_numbers(a->time_ns, b->time_ns) ?: compare_numbers(a->kind, b->kind);
}

/* A record from after @until may follow one that came to another CPU's ring after that was read. */
static void apply_records(struct exit_triggers *exits, uint64_t until)
{
	size_t done = 0;

	if (!exits->record_count)
		return;

	qsort(exits->records, exits->record_count, sizeof(*exits->records), compare_times);
	while (done < exits->record_count && exits->records[done].time_ns <= until)
		apply_record(exits, &exits->records[done++]);

	exits->record_count -= done;
	memmove(exits->records, exits->records + done,
		exits->record_count * sizeof(*exits->records));
}

enum fate { FATE_OPEN, FATE_ENDED, FATE_RENAMED };

static enum fate find_fate(const struct exit_triggers *exits, struct process *process)
{
	uint64_t now = monotonic_ns();
	struct task_state state;

	/* A process that is gone without a record was renamed, unless records were lost. */
	if (!process->exited_ns && !process->gone)
		return FATE_OPEN;
	if (!process->exited_ns) {
		process->exited_ns = now;
		return exits->lost ? FATE_ENDED : FATE_RENAMED;
	}

	if (!tasks_get_state((uint32_t)process->pid, &state) || (state.exited && state.threads < 2))
		return FATE_ENDED;
	if (!state.exited)
		return strcmp(state.name, process->name) == 0 ? FATE_OPEN : FATE_RENAMED;

	/* After pthread_exit() in main(), the first thread's end is not the process's. */
	if (process->status == 0 && now - process->exited_ns > TOGETHER_NS)
		process->status = EXIT_STATUS_UNKNOWN;
	if (process->status == EXIT_STATUS_UNKNOWN)
		process->exited_ns = now;
	return FATE_OPEN;
}

/* Whether to look again soon, even without a new record. */
static bool is_pending(const struct exit_triggers *exits)
{
	for (size_t i = 0; i < exits->processes.count; i++)
		if (exits->processes.all[i].exited_ns)
			return true;
	return exits->record_count > 0;
}

static void report_end(const struct exit_triggers *exits, const struct process *process,
		       const struct detection_listener *listener)
{
	struct formatted details = text_printf("%s (pid %" PRIu64 ") %s", process->name,
					       process->pid, describe_end(process).text);

	for (size_t i = 0; i < exits->settings->trigger_count; i++) {
		const struct trigger_spec *spec = &exits->settings->triggers[i];

		if (spec->kind == TRIGGER_EXIT && strcmp(spec->subject, process->name) == 0)
			detection_report(listener, spec, process->exited_ns, details.text);
	}
}

void exit_triggers_look(struct exit_triggers *exits, const struct pollfd *polled, bool everything,
			const struct detection_listener *listener)
{
	struct processes *processes = &exits->processes;
	bool rang = alarm_end_wait(exits->alarm, polled);
	uint64_t until;

	if (!rang && !everything && monotonic_ms() < exits->look_again_at)
		return;

	/* This comes first, so that the rings hold all records of the processes that are gone. */
	for (size_t i = 0; i < processes->count; i++)
		processes->all[i].gone = !tasks_pid_lives((uint32_t)processes->all[i].pid);

	until = everything ? UINT64_MAX : monotonic_ns();
	exits->lost |= alarm_collect(exits->alarm, keep_record, exits) > 0;
	apply_records(exits, until);

	for (size_t i = processes->count; i--;) {
		enum fate fate = find_fate(exits, &processes->all[i]);
		struct process process = processes->all[i];

		if (fate != FATE_OPEN)
			processes->all[i] = processes->all[--processes->count];
		if (fate == FATE_ENDED)
			report_end(exits, &process, listener);
	}

	if (exits->lost) {
		exits->lost = false;
		tasks_scan_proc(note_if_named, exits, 0);
		progress_warn(
			exits->progress,
			"tasks came and went faster than an exit trigger could follow, so it may "
			"have missed a short-lived process");
	}
	exits->look_again_at = is_pending(exits) ? monotonic_ms() + ALARM_POLL_MS : UINT64_MAX;
}
