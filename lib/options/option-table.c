/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <fcntl.h>

#include "options/option-values.h"

#define ROOT OPTION_PRIVILEGED

/* Where an option's value goes: a field of the session's settings, or of the current buffer's. */
#define SESSION(traits, reader, member) (traits), reader, .field = offsetof(struct settings, member)
#define BUFFER(traits, reader, member) \
	(traits) | OPTION_IN_BUFFER, reader, .field = offsetof(struct buffer_settings, member)
#define WHOLE_BUFFER(traits, reader) (traits) | OPTION_IN_BUFFER, reader, .field = 0

/* Sizes are in bytes and times in milliseconds. With KIB_RANGE, a size without a unit is KiB. */
#define RANGE(least, most) .range = { least, most, 1 }
#define KIB_RANGE(least, most) .range = { least, most, KIB }
#define MINIMUM(least) RANGE(least, INT64_MAX)
/* A smaller size is almost certainly missing its unit. */
#define SMALLEST_LIMIT (64 * KIB)

const struct option_spec option_specs[] = {
	{ "event", 'e', "EVENT", "a name, system, system:name, glob or all (default: sched, irq)",
	  WHOLE_BUFFER(0, read_event) },
	{ "filter", 'f', "FILTER", "record the last event only if this is true",
	  WHOLE_BUFFER(0, read_filter) },
	{ "event-trigger", 'R', "TRIGGER", "give the last event a kernel trigger",
	  WHOLE_BUFFER(ROOT, read_trigger) },
	{ "exclude", 'v', NULL, "leave out the events that follow",
	  SESSION(0, read_switch, excluding) },
	{ "ignore-missing", 'i', NULL, "skip events that this kernel lacks",
	  SESSION(0, read_switch, ignore_missing) },
	{ "all-formats", 'a', NULL, "save the format of every event",
	  SESSION(0, read_switch, all_formats) },
	{ "stacktrace", 'T', NULL, "add a stack trace to each event",
	  BUFFER(0, read_switch, stacks) },
	{ "syscall-data", 0, "SIZE", "user memory that a system call's event may hold (default: 0)",
	  SESSION(ROOT, read_size, syscall_data), RANGE(0, 4 * KIB) },
	{ "kprobe", 0, "PROBE", "record '[p|r[:NAME]] SYMBOL [ARGUMENTS]'",
	  WHOLE_BUFFER(ROOT, read_kprobe) },
	{ "uprobe", 0, "PROBE", "record '[p|r[:NAME]] /PATH:OFFSET [ARGUMENTS]'",
	  WHOLE_BUFFER(ROOT, read_uprobe) },

	{ "tracer", 'p', "TRACER", "function, function_graph, wakeup and so on",
	  BUFFER(0, read_tracer, tracer) },
	{ "function", 'l', "PATTERN", "trace only these functions",
	  BUFFER(0, read_functions, functions) },
	{ "not-function", 'n', "PATTERN", "do not trace these functions",
	  BUFFER(0, read_functions, not_functions) },
	{ "graph-function", 'g', "PATTERN", "graph only these functions and what they call",
	  SESSION(ROOT, read_functions, graph_functions) },
	{ "module", 0, "MODULE", "trace only this module's functions",
	  BUFFER(0, read_word, module) },
	{ "max-graph-depth", 0, "DEPTH", "graph calls only to this depth",
	  SESSION(ROOT, read_number, graph_depth), RANGE(0, INT_MAX) },
	{ "func-stack", 0, NULL, "add a stack trace to each function; needs -l",
	  SESSION(ROOT, read_switch, function_stacks) },
	{ "no-function-trace", 'd', NULL, "keep a latency tracer from tracing functions",
	  SESSION(0, read_switch, no_function_tracer) },
	{ "option", 'O', "[no]OPTION", "set or clear one of ftrace's options",
	  BUFFER(ROOT, read_words, options) },

	{ "pid", 'P', "PID", "trace only this process, with its threads",
	  BUFFER(0, read_pids, pids) },
	{ "only-command", 'F', NULL, "trace only COMMAND",
	  SESSION(OPTION_OF_RECORD, read_switch, only_command) },
	{ "command-pid", 0, "PID", "the process that -F means",
	  SESSION(OPTION_INTERNAL, read_number, command_pid), RANGE(0, INT_MAX) },
	{ "children", 'c', NULL, "with -F or -P, also trace what they start",
	  BUFFER(0, read_switch, children) },
	{ "no-filter", 0, NULL, "trace the recorder too", SESSION(0, read_switch, trace_recorder) },
	{ "cpumask", 'M', "HEXMASK", "trace only these CPUs", BUFFER(0, read_cpu_mask, cpus) },
	{ "cpus", 0, "LIST", "trace only these CPUs, as in 0-3,8", BUFFER(0, read_cpu_list, cpus) },

	{ "buffer", 'B', "NAME", "add a buffer; the flags that follow are for it",
	  WHOLE_BUFFER(0, read_buffer) },
	{ "buffer-size", 'b', "SIZE", "each CPU's ring; KiB when bare (default: 1408)",
	  BUFFER(0, read_size, size), KIB_RANGE(KIB, TIB) },
	{ "subbuf-size", 0, "SIZE", "the rings' pages; KiB when bare",
	  SESSION(0, read_size, subbuffer_size), KIB_RANGE(4 * KIB, 512 * KIB) },
	{ "clock", 'C', "CLOCK", "the clock of the timestamps", SESSION(0, read_word, clock) },
	{ "top", 0, NULL, "record the top-level buffer, if it is idle",
	  SESSION(ROOT, read_switch, top) },
	{ "markers", 0, NULL, "also record applications' top-level markers",
	  SESSION(0, read_switch, markers) },
	{ "adopt", 0, "top|INSTANCE",
	  "record an existing buffer, keeping its settings and contents",
	  SESSION(ROOT, read_word, adopt) },
	{ "extract", 0, NULL, "save what the adopted buffer holds, and end",
	  SESSION(ROOT | OPTION_INTERNAL, read_switch, extract) },

	{ "priority", 'r', "PRIORITY", "run the recorder at this real-time priority",
	  SESSION(ROOT, read_number, priority), RANGE(0, 99) },
	{ "poll", 0, NULL, "poll the rings, so that traced CPUs are never interrupted",
	  SESSION(0, read_poll, poll_interval_us) },
	{ "poll-interval", 's', "MICROSECONDS", "poll this often (default with --poll: 1000)",
	  SESSION(0, read_number, poll_interval_us), RANGE(0, INT_MAX) },
	{ "recorder-cpus", 0, "LIST", "run the recorder on these CPUs",
	  SESSION(ROOT, read_cpu_list, recorder_cpus) },
	{ "sync-interval", 0, "TIME", "time between checkpoints (default: 1s)",
	  SESSION(0, read_duration, sync_interval_ms), MINIMUM(10) },
	{ "queue-size", 0, "SIZE", "memory for pages that wait for the disk (default: up to 128M)",
	  SESSION(0, read_size, queue_size), RANGE(2 * MIB, 4 * GIB) },

	{ "output", 'o', "FILE", "the trace file", SESSION(OPTION_ANY_TEXT, read_output, output) },
	{ "single-file", 0, NULL, "refuse to be rotated or dumped into a second file",
	  SESSION(OPTION_INTERNAL, read_switch, single_file) },
	{ "date", 0, NULL, "make timestamps show the time of day", SESSION(0, read_switch, date) },
	{ "ts-offset", 0, "NANOSECONDS", "add this to every timestamp",
	  SESSION(0, read_number, time_offset), RANGE(INT64_MIN, INT64_MAX) },
	{ "file-version", 0, "6", "the only version that flyrec writes",
	  .apply = read_file_version },
	{ "kallsyms", 0, "full|used|none", "which of the kernel's symbols to keep (default: full)",
	  SESSION(0, read_kallsyms, symbols) },
	{ "tgids", 0, NULL, "save each thread's process, for gpuvis",
	  SESSION(0, read_switch, tgids) },
	{ "duration", 0, "TIME", "stop after this long", SESSION(0, read_duration, duration_ms),
	  MINIMUM(1) },
	{ "max-size", 0, "SIZE", "stop when the file is this large",
	  SESSION(0, read_size, max_size), MINIMUM(1) },
	{ "min-free", 0, "SIZE", "stop when the disk has only this left (default: 5%, at most 1G)",
	  SESSION(0, read_size, min_free), MINIMUM(0) },
	{ "strict", 0, NULL, "exit with status 3 if events were lost",
	  SESSION(0, read_switch, strict) },

	{ "mode", 0, "stream|flight", "write all events, or keep the latest in memory until a dump",
	  SESSION(0, read_mode, mode) },
	{ "window", 'm', "SIZE", "flight mode, with this ring for each CPU; KiB when bare",
	  BUFFER(0, read_window, size), KIB_RANGE(KIB, TIB) },
	{ "rotate-size", 0, "SIZE", "start a new file at this size",
	  SESSION(0, read_size, rotate_size), MINIMUM(SMALLEST_LIMIT) },
	{ "rotate-time", 0, "TIME", "start a new file this often",
	  SESSION(0, read_duration, rotate_time_ms), MINIMUM(100) },
	{ "keep-files", 0, "COUNT", "delete the session's oldest files beyond this count",
	  SESSION(0, read_number, keep_files), RANGE(1, INT_MAX) },
	{ "keep-size", 0, "SIZE", "delete the session's oldest files beyond this total",
	  SESSION(0, read_size, keep_size), MINIMUM(SMALLEST_LIMIT) },
	{ "trigger", 0, "SPEC",
	  "EVENT [if FILTER], marker:TEXT, traceoff or 'pressure:io 200ms/2s'",
	  SESSION(0, read_session_trigger, triggers) },
	{ "trigger-action", 0, "dump|start|stop|rotate", "what a trigger does (default: dump)",
	  SESSION(0, read_trigger_action, action) },
	{ "trigger-delay", 0, "TIME", "act this long after a trigger fires",
	  SESSION(0, read_duration, trigger_delay_ms), MINIMUM(0) },
	{ "trigger-interval", 0, "TIME", "the least time between two firings (default: 10s)",
	  SESSION(0, read_duration, trigger_interval_ms), MINIMUM(0) },
};

const size_t option_spec_count = ARRAY_SIZE(option_specs);
