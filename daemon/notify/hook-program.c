/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "notify/hook-program.h"

#include <inttypes.h>

#include "base/program.h"
#include "base/text.h"

static int add_text(struct strlist *environment, const char *name, const char *value)
{
	char variable[PATH_MAX + 32];

	text_format(variable, sizeof(variable), "FLYREC_%s=%s", name, value);
	return strlist_add(environment, variable);
}

static int add_number(struct strlist *environment, const char *name, uint64_t number)
{
	return add_text(environment, name, text_printf("%" PRIu64, number).text);
}

static int make_environment(const struct hook_program *hook, struct strlist *environment)
{
	const struct indexed_file *file = hook->file;
	int result = 0;

	result |= add_text(environment, "FILE", file->path);
	result |= add_text(environment, "SESSION", file->session);
	result |= add_text(environment, "REASON", file->reason);
	result |= add_text(environment, "TRIGGER", file->trigger);
	result |= add_text(environment, "LOST_EXACT", file->lost_exact ? "yes" : "no");
	result |= add_number(environment, "SEQUENCE", file->sequence);
	result |= add_number(environment, "BYTES", file->bytes);
	result |= add_number(environment, "EVENTS", file->events);
	result |= add_number(environment, "LOST", file->lost);
	return result | add_number(environment, "ATTEMPT", hook->attempt);
}

int hook_program_run(const struct hook_program *hook, struct error *error)
{
	CLEANUP(strlist_clear) struct strlist variables = { 0 };
	const struct program_setup setup = { hook->command, hook->file->path, &variables, -1 };
	pid_t pid;

	if (make_environment(hook, &variables) < 0)
		return error_no_memory(error);

	pid = program_start(&setup, error);
	if (pid < 0)
		return -1;
	return program_finish(pid, hook->command->items[0], hook->cancel_fd, hook->timeout_ms,
			      error);
}
