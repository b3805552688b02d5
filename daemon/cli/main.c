/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <signal.h>
#include <string.h>

#include "arguments.h"
#include "base/io.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/help.h"
#include "complete.h"
#include "foreign.h"
#include "print.h"
#include "remote.h"

static const struct command commands[] = {
	{ "record", "[OPTIONS] [--] [COMMAND...]",
	  "record until COMMAND ends, --duration passes or Ctrl-C",
	  ACCEPTS_OPTIONS | ACCEPTS_SESSION | ACCEPTS_QUIET | ACCEPTS_COMMAND | ACCEPTS_USER |
		  ACCEPTS_HOST,
	  0, INT_MAX, command_record },
	{ "receive", "[-o FILE | --dir DIR] [OPTIONS]",
	  "write the stream on standard input into files", ACCEPTS_RECEPTION | ACCEPTS_QUIET, 0, 0,
	  command_receive },
	{ "start", "[NAME] [OPTIONS]", "start a session in the daemon",
	  ACCEPTS_OPTIONS | ACCEPTS_SESSION | ACCEPTS_QUIET, 0, 1, command_start },
	{ "stop", "[NAME] [--all]", "stop a session, and wait until its file is on disk",
	  ACCEPTS_ALL | ACCEPTS_DISCARD | ACCEPTS_STRICT | ACCEPTS_QUIET, 0, 1, command_stop },
	{ "set", "[NAME] OPTIONS", "change a session's events, tasks, triggers or retention",
	  ACCEPTS_CHANGES | ACCEPTS_QUIET, 0, 1, command_set },
	{ "pause", "[NAME]", "turn a session's tracing off", ACCEPTS_QUIET, 0, 1, command_pause },
	{ "resume", "[NAME]", "turn a paused session's tracing on", ACCEPTS_QUIET, 0, 1,
	  command_resume },
	{ "status", "[NAME] [--watch]", "show the sessions", ACCEPTS_WATCH, 0, 1, command_status },
	{ "dump", "[NAME] [-o FILE]", "save a flight session's window; recording goes on",
	  ACCEPTS_OUTPUT | ACCEPTS_LAST | ACCEPTS_QUIET, 0, 1, command_dump },
	{ "rotate", "[NAME]", "complete the current file, and start the next", ACCEPTS_QUIET, 0, 1,
	  command_rotate },
	{ "watch", "[NAME]", "print a line for each start, trigger, file and loss", ACCEPTS_QUIET,
	  0, 1, command_watch },
	{ "mark", "[--session NAME] TEXT...", "write a marker into the running sessions",
	  ACCEPTS_SESSION, 1, INT_MAX, command_mark },
	{ "trigger", "TEXT... [--took TIME] [--pid PID]",
	  "fire the sessions that have --trigger app", ACCEPTS_STALL, 1, INT_MAX, command_trigger },
	{ "reload", "", "make the daemon read its configuration again", 0, 0, 0, command_reload },
	{ "list", "events|fields|tracers|clocks|functions|options|presets|files [GLOB]",
	  "show what this kernel offers, or what has been recorded", 0, 1, 2, command_list },
	{ "extract", "[-B INSTANCE] [-o FILE]",
	  "move the events of an existing ftrace buffer into a file",
	  ACCEPTS_EXTRACTION | ACCEPTS_QUIET, 0, 0, command_extract },
	{ "why", "[SOURCE...] [--at T] [--task NAME|TID] [-o FILE.html]",
	  "find a stall, and name its cause",
	  ACCEPTS_QUESTION | ACCEPTS_TIMES | ACCEPTS_SYMBOLS | ACCEPTS_RESULT | ACCEPTS_QUIET, 0,
	  INT_MAX, command_why },
	{ "tasks", "[SOURCE...] [SELECTION] [--against T]", "show how each task spent its time",
	  ACCEPTS_TIMES | ACCEPTS_TASKS | ACCEPTS_AGAINST, 0, INT_MAX, command_tasks },
	{ "info", "[SOURCE...] [SELECTION]", "say what happened in files or in a session",
	  ACCEPTS_SELECTION, 0, INT_MAX, command_info },
	{ "report", "[SOURCE...] [SELECTION]", "print the events of files or of a session",
	  ACCEPTS_SELECTION | ACCEPTS_STYLE | ACCEPTS_SYMBOLS | ACCEPTS_RESULT | ACCEPTS_QUIET, 0,
	  INT_MAX, command_report },
	{ "cut", "SOURCE... [SELECTION] -o FILE", "make a small trace from a range of time",
	  ACCEPTS_SELECTION | ACCEPTS_STORAGE | ACCEPTS_RESULT | ACCEPTS_QUIET, 1, INT_MAX,
	  command_cut },
	{ "export", "SOURCE... [SELECTION] [--format FORMAT] -o FILE",
	  "write events for Perfetto, a flame graph or jq",
	  ACCEPTS_SELECTION | ACCEPTS_FORMAT | ACCEPTS_SYMBOLS | ACCEPTS_RESULT | ACCEPTS_QUIET, 1,
	  INT_MAX, command_export },
	{ "convert", "FILE -o FILE", "rewrite a trace in another version, or compressed",
	  ACCEPTS_STORAGE | ACCEPTS_RESULT | ACCEPTS_QUIET, 1, 1, command_convert },
	{ "verify", "FILE", "check a trace's header and every page", 0, 1, 1, command_verify },
	{ "recover", "FILE", "complete a partial file, or repair a truncated one", ACCEPTS_QUIET, 1,
	  1, command_recover },
};

static const struct command *find_command(const char *name, struct error *error)
{
	struct suggestion suggestion = { .typed = name };

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (strcmp(commands[i].name, name) == 0)
			return &commands[i];
		suggestion_offer(&suggestion, commands[i].name);
	}

	if (foreign_command_advice(name)) {
		error_usage(error, "trace-cmd's %s is not offered: %s", name,
			    foreign_command_advice(name));
		return NULL;
	}

	error_usage(error, "unknown command '%s'", name);
	if (suggestion.best)
		error_append(error, " (did you mean %s?)", suggestion.best);
	else
		error_append(error, "; see `flyrec --help`");
	return NULL;
}

static int dispatch(int argc, char **argv, struct invocation *invocation, struct error *error)
{
	const struct command *command;

	if (argc > 1 && strcmp(argv[1], "complete") == 0) {
		complete(commands, ARRAY_SIZE(commands), argv + 2, argc - 2);
		return STATUS_DONE;
	}

	if (argc == 2 && strcmp(argv[1], REMOTE_COMMAND) == 0)
		return record_for_client(find_command("record", error), invocation, error);

	if (argc == 2 && strcmp(argv[1], "--version") == 0) {
		printf("flyrec %s\n", build_version);
		return STATUS_DONE;
	}
	if (arguments_parse(&before_command, argc, argv, invocation, error) < 0)
		return STATUS_USAGE;

	if (!invocation->word_count || strcmp(invocation->words[0], "help") == 0) {
		bool asked = invocation->help || invocation->word_count;

		help_print_overview(commands, ARRAY_SIZE(commands), asked ? stdout : stderr);
		return asked ? STATUS_DONE : STATUS_USAGE;
	}

	command = find_command(invocation->words[0], error);
	if (!command || arguments_parse(command, invocation->word_count, invocation->words,
					invocation, error) < 0)
		return status_of_error(error);

	if (invocation->help) {
		help_print_command(command);
		return STATUS_DONE;
	}
	return command->run(invocation, error);
}

int main(int argc, char **argv)
{
	struct invocation invocation = { .socket =
						 environment_or(SOCKET_VARIABLE, DEFAULT_SOCKET) };
	struct error error = { 0 };
	int status;

	io_fill_standard_descriptors();
	signal(SIGXFSZ, SIG_IGN);
	status = dispatch(argc, argv, &invocation, &error);
	if (error_is_set(&error))
		print_error(&error, invocation.json);

	if (fflush(stdout) != 0 || ferror(stdout)) {
		error_errno(&error, "cannot write the output");
		print_error(&error, false);
		status = STATUS_FAILED;
	}

	strlist_clear(&invocation.options);
	strlist_clear(&invocation.selection);
	strlist_clear(&invocation.inputs);
	strlist_clear(&invocation.symbols);
	return status;
}
