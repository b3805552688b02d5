/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "arguments.h"

#include <getopt.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include "base/mistakes.h"
#include "base/text.h"
#include "foreign.h"
#include "kernel/tasks.h"
#include "options/resolve.h"
#include "reception.h"

#define FIRST_LONG_ONLY 256

const struct command before_command = { .accepts = ACCEPTS_COMMAND, .most_words = INT_MAX };

/* A flag for @member of the invocation: a list, a string if it has an argument, or else a bool. */
#define OWN(key, letter, argument, help, member) \
	{ key, letter, argument, help, .field = offsetof(struct invocation, member) }

static const struct {
	struct option_spec spec;
	unsigned int needs;
} own_flags[] = {
	{ OWN("at", 0, "T|trigger", "the stalls at this time of day, date or timestamp", selection),
	  ACCEPTS_QUESTION },
	{ OWN("task", 0, "NAME|TID", "this task's; with --from and --to, exactly that range",
	      selection),
	  ACCEPTS_QUESTION },
	{ OWN("against", 0, "T", "compare with a range of the same length around this time",
	      selection),
	  ACCEPTS_AGAINST },
	{ OWN("from", 0, "T", "from this time of day, date or timestamp", selection),
	  ACCEPTS_TIMES },
	{ OWN("to", 0, "T", "up to this one", selection), ACCEPTS_TIMES },
	{ OWN("around", 0, "T|trigger", "the time before and after this one", selection),
	  ACCEPTS_TIMES },
	{ OWN("span", 0, "TIME", "the length of the range (default with --around: 2s)", selection),
	  ACCEPTS_TIMES },
	{ OWN("last", 0, "TIME", "only the end", selection), ACCEPTS_TIMES },
	{ OWN("event", 'e', "EVENT", "only these events", selection), ACCEPTS_EVENTS },
	{ OWN("filter", 'f', "FILTER", "keep the last event only if this is true", selection),
	  ACCEPTS_EVENTS },
	{ OWN("exclude", 'v', NULL, "leave out the events that follow", selection),
	  ACCEPTS_EVENTS },
	{ OWN("pid", 'P', "PID|NAME", "only these tasks", selection), ACCEPTS_TASKS },
	{ OWN("cpus", 0, "LIST", "only these CPUs, as in 0-3,8", selection), ACCEPTS_TASKS },
	{ OWN("incidents", 0, NULL, "a line for each kind of stall that fired a trigger",
	      incidents),
	  ACCEPTS_QUESTION },
	{ OWN("input", 'i', "FILE", "a source (default: trace.dat)", inputs), ACCEPTS_STYLE },
	{ OWN("time-of-day", 0, NULL, "print local time, and not timestamps", time_of_day),
	  ACCEPTS_STYLE },
	{ OWN("nanoseconds", 't', NULL, "print times with nine digits", nanoseconds),
	  ACCEPTS_STYLE },
	{ OWN("raw", 'R', NULL, "print each field's name and value", raw), ACCEPTS_STYLE },
	{ OWN("output", 'o', "FILE", "where the result goes; - is standard output", result),
	  ACCEPTS_RESULT },
	{ OWN("format", 0, "perfetto|folded|json", "default: perfetto", format), ACCEPTS_FORMAT },
	{ OWN("weight", 0, "off-cpu", "fold stacks by the time that tasks waited there", weight),
	  ACCEPTS_FORMAT },
	{ OWN("compression", 0, "zlib|none", "of the format perfetto; default: zlib", compression),
	  ACCEPTS_FORMAT },
	{ OWN("symbols", 0, "DIR", "where else programs and their debug files are", symbols),
	  ACCEPTS_SYMBOLS },
	{ OWN("file-version", 0, "6|7", "default: 6, unless it is compressed", file_version),
	  ACCEPTS_STORAGE },
	{ OWN("compression", 0, "zstd|none", "default: none", compression), ACCEPTS_STORAGE },
	{ OWN("buffer", 'B', "INSTANCE", "default: the top level", instance), ACCEPTS_EXTRACTION },
	{ OWN("keep", 'k', NULL, "as trace-cmd's; no setting changes anyway", keep),
	  ACCEPTS_EXTRACTION },
	{ OWN("user", 0, "USER", "run COMMAND as this user", user), ACCEPTS_USER },
	{ OWN("host", 0, "[USER@]HOST", "record there, through ssh; COMMAND runs there", host),
	  ACCEPTS_HOST },
	{ OWN("host-flyrec", 0, "COMMAND", "what runs flyrec there, such as 'sudo flyrec'",
	      host_flyrec),
	  ACCEPTS_HOST },
	{ OWN("dir", 0, "DIR", "write numbered files into this directory", directory),
	  ACCEPTS_RECEPTION },
	{ OWN("quiet", 'q', NULL, "print only warnings and errors", quiet), ACCEPTS_QUIET },
	{ OWN("all", 0, NULL, "every session that you may stop", all), ACCEPTS_ALL },
	{ OWN("discard", 0, NULL, "do not save the window or the open file", discard),
	  ACCEPTS_DISCARD },
	{ OWN("last", 0, "TIME", "save only the end of the window", last), ACCEPTS_LAST },
	{ OWN("took", 0, "TIME", "a stall of this length has just ended", took), ACCEPTS_STALL },
	{ OWN("pid", 0, "PID", "the thread that stalled (default: the calling script)", pid),
	  ACCEPTS_STALL },
	{ OWN("watch", 0, NULL, "show it again every second", watch), ACCEPTS_WATCH },
	{ OWN("session", 0, "NAME", "the session's name", session), ACCEPTS_SESSION },
	{ OWN("json", 0, NULL, "print one JSON object", json), 0 },
	{ OWN("socket", 0, "PATH", "the daemon's socket", socket), 0 },
	{ OWN("help", 'h', NULL, "show this help", help), 0 },
};

static const char *const extraction_keys[] = { "output", "kallsyms", "date", "ts-offset",
					       "min-free" };

/* A command's flags, in the forms that getopt_long() wants. */
struct flags {
	const struct option_spec *specs[MOST_FLAGS + 1]; /* ends in NULL */
	struct option longs[MOST_FLAGS + 1];
	char letters[2 * MOST_FLAGS + 3];
	size_t count;
};

static void add_flag(struct flags *flags, const struct option_spec *spec)
{
	char *letters = strchr(flags->letters, '\0');

	if (spec->letter) {
		letters[0] = spec->letter;
		letters[1] = spec->argument ? ':' : '\0';
	}

	flags->specs[flags->count] = spec;
	flags->longs[flags->count] =
		(struct option){ spec->key, spec->argument ? required_argument : no_argument, NULL,
				 FIRST_LONG_ONLY + (int)flags->count };
	flags->count++;
}

static void gather_flags(const struct command *command, struct flags *flags)
{
	*flags = (struct flags){ 0 };
	text_format(flags->letters, sizeof(flags->letters),
		    "%s:", command->accepts & ACCEPTS_COMMAND ? "+" : "");

	for (size_t i = 0; i < option_spec_count && (command->accepts & ACCEPTS_OPTIONS); i++)
		if (!(option_specs[i].traits & OPTION_INTERNAL))
			add_flag(flags, &option_specs[i]);

	for (size_t i = 0; i < option_spec_count && (command->accepts & ACCEPTS_CHANGES); i++)
		if (option_specs[i].traits & OPTION_CHANGEABLE)
			add_flag(flags, &option_specs[i]);

	for (size_t i = 0; i < option_spec_count && (command->accepts & ACCEPTS_RECEPTION); i++)
		if (reception_takes(option_specs[i].key))
			add_flag(flags, &option_specs[i]);

	/* trace-cmd's -D also turns function tracing off for everyone, which flyrec never does. */
	if (command->accepts & ACCEPTS_OPTIONS)
		*strchr(flags->letters, '\0') = 'D';

	for (size_t i = 0;
	     i < ARRAY_SIZE(extraction_keys) && (command->accepts & ACCEPTS_EXTRACTION); i++)
		add_flag(flags, option_find(extraction_keys[i]));
	if (command->accepts & ACCEPTS_OUTPUT)
		add_flag(flags, option_find("output"));
	if (command->accepts & ACCEPTS_STRICT)
		add_flag(flags, option_find("strict"));
	for (size_t i = 0; i < ARRAY_SIZE(own_flags); i++)
		if ((command->accepts & own_flags[i].needs) == own_flags[i].needs)
			add_flag(flags, &own_flags[i].spec);
}

static void refuse_flag(const struct command *command, const struct flags *flags, const char *flag,
			struct mistakes *mistakes)
{
	const char *instead = command->name ? foreign_flag_advice(command->name, flag) : NULL;
	struct suggestion suggestion = { .typed = flag + strspn(flag, "-") };

	for (size_t i = 0; i < flags->count; i++)
		suggestion_offer(&suggestion, flags->specs[i]->key);

	if ((command->accepts & ACCEPTS_CHANGES) && option_find(suggestion.typed))
		mistakes_add(
			mistakes,
			"%s cannot be changed while recording; stop the session and start another",
			flag);
	else if (instead)
		mistakes_add(mistakes, "trace-cmd's %s is not offered: %s", flag, instead);
	else if (suggestion.best && flag[1] == '-')
		mistakes_add(mistakes, "unknown flag %s (did you mean --%s?)", flag,
			     suggestion.best);
	else
		mistakes_add(mistakes, "unknown flag %s; see `flyrec %s%s--help`", flag,
			     command->name ? command->name : "", command->name ? " " : "");
}

static void take_flag(const struct option_spec *spec, struct invocation *invocation,
		      struct mistakes *mistakes)
{
	const char *value = spec->argument ? optarg : "yes";
	void *field = (char *)invocation + spec->field;
	struct error error;

	if (spec->apply)
		mistakes_note(mistakes, options_add(&invocation->options, spec->key, value, &error),
			      &error);
	else if (field == &invocation->selection || field == &invocation->inputs ||
		 field == &invocation->symbols)
		mistakes_note(mistakes, options_add(field, spec->key, value, &error), &error);
	else if (field == &invocation->instance && invocation->instance)
		mistakes_add(mistakes, "-B is given twice; extract one buffer at a time");
	else if (spec->argument)
		memcpy(field, &value, sizeof(value));
	else
		*(bool *)field = true;
}

static const struct option_spec *find_spec(const struct flags *flags, int code)
{
	if (code >= FIRST_LONG_ONLY)
		return flags->specs[code - FIRST_LONG_ONLY];

	for (size_t i = 0; i < flags->count; i++)
		if (flags->specs[i]->letter &&
		    flags->specs[i]->letter == (code == 'D' ? 'd' : code))
			return flags->specs[i];
	return NULL;
}

static void take_code(const struct command *command, const struct flags *flags, int code,
		      char **argv, struct invocation *invocation, struct mistakes *mistakes)
{
	const struct option_spec *spec =
		find_spec(flags, code == '?' || code == ':' ? optopt : code);
	const char *word = argv[optind - 1 - (optarg && optarg == argv[optind - 1])];
	bool is_long = code >= FIRST_LONG_ONLY || (code == '?' && !optopt);
	char typed[80];

	if (is_long)
		text_format(typed, sizeof(typed), "%.*s", (int)strcspn(word, "="), word);
	else
		text_format(typed, sizeof(typed), "-%c", optopt);

	/* An abbreviation that works today would break when a flag is added. */
	if (!spec || (is_long && strcmp(typed + 2, spec->key) != 0))
		refuse_flag(command, flags, typed, mistakes);
	else if (code == ':')
		mistakes_add(mistakes, "--%s needs a value", spec->key);
	else if (code == '?')
		mistakes_add(mistakes, "--%s takes no value", spec->key);
	else
		take_flag(spec, invocation, mistakes);
}

/* A request with mistakes never reaches the daemon, so check its names against the kernel here. */
static void check_against_kernel(const struct settings *settings, struct mistakes *mistakes)
{
	CLEANUP(catalog_clear) struct catalog catalog = { 0 };
	CLEANUP(tracing_close) struct tracing tracing;
	struct error ignored, error;

	if (tracing_open(&tracing, NULL, &ignored) == 0 &&
	    resolve_load_catalog(&catalog, &tracing, settings, PROBE_GROUP_PREFIX, &ignored) == 0)
		mistakes_note(mistakes, resolve_check(settings, &catalog, &error), &error);
}

static void check_options(const struct strlist *options, struct mistakes *mistakes)
{
	CLEANUP(settings_clear) struct settings settings;
	struct error error;

	settings_init(&settings);
	mistakes_note(mistakes, options_apply(&settings, options, &error), &error);
	if ((settings.only_command || options_last(options, "pid")) &&
	    !tasks_pids_are_the_kernels())
		mistakes_add(mistakes, "-F and -P cannot work inside a PID namespace");
	if (mistakes->all.usage && options->count)
		check_against_kernel(&settings, mistakes);
}

int arguments_parse(const struct command *command, int argc, char **argv,
		    struct invocation *invocation, struct error *error)
{
	struct mistakes mistakes = { 0 };
	struct flags flags;
	int code;

	gather_flags(command, &flags);
	optind = 0;
	while ((code = getopt_long(argc, argv, flags.letters, flags.longs, NULL)) != -1)
		take_code(command, &flags, code, argv, invocation, &mistakes);

	invocation->words = argv + optind;
	invocation->word_count = argc - optind;
	if (!invocation->help && !error_is_set(&mistakes.all) &&
	    (invocation->word_count < command->fewest_words ||
	     invocation->word_count > command->most_words))
		mistakes_add(&mistakes, "usage: flyrec %s %s", command->name, command->synopsis);
	if (invocation->session)
		mistakes_note(&mistakes, settings_check_name("session", invocation->session, error),
			      error);

	/* A change is checked with the session's own options, and --host's over there. */
	if (!(command->accepts & ACCEPTS_CHANGES) && !invocation->host)
		check_options(&invocation->options, &mistakes);
	return mistakes_report(&mistakes, error);
}

void arguments_list(const struct command *command, const struct option_spec *specs[MOST_FLAGS + 1])
{
	struct flags flags;

	gather_flags(command, &flags);
	memcpy(specs, flags.specs, sizeof(flags.specs));
}
