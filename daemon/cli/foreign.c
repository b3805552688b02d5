/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* tests/check-trace-cmd keeps these tables and docs/from-trace-cmd.md in step. */
#include "foreign.h"

#include <string.h>

#include "base/macros.h"
#include "base/text.h"

/* The first two are lists of words. */
struct advice {
	const char *commands;
	const char *flags; /* NULL for the commands themselves */
	const char *text;
};

#define RECORDING "record start extract"

static const struct advice advice[] = {
	{ "reset", NULL, "`flyrec stop --all --discard` ends the sessions and restores tracefs" },
	{ "clear", NULL,
	  "use `flyrec rotate`, or later save only the end with `flyrec dump --last`" },
	{ "restart", NULL, "`flyrec resume` goes on after `flyrec pause`" },
	{ "stat", NULL, "`flyrec status` shows the sessions" },
	{ "show", NULL,
	  "save the window with `flyrec dump`, and print the file with `flyrec report`" },
	{ "stream", NULL, "record into a file, and print that with `flyrec report`" },
	{ "snapshot", NULL, "start a session with -m, and save its window with `flyrec dump`" },
	{ "split", NULL, "`flyrec cut` saves a range of a file" },
	{ "restore", NULL, "`flyrec recover` completes a partial file" },
	{ "options", NULL, "`flyrec list options` shows ftrace's options" },
	{ "listen agent setup-guest", NULL,
	  "flyrec opens no port; use `flyrec record --host`, or send-to and `flyrec receive`" },
	{ "sqlhist", NULL, "use a latency trigger, or --synthetic with histograms in -R" },
	{ "profile", NULL, "record with -T, and run `trace-cmd report --profile` on the file" },
	{ "hist mem attach", NULL, "run trace-cmd's on the file that flyrec has recorded" },
	{ "stack check-events", NULL, "it involves no recording, so use trace-cmd's" },

	{ "record start", "-N -V -t -A --proxy --name --tsync-interval --nofifos --notimeout",
	  "flyrec opens no port; --host records another machine through ssh" },
	{ "record start", "-k", "flyrec always leaves tracefs as it found it" },
	{ "record start", "-K", "--adopt records an existing buffer with what it holds" },
	{ "record start", "--daemonize --fork", "`flyrec start` returns once the session records" },
	{ "record start", "--profile --by-comm -G -H -S",
	  "choose the events with -e and -T, and run `trace-cmd report --profile` on the file" },
	{ "record start", "--tsc2nsec",
	  "use a clock that counts nanoseconds, such as -C mono_raw" },
	{ "start", "--user", "only `flyrec record` runs a command" },
	{ "record start", "--nosplice", "use --transfer copy" },
	{ "extract", "--nosplice", "flyrec copies pages by itself where it cannot splice them" },
	{ RECORDING, "--temp", "flyrec makes no temporary files" },
	{ RECORDING, "--stderr", "flyrec's messages always go to standard error" },
	{ RECORDING, "--verbose --debug",
	  "`flyrec status` and the daemon's log tell what happens" },

	{ "stop", "-a -t", "use `flyrec stop --all`, or `flyrec pause` to go on later" },
	{ "stop", "-B", "a session's buffers stop together, with `flyrec stop NAME`" },

	{ "extract", "-a -t",
	  "extract one buffer at a time: the top level, or the one that -B names" },
	{ "extract", "-s", "start a session with -m, and save its window with `flyrec dump`" },
	{ "extract", "-p", "a latency tracer is recognised without it" },
	{ "extract",
	  "-f -F -c -O -r -g -l -n -P -N -b -i -T --func-stack --max-graph-depth --cmdlines-size "
	  "--module --no-filter --poll --subbuf-size --proc-map --user --profile --by-comm "
	  "--tsc2nsec --daemonize --fork --proxy --name --tsync-interval --nofifos --notimeout",
	  "extract only saves a buffer; to go on recording it, use `flyrec record --adopt`" },
	{ "extract", "--compression --file-version", "run `flyrec convert` on the file" },

	{ "report", "-F", "use -e EVENT, and -f FILTER after it" },
	{ "report", "-l -I -S",
	  "only `trace-cmd report` shows and selects by an event's latency flags" },
	{ "report", "-N -L -n -r -O", "-R prints every event's fields without plugins" },
	{ "report", "--stat --uname --version --first-event --last-event --boundary",
	  "`flyrec info` describes a file" },
	{ "report", "-E --events", "`flyrec info` counts the events of each kind" },
	{ "report", "--check-events", "`flyrec verify` checks a file and its formats" },
	{ "report", "-w", "`flyrec info` lists the longest waits" },
	{ "report", "--comm", "-P takes names too" },
	{ "report",
	  "--profile --by-comm -G -H -T -p -V --verbose --debug --kallsyms --filter-test "
	  "--nodate --ts-offset --ts2secs --ts-diff --ts-check --raw-ts --align-ts",
	  "run `trace-cmd report` on the file" },

	{ "list", "-e", "use `flyrec list events [GLOB]`" },
	{ "list", "-F --full", "use `flyrec list fields EVENT`" },
	{ "list", "-t -p", "use `flyrec list tracers`" },
	{ "list", "-o", "use `flyrec list options`" },
	{ "list", "-f", "use `flyrec list functions [GLOB]`" },
	{ "list", "-C", "use `flyrec list clocks`" },
	{ "list", "-B -R -l", "`flyrec status` shows the sessions" },
	{ "list", "-c", "`flyrec record --help` names the kinds of compression" },
	{ "list", "-s -P -O --proto", "it involves no recording, so use trace-cmd's" },
};

static bool has_word(const char *words, const char *word)
{
	return !strchr(word, ' ') &&
	       strstr(text_printf(" %s ", words).text, text_printf(" %s ", word).text);
}

const char *foreign_command_advice(const char *command)
{
	for (size_t i = 0; i < ARRAY_SIZE(advice); i++)
		if (!advice[i].flags && has_word(advice[i].commands, command))
			return advice[i].text;
	return NULL;
}

const char *foreign_flag_advice(const char *command, const char *flag)
{
	for (size_t i = 0; i < ARRAY_SIZE(advice); i++)
		if (advice[i].flags && has_word(advice[i].commands, command) &&
		    has_word(advice[i].flags, flag))
			return advice[i].text;
	return NULL;
}
