/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "map-reporter.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/io.h"
#include "base/jsonx.h"
#include "base/text.h"
#include "base/thread.h"
#include "format/process-maps.h"
#include "link.h"
#include "print.h"

/* A program maps most of its libraries early, and reading its mappings can hold it up. */
#define FIRST_INTERVAL_MS 50
#define LONGEST_INTERVAL_MS 2000

/* A request takes 1 MiB, and JSON adds to the text. */
#define LONGEST_MAP (900 * KIB)

struct watched_process {
	char pid[16];
	struct buffer map; /* the latest that could be read */
	bool warned;
};

struct map_reporter {
	struct watched_process *processes;
	size_t count;
	uint64_t interval_ms;
	uint64_t deadline;
};

static int list_pids(const struct strlist *options, pid_t command, struct strlist *pids)
{
	for (size_t i = 0; i + 1 < options->count; i += 2)
		if (strcmp(options->items[i], "pid") == 0 &&
		    strlist_add_split(pids, options->items[i + 1], ", \t") < 0)
			return -1;
	return command ? strlist_add(pids, text_printf("%d", command).text) : 0;
}

static int read_program(const char *pid, char program[PATH_MAX])
{
	ssize_t length = readlink(text_printf("/proc/%s/exe", pid).text, program, PATH_MAX - 1);

	program[MAX(length, 0)] = '\0';
	return length < 0 ? -1 : 0;
}

struct map_reporter *map_reporter_new(const struct strlist *options, pid_t command,
				      struct error *error)
{
	struct map_reporter *reporter = alloc_zeroed(sizeof(*reporter), error);
	CLEANUP(strlist_clear) struct strlist pids = { 0 };

	if (reporter && list_pids(options, command, &pids) == 0)
		reporter->processes = calloc(pids.count + 1, sizeof(*reporter->processes));
	if (!reporter || !reporter->processes) {
		free(reporter);
		error_no_memory(error);
		return NULL;
	}

	for (; reporter->count < pids.count; reporter->count++)
		text_format(reporter->processes[reporter->count].pid,
			    sizeof(reporter->processes->pid), "%s", pids.items[reporter->count]);
	reporter->interval_ms = FIRST_INTERVAL_MS;
	return reporter;
}

void map_reporter_free(struct map_reporter *reporter)
{
	if (!reporter)
		return;

	for (size_t i = 0; i < reporter->count; i++)
		buffer_clear(&reporter->processes[i].map);
	free(reporter->processes);
	free(reporter);
}

static void warn_once(struct watched_process *process, const char *cause)
{
	if (!process->warned)
		print_line(stderr, "flyrec: warning: the file may lack the mappings of pid %s: %s",
			   process->pid, cause);
	process->warned = true;
}

/* One that has ended keeps its last mappings. A thread of the kernel has none. */
static void read_map(struct watched_process *process)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 }, map = { 0 };
	char program[PATH_MAX];

	if (read_program(process->pid, program) < 0 ||
	    io_read_file(AT_FDCWD, text_printf("/proc/%s/maps", process->pid).text, &text,
			 64 * MIB) < 0) {
		if (errno != ENOENT && errno != ESRCH)
			warn_once(process, strerror(errno));
		return;
	}

	process_map_from_proc((uint32_t)strtoul(process->pid, NULL, 10), program,
			      buffer_text(&text), &map);
	if (map.failed || map.size > LONGEST_MAP)
		warn_once(process, "there are too many");
	else if (text.size)
		buffer_move(&process->map, &map);
}

static void send_map(struct watched_process *process, const char *socket, const char *session)
{
	json_t *parameters = json_pack("{s:s, s:o}", "name", session, "map",
				       jsonx_text(buffer_text(&process->map)));
	struct error error = { 0 };
	json_auto_t *reply = link_call(socket, false, "AddProcessMap", parameters, -1, &error);

	if (!reply)
		warn_once(process, error.message);
}

void map_reporter_send(struct map_reporter *reporter, const char *socket, const char *session)
{
	for (size_t i = 0; i < reporter->count; i++) {
		read_map(&reporter->processes[i]);
		if (reporter->processes[i].map.size)
			send_map(&reporter->processes[i], socket, session);
	}

	reporter->deadline = monotonic_ms() + reporter->interval_ms;
	reporter->interval_ms = MIN(2 * reporter->interval_ms, LONGEST_INTERVAL_MS);
}

uint64_t map_reporter_deadline(const struct map_reporter *reporter)
{
	return reporter ? reporter->deadline : UINT64_MAX;
}
