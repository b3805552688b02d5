/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "options/option-values.h"

#include <string.h>
#include <strings.h>

#include "base/units.h"
#include "kernel/controls.h"
#include "kernel/functions.h"
#include "options/options.h"

#define SEPARATORS ", \t"
#define DEFAULT_POLL_INTERVAL_US 1000

static int set_text(char **field, const char *value, struct error *error)
{
	char *copy = strdup(value);

	if (!copy)
		return error_no_memory(error);

	free(*field);
	*field = copy;
	return 0;
}

static int add_words(struct strlist *list, const char *value, const char *separators,
		     struct error *error)
{
	if (!value[strspn(value, separators)])
		return error_usage(error, "needs a value");
	if (strlist_add_split(list, value, separators) < 0)
		return error_no_memory(error);
	if (list->count > OPTION_COUNT_MAX)
		return error_usage(error, "more than %d values", OPTION_COUNT_MAX);
	return 0;
}

/* A word may become part of a path in tracefs. */
static int check_plain(const char *value, const char *unwanted, struct error *error)
{
	if (strpbrk(value, unwanted) || value[0] == '.')
		return error_usage(error, "'%.64s' is not a plain name", value);
	return 0;
}

int read_switch(UNUSED struct settings *settings, void *field, const char *value,
		struct error *error)
{
	return value_switch(value, field, error);
}

int read_word(UNUSED struct settings *settings, void *field, const char *value, struct error *error)
{
	return check_plain(value, "/: \t", error) < 0 ? -1 : set_text(field, value, error);
}

int read_words(UNUSED struct settings *settings, void *field, const char *value,
	       struct error *error)
{
	return check_plain(value, "/.", error) < 0 ? -1 :
						     add_words(field, value, SEPARATORS, error);
}

int read_buffer_size(UNUSED struct settings *settings, void *field, const char *value,
		     struct error *error)
{
	return value_size(value, KIB, KIB, TIB, field, error);
}

int read_subbuffer_size(UNUSED struct settings *settings, void *field, const char *value,
			struct error *error)
{
	return value_size(value, KIB, 4 * KIB, 512 * KIB, field, error);
}

int read_max_size(UNUSED struct settings *settings, void *field, const char *value,
		  struct error *error)
{
	return value_size(value, 1, 1, UINT64_MAX, field, error);
}

int read_min_free(UNUSED struct settings *settings, void *field, const char *value,
		  struct error *error)
{
	return value_size(value, 1, 0, UINT64_MAX, field, error);
}

int read_syscall_data(UNUSED struct settings *settings, void *field, const char *value,
		      struct error *error)
{
	return value_size(value, 1, 0, 4 * KIB, field, error);
}

int read_queue_size(UNUSED struct settings *settings, void *field, const char *value,
		    struct error *error)
{
	return value_size(value, 1, 2 * MIB, 4 * GIB, field, error);
}

int read_duration(UNUSED struct settings *settings, void *field, const char *value,
		  struct error *error)
{
	return value_duration(value, 1, field, error);
}

int read_sync_interval(UNUSED struct settings *settings, void *field, const char *value,
		       struct error *error)
{
	return value_duration(value, 10, field, error);
}

int read_count(UNUSED struct settings *settings, void *field, const char *value,
	       struct error *error)
{
	return value_number(value, 0, INT_MAX, field, error);
}

int read_priority(UNUSED struct settings *settings, void *field, const char *value,
		  struct error *error)
{
	return value_number(value, 0, 99, field, error);
}

int read_time_offset(UNUSED struct settings *settings, void *field, const char *value,
		     struct error *error)
{
	return value_number(value, INT64_MIN, INT64_MAX, field, error);
}

int read_poll(UNUSED struct settings *settings, void *field, const char *value, struct error *error)
{
	int64_t *interval = field;
	bool on;

	if (value_switch(value, &on, error) < 0)
		return -1;
	if (!on || !*interval)
		*interval = on ? DEFAULT_POLL_INTERVAL_US : 0;
	return 0;
}

static int set_cpus(struct cpus **field, const struct cpus *cpus, struct error *error)
{
	if (cpus_is_empty(cpus))
		return error_usage(error, "names no CPU");
	if (!*field)
		*field = malloc(sizeof(*cpus));
	if (!*field)
		return error_no_memory(error);

	**field = *cpus;
	return 0;
}

int read_cpu_list(UNUSED struct settings *settings, void *field, const char *value,
		  struct error *error)
{
	struct cpus cpus;

	if (!cpus_parse_list(value, &cpus))
		return error_usage(error, "'%.64s' is not a list such as 0-3,8", value);
	return set_cpus(field, &cpus, error);
}

int read_cpu_mask(UNUSED struct settings *settings, void *field, const char *value,
		  struct error *error)
{
	struct cpus cpus;

	if (!cpus_parse_mask(value, &cpus))
		return error_usage(error, "'%.64s' is not a hexadecimal mask, or -1", value);
	return set_cpus(field, &cpus, error);
}

/* The others take CPUs offline, or hold them with interrupts off. */
int read_tracer(struct settings *settings, void *field, const char *value, struct error *error)
{
	if (!tracer_follows_functions(value) && strcmp(value, "nop") != 0)
		settings->privileged = "tracer with this value";
	return read_word(settings, field, value, error);
}

int read_functions(struct settings *settings, void *field, const char *value, struct error *error)
{
	const struct strlist *list = field;
	size_t first = list->count;

	if (add_words(field, value, " \t", error) < 0)
		return -1;

	for (size_t i = first; i < list->count; i++)
		if (function_pattern_is_command(list->items[i]))
			settings->privileged = "function with a command";
	return 0;
}

int read_pids(UNUSED struct settings *settings, void *field, const char *value, struct error *error)
{
	if (value[strspn(value, "0123456789" SEPARATORS)])
		return error_usage(error, "'%.64s' is not a list of process ids", value);
	return add_words(field, value, SEPARATORS, error);
}

int read_output(UNUSED struct settings *settings, void *field, const char *value,
		struct error *error)
{
	return settings_check_output(value, error) < 0 ? -1 : set_text(field, value, error);
}

/* Returns the index of @value among @names, or -1. */
static int choose(const char *value, const char *const *names, int count, struct error *error)
{
	for (int i = 0; i < count; i++)
		if (strcasecmp(value, names[i]) == 0)
			return i;

	error_usage(error, "'%.64s' is not", value);
	for (int i = 0; i < count; i++)
		error_append(error, "%s %s", i == 0 ? "" : i < count - 1 ? "," : " or", names[i]);
	return -1;
}

int read_kallsyms(struct settings *settings, UNUSED void *field, const char *value,
		  struct error *error)
{
	int choice = choose(value, symbol_choice_names, SYMBOL_CHOICES, error);

	if (choice >= 0)
		settings->symbols = (enum symbol_choice)choice;
	settings->symbols_chosen = true;
	return MIN(choice, 0);
}

int read_mode(struct settings *settings, UNUSED void *field, const char *value, struct error *error)
{
	static const char *const names[] = { "stream", "flight" };
	int choice = choose(value, names, ARRAY_SIZE(names), error);

	if (choice >= 0)
		settings->mode = (enum session_mode)(MODE_STREAM + choice);
	return MIN(choice, 0);
}

int read_window(struct settings *settings, void *field, const char *value, struct error *error)
{
	settings->mode = MODE_FLIGHT;
	return read_buffer_size(settings, field, value, error);
}

int read_trigger_action(struct settings *settings, UNUSED void *field, const char *value,
			struct error *error)
{
	static const char *const names[] = { "dump", "start", "stop", "rotate" };
	int choice = choose(value, names, ARRAY_SIZE(names), error);

	if (choice >= 0)
		settings->action = (enum trigger_action)(ACTION_DUMP + choice);
	return MIN(choice, 0);
}

int read_session_trigger(struct settings *settings, UNUSED void *field, const char *value,
			 struct error *error)
{
	struct trigger_spec spec;
	int result = trigger_spec_parse(&spec, value, error);
	bool known = false;

	for (size_t i = 0; i < settings->trigger_count && result == 0; i++)
		known |= strcmp(settings->triggers[i].text, spec.text) == 0;
	if (result == 0 && !known && settings->trigger_count == SETTINGS_MAX_TRIGGERS)
		result = error_usage(error, "a session has %d triggers at most",
				     SETTINGS_MAX_TRIGGERS);

	if (result < 0 || known)
		trigger_spec_clear(&spec);
	else
		settings->triggers[settings->trigger_count++] = spec;
	return result;
}

/* A smaller one is a size that lacks its unit. */
int read_limit(UNUSED struct settings *settings, void *field, const char *value,
	       struct error *error)
{
	return value_size(value, 1, 64 * KIB, UINT64_MAX, field, error);
}

int read_delay(UNUSED struct settings *settings, void *field, const char *value,
	       struct error *error)
{
	return value_duration(value, 0, field, error);
}

int read_rotate_time(UNUSED struct settings *settings, void *field, const char *value,
		     struct error *error)
{
	return value_duration(value, 100, field, error);
}

int read_file_count(UNUSED struct settings *settings, void *field, const char *value,
		    struct error *error)
{
	return value_number(value, 1, INT_MAX, field, error);
}

int read_file_version(UNUSED struct settings *settings, UNUSED void *field, const char *value,
		      struct error *error)
{
	if (strcmp(value, "6") != 0)
		return error_usage(error,
				   "flyrec writes version 6; `trace-cmd convert` makes others");
	return 0;
}
