/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/exits.h"

#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "base/thread.h"
#include "format/event.h"
#include "kernel/probes.h"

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

struct exits {
	struct alarm *alarm;
	const struct strlist *names;
	struct event_type *types[RECORD_KINDS]; /* NULL for a probe that could not be made */
	struct processes processes;
	struct record *records; /* read, and not yet applied */
	size_t record_count;
	bool lost;
};

int exits_parse_name(const char *text, char name[TASK_NAME_SIZE], struct error *error)
{
	text_format(name, TASK_NAME_SIZE, "%s", text[0] == '/' ? path_name(text) : text);
	if (!name[0])
		return error_usage(error, "expected the name of a process, as in exit:nginx");
	if (strchr(name, '"') && strchr(name, '\''))
		return error_usage(error,
				   "the kernel cannot match a name that has both kinds of quote");
	if (!text_is_utf8(name))
		return error_usage(error, "the kernel would cut that name within a character");
	return 0;
}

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

struct formatted exits_describe(const struct process *process)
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

/* A thread that is ended with its process passes the status of the whole process. */
int exits_define_probe(struct instance *instance, const char *group, struct error *error)
{
	static char place[] = "do_exit status=$arg1:s32";
	const struct probe probe = { PROBE_KERNEL, "p", PROBE_NAME, place };

	if (event_exists(instance, event_of(RECORD_STATUS, group).text))
		return 0;
	return probe_create(&probe, group, instance->tracing, instance->undo, error);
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

int exits_enable(struct instance *instance, const char *group, const struct strlist *names,
		 struct error *error)
{
	for (enum record_kind kind = 0; kind < RECORD_KINDS; kind++) {
		struct formatted event = event_of(kind, group);

		if ((kind != RECORD_STATUS || event_exists(instance, event.text)) &&
		    enable_kind(instance, kind, event.text, names, error) < 0)
			return -1;
	}
	return 0;
}

struct exits *exits_open(const struct instance *instance, struct alarm *alarm, const char *group,
			 const struct strlist *names, struct error *error)
{
	struct exits *exits = alloc_zeroed(sizeof(*exits), error);

	if (!exits)
		return NULL;

	exits->alarm = alarm;
	exits->names = names;
	for (enum record_kind kind = 0; kind < RECORD_KINDS; kind++) {
		struct formatted event = event_of(kind, group);

		if (kind == RECORD_STATUS && !event_exists(instance, event.text))
			continue;

		exits->types[kind] = event_get_type(instance, event.text, error);
		if (!exits->types[kind]) {
			exits_close(exits);
			return NULL;
		}
	}
	return exits;
}

void exits_close(struct exits *exits)
{
	if (!exits)
		return;

	for (enum record_kind kind = 0; kind < RECORD_KINDS; kind++)
		event_type_free(exits->types[kind]);
	free(exits->processes.all);
	free(exits->records);
	free(exits);
}

static struct process *find_process(const struct exits *exits, uint64_t pid)
{
	for (size_t i = 0; i < exits->processes.count; i++)
		if (exits->processes.all[i].pid == pid)
			return &exits->processes.all[i];
	return NULL;
}

static void drop_process(struct exits *exits, struct process *process)
{
	*process = exits->processes.all[--exits->processes.count];
}

/* Does nothing for a known pid. */
static void add_process(struct exits *exits, const struct process *process)
{
	struct processes *processes = &exits->processes;
	struct process *all;

	if (find_process(exits, process->pid))
		return;

	all = array_make_room(processes->all, processes->count, sizeof(*all));
	exits->lost |= !all;
	if (!all)
		return;
	processes->all = all;
	all[processes->count++] = *process;
}

static void note_if_named(void *context, const struct task_sighting *task)
{
	struct exits *exits = context;
	struct process process = { .pid = task->pid, .status = EXIT_STATUS_UNKNOWN };
	struct task_state state;

	if (task->pid != task->sibling || !strlist_contains(exits->names, task->name) ||
	    !tasks_get_state(task->pid, &state) || (state.exited && state.threads < 2))
		return;

	text_format(process.name, sizeof(process.name), "%s", task->name);
	process.exited_ns = state.exited ? monotonic_ns() : 0;
	add_process(exits, &process);
}

void exits_scan(struct exits *exits)
{
	tasks_scan_proc(note_if_named, exits, 0);
}

void exits_get_processes(const struct exits *exits, struct processes *copy)
{
	size_t count = exits->processes.count;

	free(copy->all);
	copy->all = calloc(count + 1, sizeof(*copy->all));
	copy->count = copy->all ? count : 0;
	for (size_t i = 0; i < copy->count; i++)
		copy->all[i] = exits->processes.all[i];
}

void exits_add_processes(struct exits *exits, const struct processes *processes)
{
	for (size_t i = 0; i < processes->count; i++)
		add_process(exits, &processes->all[i]);
}

static void keep_record(void *context, const struct trace_event *raw)
{
	struct exits *exits = context;
	enum record_kind kind = 0;
	struct record *records, *record;
	struct line name;

	while (kind < RECORD_KINDS && !event_is(raw, exits->types[kind]))
		kind++;
	if (kind == RECORD_KINDS)
		return;

	records = array_make_room(exits->records, exits->record_count, sizeof(*records));
	exits->lost |= !records;
	if (!records)
		return;

	exits->records = records;
	record = &records[exits->record_count++];
	*record = (struct record){
		.kind = kind,
		.time_ns = raw->timestamp,
		.pid = event_subject(exits->types[kind], raw),
		.status = (int32_t)event_number(exits->types[kind], raw, "status"),
	};
	name = field_string(event_type_field(exits->types[kind], sources[kind].name_field), raw);
	text_format(record->name, sizeof(record->name), "%.*s", name.length, name.start);
}

/* After an exec or a rename, the process has the name for good, and is not just a parent's copy. */
static void apply_naming(struct exits *exits, const struct record *record)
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

static void apply_record(struct exits *exits, const struct record *record)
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

	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns ? -1 : 1;
	return (int)a->kind - (int)b->kind;
}

/* A record from after @until may follow one that came to another CPU's ring after that was read. */
static void apply_records(struct exits *exits, uint64_t until)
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

static enum fate find_fate(const struct exits *exits, struct process *process)
{
	uint64_t now = monotonic_ns();
	struct task_state state;

	/* A process that is gone without a record ended under another name, unless records were
	 * lost. */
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

bool exits_collect(struct exits *exits, bool last, exits_ended_fn *ended, void *context)
{
	struct processes *processes = &exits->processes;
	uint64_t until;
	bool whole;

	/* This comes first, so that the rings hold all records of those that are gone. */
	for (size_t i = 0; i < processes->count; i++)
		processes->all[i].gone = !tasks_pid_lives((uint32_t)processes->all[i].pid);

	until = last ? UINT64_MAX : monotonic_ns();
	exits->lost |= alarm_collect(exits->alarm, keep_record, exits) > 0;
	apply_records(exits, until);

	for (size_t i = processes->count; i--;) {
		enum fate fate = find_fate(exits, &processes->all[i]);
		struct process process = processes->all[i];

		if (fate != FATE_OPEN)
			drop_process(exits, &processes->all[i]);
		if (fate == FATE_ENDED)
			ended(context, &process);
	}

	whole = !exits->lost;
	exits->lost = false;
	if (!whole)
		exits_scan(exits);
	return whole;
}

bool exits_are_pending(const struct exits *exits)
{
	for (size_t i = 0; i < exits->processes.count; i++)
		if (exits->processes.all[i].exited_ns)
			return true;
	return exits->record_count > 0;
}
