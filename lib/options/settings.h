/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a session is asked to do. options.h fills it in. */
#ifndef FLYREC_OPTIONS_SETTINGS_H
#define FLYREC_OPTIONS_SETTINGS_H

#include <sys/types.h>

#include "base/cpus.h"
#include "format/compression.h"
#include "kernel/probes.h"
#include "options/preset.h"
#include "options/trigger-spec.h"

#define SESSION_NAME_MAX 40
#define SETTINGS_MAX_BUFFERS 16
#define SETTINGS_MAX_TRIGGERS 16
#define MIN_FREE_DEFAULT UINT64_MAX
#define SYSCALL_DATA_UNCHOSEN UINT64_MAX
#define PRIORITY_DEFAULT (-1)
#define NO_GROUP ((gid_t) - 1)
#define ADOPT_TOP "top"
#define LATENCY_IS_ONE_FILE \
	"a latency tracer keeps one worst case, which cannot be dumped or rotated"

enum symbol_choice { SYMBOLS_FULL, SYMBOLS_USED, SYMBOLS_NONE, SYMBOL_CHOICES };
extern const char *const symbol_choice_names[SYMBOL_CHOICES];

/* Unless they are chosen, these two follow from the other options. */
enum session_mode { MODE_UNCHOSEN, MODE_STREAM, MODE_FLIGHT };
enum transfer { TRANSFER_UNCHOSEN, TRANSFER_SPLICE, TRANSFER_COPY };
enum trigger_action { ACTION_UNCHOSEN, ACTION_DUMP, ACTION_START, ACTION_STOP, ACTION_ROTATE };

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
	const struct preset *preset;	 /* or NULL */
	struct selection *selections;
	size_t selection_count;
	uint64_t size; /* 0 for the default, or for an adopted buffer's own */
	struct cpus *cpus;
	struct strlist pids;
	struct strlist cgroups;
	struct strlist units;
	bool children;
	bool stacks;
	bool takes_user_stacks; /* the buffer that --user-stacks adds */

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
	uint64_t syscall_data;
	bool user_stacks;
	bool function_stacks;
	bool no_function_tracer;
	struct strlist graph_functions;
	int64_t graph_depth;	     /* -1 leaves it alone */
	uint64_t graph_threshold_us; /* 0 leaves it alone */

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

	int64_t priority;	  /* 0 for none, or PRIORITY_DEFAULT */
	int64_t poll_interval_us; /* 0 to be woken by the kernel */
	struct cpus *recorder_cpus;
	uint64_t sync_interval_ms;
	uint64_t queue_size;
	enum transfer transfer;

	char *output;	  /* NULL for a name in the state directory */
	gid_t group;	  /* that may read the files, or NO_GROUP */
	bool single_file; /* for `-o -`, which can send only one file */
	bool stream;	  /* these two send the files, and store none */
	struct strlist send_to;
	struct storage storage;
	enum symbol_choice symbols;
	bool symbols_chosen;
	bool tgids;
	bool process_maps;     /* the client sends them */
	int64_t cmdlines_size; /* accepted for trace-cmd's scripts, and not used */
	bool date;
	int64_t time_offset;
	bool strict;
	uint64_t duration_ms; /* 0 for no end */
	uint64_t max_size;    /* 0 for no limit */
	uint64_t min_free;

	enum session_mode mode;
	uint64_t history_ms;   /* 0 for none */
	uint64_t history_size; /* 0 for the default */
	uint64_t rotate_size;  /* these four are 0 for no limit */
	uint64_t rotate_time_ms;
	int64_t keep_files;
	uint64_t keep_size;
	uint64_t keep_time_ms;
	bool persist;
	struct trigger_spec triggers[SETTINGS_MAX_TRIGGERS];
	size_t trigger_count;
	gid_t trigger_group; /* that may fire app triggers, or NO_GROUP */
	enum trigger_action action;
	uint64_t trigger_delay_ms;
	uint64_t trigger_interval_ms;
	bool has_hook; /* these two come from the configuration, not from options */
	bool unattended;
	bool detached; /* no client stays, so nobody sees a file being replaced */
	bool starts_paused;
	bool after_fault; /* the daemon has restarted the session by itself */

	/* An option that only root may use, without its dashes; or NULL. */
	const char *privileged;
	char *privileged_use; /* owns that text if it also names a value */
};

void settings_init(struct settings *settings);
void settings_clear(struct settings *settings);

/* Adds the defaults of a session that outlives its client. Call it after the last option. */
void settings_detach(struct settings *settings);

/* The buffer of --user-stacks is the last and follows the first, so each option makes it anew. */
void settings_drop_stack_buffer(struct settings *settings);
int settings_add_stack_buffer(struct settings *settings, struct error *error);

/* Names the options that do not go together. */
int settings_check(const struct settings *settings, struct error *error);

bool settings_is_flight(const struct settings *settings);
bool settings_copies(const struct settings *settings);
bool settings_sends(const struct settings *settings);
bool settings_rotates(const struct settings *settings);
enum trigger_action settings_action(const struct settings *settings);
bool settings_has_trigger(const struct settings *settings, enum trigger_kind kind);

/* Whether @settings has a trigger with the text of @spec. */
bool settings_have_trigger_like(const struct settings *settings, const struct trigger_spec *spec);

/* Whether some trigger has its events recorded in the main buffer. */
bool settings_triggers_use_events(const struct settings *settings);

/* Whether no events, preset or tracer are chosen. */
bool settings_use_default_events(const struct settings *settings);

/* Whether -g, --max-graph-depth or --graph-threshold is given, which are global in the kernel. */
bool settings_limit_graph(const struct settings *settings);

bool buffer_follows_cgroups(const struct buffer_settings *buffer);
bool buffer_traces_functions(const struct buffer_settings *buffer);

/* Whether -F, -P, --cgroup or --unit limits @buffer. */
bool settings_choose_tasks(const struct settings *settings, const struct buffer_settings *buffer);

uint64_t buffer_settings_size(const struct buffer_settings *buffer);

/* 0 without a history. */
uint64_t settings_history_size(const struct settings *settings);

/* The most memory that the session holds on a machine with @cpus. */
uint64_t settings_memory(const struct settings *settings, uint32_t cpus);

/* The first buffer that has this tracer; or NULL. */
const struct buffer_settings *settings_find_tracer(const struct settings *settings,
						   const char *tracer);

/* Whether -O sets or clears @option in some buffer. */
bool settings_have_option(const struct settings *settings, const char *option);

/* Whether an event trigger or a function pattern uses @command, such as "traceoff". */
bool settings_have_command(const struct settings *settings, const char *command);

int settings_check_output(const char *path, struct error *error);

/* A name goes into paths and logs, so it is kept plain. @what is "session" or "buffer". */
int settings_check_name(const char *what, const char *name, struct error *error);

#endif
