/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "options/options.h"

#include <ctype.h>
#include <string.h>

#include "base/mistakes.h"
#include "base/text.h"
#include "base/units.h"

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

/* To tracefs, a newline would begin another command. */
static bool is_one_line(const char *text)
{
	while (*text && (*text == '\t' || !iscntrl((unsigned char)*text)))
		text++;
	return !*text;
}

static bool is_switched_off(const struct option_spec *spec, const char *value)
{
	bool on;

	return !spec->argument && units_parse_switch(value, &on) && !on;
}

int option_apply(struct settings *settings, const char *key, const char *value, struct error *error)
{
	const struct option_spec *spec = option_find(key);
	struct error cause = { 0 };
	char *owner = (char *)settings;
	struct option_input input;
	int result;

	if (!spec)
		return refuse_key(key, error);
	if (!*value)
		return error_usage(error, "%s: needs a value", key);
	if (strlen(value) > OPTION_VALUE_MAX)
		return error_usage(error, "%s: longer than %d bytes", key, OPTION_VALUE_MAX);
	if (!(spec->traits & OPTION_ANY_TEXT) && (!is_one_line(value) || !text_is_utf8(value)))
		return error_usage(error, "%s: '%.64s' is not one line of UTF-8 text", key, value);

	if (spec->traits & OPTION_IN_BUFFER)
		owner = (char *)&settings->buffers[settings->current_buffer];
	if ((spec->traits & OPTION_PRIVILEGED) && !is_switched_off(spec, value))
		settings->privileged = spec->key;
	input = (struct option_input){ settings, owner + spec->field, value, spec->range };
	settings_drop_stack_buffer(settings);
	result = spec->apply(&input, &cause);
	if (settings_add_stack_buffer(settings, error) < 0)
		return -1;
	if (result == 0)
		return 0;

	return cause.usage ? error_usage(error, "%s: %s", key, cause.message) :
			     error_no_memory(error);
}

int options_apply(struct settings *settings, const struct strlist *options, struct error *error)
{
	struct mistakes mistakes = { 0 };

	for (size_t i = 0; i + 1 < options->count; i += 2) {
		int result =
			option_apply(settings, options->items[i], options->items[i + 1], error);

		mistakes_note(&mistakes, result, error);
	}

	return mistakes_report(&mistakes, error);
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
