/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How each kind of option reads its value into a field of the settings. The table names them. */
#ifndef FLYREC_OPTIONS_OPTION_VALUES_H
#define FLYREC_OPTIONS_OPTION_VALUES_H

#include "options/settings.h"

typedef int option_reader(struct settings *settings, void *field, const char *value,
			  struct error *error);

/* Into a bool, a string that is freed, or a list. */
option_reader read_switch, read_word, read_words;

/* Sizes and times, into a uint64_t, and numbers into an int64_t. */
option_reader read_buffer_size, read_subbuffer_size, read_max_size, read_min_free, read_queue_size;
option_reader read_syscall_data, read_duration, read_sync_interval;
option_reader read_count, read_priority, read_time_offset, read_poll;

/* Into a struct cpus that is freed. */
option_reader read_cpu_list, read_cpu_mask;

option_reader read_tracer, read_functions, read_pids, read_output, read_kallsyms, read_file_version;

option_reader read_mode, read_window, read_limit, read_delay, read_rotate_time, read_file_count;
option_reader read_session_trigger, read_trigger_action;

/* Those whose meaning depends on their place; the field is the current buffer's settings. */
option_reader read_event, read_kprobe, read_uprobe, read_filter, read_trigger, read_buffer;

#endif
