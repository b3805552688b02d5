/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "options/option-values.h"

#include <grp.h>
#include <string.h>
#include <strings.h>

#include "base/program.h"
#include "base/text.h"
#include "base/units.h"
#include "kernel/cgroup.h"
#include "kernel/controls.h"
#include "kernel/functions.h"

#define SEPARATORS ", \t"
#define DEFAULT_POLL_INTERVAL_US 1000

/* Each cgroup or unit is read ten times a second. */
#define FOLLOWED_MAX 16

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

int read_switch(const struct option_input *input, struct error *error)
{
	return value_switch(input->value, input->field, error);
}

int read_word(const struct option_input *input, struct error *error)
{
	if (check_plain(input->value, "/: \t", error) < 0)
		return -1;
	return alloc_replace(input->field, input->value, error);
}

int read_words(const struct option_input *input, struct error *error)
{
	if (check_plain(input->value, "/.", error) < 0)
		return -1;
	return add_words(input->field, input->value, SEPARATORS, error);
}

int read_size(const struct option_input *input, struct error *error)
{
	const struct option_range *range = &input->range;

	return value_size(input->value, range->bare_unit, (uint64_t)range->least,
			  (uint64_t)range->most, input->field, error);
}

int read_duration(const struct option_input *input, struct error *error)
{
	return value_duration(input->value, (uint64_t)input->range.least, input->field, error);
}

int read_microseconds(const struct option_input *input, struct error *error)
{
	return value_microseconds(input->value, input->field, error);
}

int read_number(const struct option_input *input, struct error *error)
{
	return value_number(input->value, input->range.least, input->range.most, input->field,
			    error);
}

int read_poll(const struct option_input *input, struct error *error)
{
	int64_t *interval = input->field;
	bool on;

	if (value_switch(input->value, &on, error) < 0)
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

int read_cpu_list(const struct option_input *input, struct error *error)
{
	struct cpus cpus;

	if (!cpus_parse_list(input->value, &cpus))
		return error_usage(error, "'%.64s' is not a list such as 0-3,8", input->value);
	return set_cpus(input->field, &cpus, error);
}

int read_cpu_mask(const struct option_input *input, struct error *error)
{
	struct cpus cpus;

	if (!cpus_parse_mask(input->value, &cpus))
		return error_usage(error, "'%.64s' is not a hexadecimal mask, or -1", input->value);
	return set_cpus(input->field, &cpus, error);
}

/* Marks the session as root's alone because of one value, which the refusal will name. */
static int require_root(struct settings *settings, const char *key, const char *value,
			struct error *error)
{
	if (alloc_replace(&settings->privileged_use, text_printf("%s '%.64s'", key, value).text,
			  error) < 0)
		return -1;
	settings->privileged = settings->privileged_use;
	return 0;
}

/* Other tracers need root: mmiotrace takes CPUs offline, and hwlat spins with interrupts off. */
int read_tracer(const struct option_input *input, struct error *error)
{
	bool harmless = tracer_follows_functions(input->value) || strcmp(input->value, "nop") == 0;

	if (!harmless && require_root(input->settings, "tracer", input->value, error) < 0)
		return -1;
	return read_word(input, error);
}

int read_functions(const struct option_input *input, struct error *error)
{
	const struct strlist *list = input->field;
	size_t first = list->count;

	if (add_words(input->field, input->value, " \t", error) < 0)
		return -1;

	for (size_t i = first; i < list->count; i++)
		if (function_pattern_is_command(list->items[i]) &&
		    require_root(input->settings, "function", list->items[i], error) < 0)
			return -1;
	return 0;
}

int read_group(const struct option_input *input, struct error *error)
{
	char entry[64 * KIB];
	struct group group, *found = NULL;

	getgrnam_r(input->value, &group, entry, sizeof(entry), &found);
	if (!found)
		return error_usage(error, "there is no group '%.64s'", input->value);

	*(gid_t *)input->field = found->gr_gid;
	return 0;
}

int read_pids(const struct option_input *input, struct error *error)
{
	if (input->value[strspn(input->value, "0123456789" SEPARATORS)])
		return error_usage(error, "'%.64s' is not a list of process ids", input->value);
	return add_words(input->field, input->value, SEPARATORS, error);
}

int read_program(const struct option_input *input, struct error *error)
{
	return program_parse(input->value, input->field, error);
}

static int add_followed(struct strlist *list, const char *name, struct error *error)
{
	if (list->count >= FOLLOWED_MAX)
		return error_usage(error, "more than %d values", FOLLOWED_MAX);
	return strlist_add(list, name) < 0 ? error_no_memory(error) : 0;
}

int read_cgroup(const struct option_input *input, struct error *error)
{
	char path[PATH_MAX];

	if (cgroup_parse_path(input->value, path, error) < 0)
		return -1;
	return add_followed(input->field, path, error);
}

int read_unit(const struct option_input *input, struct error *error)
{
	char unit[NAME_MAX + 1];

	if (cgroup_parse_unit(input->value, unit, error) < 0)
		return -1;
	return add_followed(input->field, unit, error);
}

int read_output(const struct option_input *input, struct error *error)
{
	if (settings_check_output(input->value, error) < 0)
		return -1;
	return alloc_replace(input->field, input->value, error);
}

/* Returns the index of @value among @names, or -1. */
static int choose(const char *value, const char *const *names, int count, struct error *error)
{
	for (int i = 0; i < count; i++)
		if (strcasecmp(value, names[i]) == 0)
			return i;

	error_usage(error, "'%.64s' is not", value);
	for (int i = 0; i < count - 1; i++)
		error_append(error, "%s %s", i ? "," : "", names[i]);
	return error_append(error, " or %s", names[count - 1]);
}

int read_kallsyms(const struct option_input *input, struct error *error)
{
	int choice = choose(input->value, symbol_choice_names, SYMBOL_CHOICES, error);

	if (choice >= 0)
		input->settings->symbols = (enum symbol_choice)choice;
	input->settings->symbols_chosen = true;
	return MIN(choice, 0);
}

int read_preset(const struct option_input *input, struct error *error)
{
	const struct preset **chosen = input->field;

	*chosen = NULL;
	for (size_t i = 0; i < preset_count; i++)
		if (strcasecmp(input->value, presets[i].name) == 0)
			*chosen = &presets[i];
	if (*chosen || strcasecmp(input->value, PRESET_NONE) == 0)
		return 0;

	error_usage(error, "'%.64s' is not", input->value);
	for (size_t i = 0; i < preset_count; i++)
		error_append(error, "%s %s", i ? "," : "", presets[i].name);
	return error_append(error, " or " PRESET_NONE);
}

int read_mode(const struct option_input *input, struct error *error)
{
	static const char *const names[] = { "stream", "flight" };
	int choice = choose(input->value, names, ARRAY_SIZE(names), error);

	if (choice >= 0)
		input->settings->mode = (enum session_mode)(MODE_STREAM + choice);
	return MIN(choice, 0);
}

int read_transfer(const struct option_input *input, struct error *error)
{
	static const char *const names[] = { "splice", "copy" };
	int choice = choose(input->value, names, ARRAY_SIZE(names), error);

	if (choice >= 0)
		input->settings->transfer = (enum transfer)(TRANSFER_SPLICE + choice);
	return MIN(choice, 0);
}

int read_window(const struct option_input *input, struct error *error)
{
	input->settings->mode = MODE_FLIGHT;
	return read_size(input, error);
}

int read_trigger_group(const struct option_input *input, struct error *error)
{
	*(gid_t *)input->field = NO_GROUP;
	return strcmp(input->value, "none") == 0 ? 0 : read_group(input, error);
}

int read_trigger_action(const struct option_input *input, struct error *error)
{
	static const char *const names[] = { "dump", "start", "stop", "rotate" };
	int choice = choose(input->value, names, ARRAY_SIZE(names), error);

	if (choice >= 0)
		input->settings->action = (enum trigger_action)(ACTION_DUMP + choice);
	return MIN(choice, 0);
}

int read_session_trigger(const struct option_input *input, struct error *error)
{
	CLEANUP(trigger_spec_clear) struct trigger_spec spec = { 0 };
	struct settings *settings = input->settings;

	if (trigger_spec_parse(&spec, input->value, error) < 0)
		return -1;
	if (settings_have_trigger_like(settings, &spec))
		return 0;

	/* Its tables take megabytes of kernel memory, which no limit of the daemon's covers. */
	if (spec.kind == TRIGGER_LATENCY && require_root(settings, "trigger", spec.text, error) < 0)
		return -1;
	if (settings->trigger_count == SETTINGS_MAX_TRIGGERS)
		return error_usage(error, "a session has %d triggers at most",
				   SETTINGS_MAX_TRIGGERS);

	settings->triggers[settings->trigger_count++] = spec;
	spec = (struct trigger_spec){ 0 };
	return 0;
}

int read_file_version(const struct option_input *input, struct error *error)
{
	return storage_parse_version(input->field, input->value, error);
}

int read_compression(const struct option_input *input, struct error *error)
{
	return storage_parse_compression(input->field, input->value, error);
}
