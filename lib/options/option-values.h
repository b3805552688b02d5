/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How each kind of option reads its value into a field of the settings. The table names them. */
#ifndef FLYREC_OPTIONS_OPTION_VALUES_H
#define FLYREC_OPTIONS_OPTION_VALUES_H

#include "options/options.h"

/* Into a bool, an allocated string, or a strlist. */
option_reader read_switch, read_word, read_words;

/* Within the option's range: sizes and durations into a uint64_t, numbers into an int64_t. */
option_reader read_size, read_duration, read_microseconds, read_number;

/* Into a strlist of a command line's words. */
option_reader read_program;

/* Into an allocated struct cpus. */
option_reader read_cpu_list, read_cpu_mask;

option_reader read_tracer, read_functions, read_pids, read_cgroup, read_unit, read_output,
	read_kallsyms, read_preset, read_file_version, read_compression;

option_reader read_group, read_poll, read_mode, read_transfer, read_window, read_session_trigger,
	read_trigger_action, read_trigger_group;

/* Options whose meaning depends on their position; the field is the current buffer's settings. */
option_reader read_event, read_kprobe, read_uprobe, read_fprobe, read_eprobe, read_synthetic,
	read_filter, read_trigger, read_buffer;

#endif
