/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/help.h"

#include <stdio.h>

#include "base/text.h"
#include "cli/arguments.h"

/* A group reaches from its first flag in the table of options to the next group's. */
static const struct group {
	const char *first;
	const char *title;
} session_groups[] = {
	{ "event", "Events" },	 { "tracer", "Tracers" },    { "pid", "Scope" },
	{ "buffer", "Buffers" }, { "priority", "Recorder" }, { "output", "Output" },
	{ "mode", "Always on" },
};

static const char general[] = "General";

static const char *group_of(const struct option_spec *spec)
{
	const char *title = general;

	if (spec->field == offsetof(struct invocation, selection) && !spec->apply)
		return "Selection";

	for (size_t i = 0; i < ARRAY_SIZE(session_groups) && spec->apply; i++)
		if (spec >= option_find(session_groups[i].first))
			title = session_groups[i].title;
	return title;
}

void help_print_overview(const struct command *commands, size_t count, FILE *out)
{
	fputs("Usage: flyrec [--socket PATH] [--json] COMMAND ...\n"
	      "Records what the machine does, and tells why it stalled.\n\nTo begin:\n"
	      "    flyrec start stalls --preset stalls --persist    keep the last minute, always\n"
	      "    flyrec why stalls --at 12:00:05                  explain the stall at that time\n"
	      "    flyrec record --preset stalls -- COMMAND         record once, without the service\n"
	      "    flyrec why trace.dat -o stall.html               explain that, also as a page\n"
	      "\nSessions:\n",
	      out);
	for (size_t i = 0; i < count; i++)
		fprintf(out, "%s  %-8s %s\n", commands[i].run == command_why ? "\nFiles:\n" : "",
			commands[i].name, commands[i].summary);
	fputs("\n`flyrec COMMAND --help` shows a command's flags.\n", out);
}

void help_print_command(const struct command *command)
{
	const struct option_spec *specs[MOST_FLAGS + 1];
	bool grouped = command->accepts & (ACCEPTS_OPTIONS | ACCEPTS_CHANGES | ACCEPTS_SELECTION);
	const char *title = NULL;

	arguments_list(command, specs);
	printf("Usage: flyrec %s %s\n  %s\n%s", command->name, command->synopsis, command->summary,
	       grouped ? "" : "\n");

	for (const struct option_spec **at = specs; *at; at++) {
		const struct option_spec *spec = *at;
		const char letter[] = { '-', spec->letter, ',', '\0' };

		if (grouped && group_of(spec) != title) {
			title = group_of(spec);
			printf("\n%s:\n", title);
		}
		printf("  %-3s %-24s %s\n", spec->letter ? letter : "",
		       text_printf("--%s %s", spec->key, spec->argument ? spec->argument : "").text,
		       spec->help);
	}
}
