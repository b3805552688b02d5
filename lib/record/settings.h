/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a session is asked to do. options.h fills it in. */
#ifndef FLYREC_RECORD_SETTINGS_H
#define FLYREC_RECORD_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/cpus.h"
#include "base/error.h"
#include "base/strlist.h"
#include "kernel/probes.h"

#define SESSION_NAME_MAX 40
#define SETTINGS_MAX_BUFFERS 16
#define MIN_FREE_DEFAULT UINT64_MAX
#define ADOPT_TOP "top"

/* Events that are named together, or a probe, with what applies to them. */
struct selection {
	char *pattern; /* NULL for a probe */
	struct probe probe;
	bool excluded;
	char *filter;
	struct strlist triggers;
};

struct buffer_settings {
	char name[SESSION_NAME_MAX + 1]; /* "" for the main one */
	struct selection *selections;
	size_t selection_count;
	uint64_t size; /* 0 for the default, or for an adopted buffer's own */
	struct cpus *cpus;
	struct strlist pids;
	bool children;
	bool stacks;

	char *tracer;
	struct strlist functions;
	struct strlist not_functions;
	char *module;
	struct strlist options;
};

struct settings {
	struct buffer_settings buffers[SETTINGS_MAX_BUFFERS];
	size_t buffer_count;
	size_t current_buffer; /* these three say what the next option applies to */
	size_t first_open_selection;
	bool excluding;

	bool ignore_missing;
	bool all_formats;
	bool function_stacks;
	bool no_function_tracer;
	struct strlist graph_functions;
	int64_t graph_depth; /* -1 leaves it alone */

	bool only_command;
	int64_t command_pid;
	int64_t client_pid; /* kept out of the trace, like the daemon; or 0 */
	bool trace_recorder;

	uint64_t subbuffer_size; /* 0 for the kernel's */
	char *clock;		 /* NULL for the kernel's */
	bool top;
	bool markers;
	char *adopt;
	bool extract;

	int64_t priority;	  /* 0 for none */
	int64_t poll_interval_us; /* 0 to be woken by the kernel */
	struct cpus *recorder_cpus;
	uint64_t sync_interval_ms;
	uint64_t queue_size;

	char *output; /* NULL for a name in the state directory */
	bool symbols;
	bool tgids;
	bool date;
	int64_t time_offset;
	bool strict;
	uint64_t duration_ms; /* 0 for no end */
	uint64_t max_size;    /* 0 for no limit */
	uint64_t min_free;

	const char *privileged; /* the key of an option that only root may use, or NULL */
};

void settings_init(struct settings *settings);
void settings_clear(struct settings *settings);

/* Names the options that do not go together. */
int settings_check(const struct settings *settings, struct error *error);

uint64_t buffer_settings_size(const struct buffer_settings *buffer);

/* The most kernel memory that the session holds on a machine with @cpus. */
uint64_t settings_memory(const struct settings *settings, uint32_t cpus);

/* Such a tracer keeps its worst case as text, in place of a stream of events. */
bool tracer_measures_latency(const char *tracer);

/* Whether it records a function's calls, and so has use for lists of functions. */
bool tracer_follows_functions(const char *tracer);

/* A name goes into paths and logs, so it is kept plain. @what is "session" or "buffer". */
int settings_check_name(const char *what, const char *name, struct error *error);

uint64_t machine_memory(void);

#endif
