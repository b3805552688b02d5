/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "record/options.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "base/value.h"

static int set_text(char **field, const char *value, struct error *error)
{
	char *copy = strdup(value);

	if (!copy)
		return error_no_memory(error);

	free(*field);
	*field = copy;
	return 0;
}

static int apply_event(struct settings *settings, const char *value, struct error *error)
{
	static const char separators[] = ", \t";

	if (!value[strspn(value, separators)])
		return error_usage(error, "names no event");
	if (strlist_add_split(&settings->events, value, separators) < 0)
		return error_no_memory(error);
	if (settings->events.count > OPTION_COUNT_MAX)
		return error_usage(error, "more than %d patterns", OPTION_COUNT_MAX);
	return 0;
}

static int apply_buffer_size(struct settings *settings, const char *value, struct error *error)
{
	return value_size(value, KIB, KIB, TIB, &settings->buffer_size, error);
}

static int apply_subbuffer_size(struct settings *settings, const char *value, struct error *error)
{
	return value_size(value, KIB, 4 * KIB, 512 * KIB, &settings->subbuffer_size, error);
}

static int apply_clock(struct settings *settings, const char *value, struct error *error)
{
	return set_text(&settings->clock, value, error);
}

static int apply_output(struct settings *settings, const char *value, struct error *error)
{
	const char *name = basename(value);

	if (strlen(value) >= PATH_MAX)
		return error_usage(error, "the path is longer than %d bytes", PATH_MAX - 1);
	if (!*name || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
		return error_usage(error, "'%s' is a directory; name a file in it", value);
	return set_text(&settings->output, value, error);
}

static int apply_kallsyms(struct settings *settings, const char *value, struct error *error)
{
	settings->symbols = strcasecmp(value, "full") == 0;
	if (!settings->symbols && strcasecmp(value, "none") != 0)
		return error_usage(error, "'%.64s' is neither full nor none", value);
	return 0;
}

static int apply_duration(struct settings *settings, const char *value, struct error *error)
{
	return value_duration(value, 1, &settings->duration_ms, error);
}

static int apply_sync_interval(struct settings *settings, const char *value, struct error *error)
{
	return value_duration(value, 10, &settings->sync_interval_ms, error);
}

static int apply_max_size(struct settings *settings, const char *value, struct error *error)
{
	return value_size(value, 1, 1, UINT64_MAX, &settings->max_size, error);
}

static int apply_min_free(struct settings *settings, const char *value, struct error *error)
{
	return value_size(value, 1, 0, UINT64_MAX, &settings->min_free, error);
}

static int apply_queue_size(struct settings *settings, const char *value, struct error *error)
{
	return value_size(value, 1, 2 * MIB, 4 * GIB, &settings->queue_size, error);
}

static int apply_strict(struct settings *settings, const char *value, struct error *error)
{
	return value_switch(value, &settings->strict, error);
}

const struct option_spec option_specs[] = {
	{ "event", 'e', "EVENT", "a name, system, system:name, glob or all (default: sched, irq)",
	  apply_event },
	{ "buffer-size", 'b', "SIZE", "each CPU's ring; KiB when bare (default: 1408)",
	  apply_buffer_size },
	{ "subbuf-size", 0, "SIZE", "the ring's pages; KiB when bare", apply_subbuffer_size },
	{ "clock", 'C', "CLOCK", "the clock of the timestamps", apply_clock },
	{ "output", 'o', "FILE", "the trace file", apply_output },
	{ "kallsyms", 0, "full|none", "whether to keep the kernel's symbols (default: full)",
	  apply_kallsyms },
	{ "duration", 0, "TIME", "stop after this long", apply_duration },
	{ "max-size", 0, "SIZE", "stop when the file is this large", apply_max_size },
	{ "min-free", 0, "SIZE", "stop when the disk has only this left (default: 5%, at most 1G)",
	  apply_min_free },
	{ "sync-interval", 0, "TIME", "time between checkpoints (default: 1s)",
	  apply_sync_interval },
	{ "queue-size", 0, "SIZE", "memory for pages that wait for the disk (default: up to 64M)",
	  apply_queue_size },
	{ "strict", 0, NULL, "exit with status 3 if events were lost", apply_strict },
};

const size_t option_spec_count = ARRAY_SIZE(option_specs);

const struct option_spec *option_find(const char *key)
{
	for (size_t i = 0; i < option_spec_count; i++)
		if (strcmp(option_specs[i].key, key) == 0)
			return &option_specs[i];

	return NULL;
}

static int refuse_key(const char *key, struct error *error)
{
	struct suggestion suggestion = { .typed = key };

	for (size_t i = 0; i < option_spec_count; i++)
		suggestion_offer(&suggestion, option_specs[i].key);

	error_usage(error, "unknown option '%.64s'", key);
	return suggestion.best ? error_append(error, " (did you mean %s?)", suggestion.best) : -1;
}

int option_apply(struct settings *settings, const char *key, const char *value, struct error *error)
{
	const struct option_spec *spec = option_find(key);
	struct error cause = { 0 };

	if (!spec)
		return refuse_key(key, error);
	if (!*value)
		return error_usage(error, "%s: needs a value", key);
	if (strlen(value) > OPTION_VALUE_MAX)
		return error_usage(error, "%s: longer than %d bytes", key, OPTION_VALUE_MAX);
	if (spec->apply(settings, value, &cause) == 0)
		return 0;

	return cause.usage ? error_usage(error, "%s: %s", key, cause.message) :
			     error_no_memory(error);
}

int options_apply(struct settings *settings, const struct strlist *options, struct error *error)
{
	int result = 0;

	for (size_t i = 0; i + 1 < options->count; i += 2)
		result |= option_apply(settings, options->items[i], options->items[i + 1], error);
	return result;
}

int options_add(struct strlist *options, const char *key, const char *value, struct error *error)
{
	if (options->count / 2 >= OPTION_COUNT_MAX)
		return error_usage(error, "more than %d options", OPTION_COUNT_MAX);
	if (strlist_add(options, key) < 0 || strlist_add(options, value) < 0)
		return error_no_memory(error);
	return 0;
}

const char *options_last(const struct strlist *options, const char *key)
{
	for (size_t i = options->count / 2; i--;)
		if (strcmp(options->items[2 * i], key) == 0)
			return options->items[2 * i + 1];

	return NULL;
}
