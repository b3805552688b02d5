/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/program.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "base/thread.h"
#include "base/units.h"

#define GRACE_MS 1000
#define LOOK_MS 100

int program_parse(const char *line, struct strlist *words, struct error *error)
{
	if (line[0] != '/')
		return error_usage(error, "name the program by its absolute path");
	if (strpbrk(line, "\"'|&;<>$`"))
		return error_usage(error, "no shell reads this line; put it into a script");

	strlist_clear(words);
	return strlist_add_split(words, line, " \t") < 0 ? error_no_memory(error) : 0;
}

/* Drops systemd's variables and the daemon's FLYREC_ ones, which are not meant for a child. */
static bool is_passed_on(const char *variable)
{
	return !text_starts_with(variable, "NOTIFY_SOCKET=") &&
	       !text_starts_with(variable, "WATCHDOG_") && !text_starts_with(variable, "LISTEN_") &&
	       (!text_starts_with(variable, "FLYREC_") ||
		text_starts_with(variable, "FLYREC_SOCKET="));
}

static int make_environment(const struct strlist *added, struct strlist *environment)
{
	int result = 0;

	for (char **variable = environ; *variable; variable++)
		if (is_passed_on(*variable))
			result |= strlist_add(environment, *variable);
	return added ? result | strlist_add_all(environment, added) : result;
}

/* The caller frees the array, but not its strings. @last may be NULL. */
static char **to_vector(const struct strlist *list, char *last)
{
	char **vector = calloc(list->count + 2, sizeof(*vector));

	for (size_t i = 0; vector && i <= list->count; i++)
		vector[i] = i < list->count ? list->items[i] : last;
	return vector;
}

/* In a process group of its own, so that a time limit also ends what it started. */
static int spawn(pid_t *pid, char **arguments, char **environment, int input_fd)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none, all;
	int code;

	sigemptyset(&none);
	sigfillset(&all);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
						      POSIX_SPAWN_SETPGROUP);
	posix_spawn_file_actions_init(&actions);
	if (input_fd < 0)
		posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	else
		posix_spawn_file_actions_adddup2(&actions, input_fd, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);

	code = posix_spawn(pid, arguments[0], &actions, &attributes, arguments, environment);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return code;
}

pid_t program_start(const struct program_setup *setup, struct error *error)
{
	CLEANUP(strlist_clear) struct strlist environment = { 0 };
	char **arguments = to_vector(setup->words, setup->last_word), **variables = NULL;
	int code = ENOMEM;
	pid_t pid = -1;

	if (make_environment(setup->variables, &environment) == 0)
		variables = to_vector(&environment, NULL);
	if (variables && arguments)
		code = spawn(&pid, arguments, variables, setup->input_fd);

	free(arguments);
	free(variables);
	errno = code;
	return code ? error_errno(error, "cannot run %s", setup->words->items[0]) : pid;
}

/* Returns 0 once @pid has exited, or ECANCELED or ETIMEDOUT. Does not reap, so @pid stays valid. */
static int await(pid_t pid, int cancel_fd, uint64_t deadline)
{
	struct pollfd polled[] = { { (int)syscall(SYS_pidfd_open, pid, 0), POLLIN, 0 },
				   { cancel_fd, POLLIN, 0 } };
	siginfo_t child = { 0 };
	int code = 0;

	while (!code && waitid(P_PID, (id_t)pid, &child, WEXITED | WNOHANG | WNOWAIT) == 0 &&
	       !child.si_pid) {
		int timeout = timeout_until(deadline);

		poll(polled, ARRAY_SIZE(polled),
		     polled[0].fd < 0 ? MIN(timeout, LOOK_MS) : timeout);
		if (!polled[0].revents && polled[1].revents)
			code = ECANCELED;
		else if (!polled[0].revents && !timeout)
			code = ETIMEDOUT;
	}

	io_close(&polled[0].fd);
	return code;
}

int program_finish(pid_t pid, const char *name, int cancel_fd, uint64_t timeout_ms,
		   struct error *error)
{
	int status = 0, code = await(pid, cancel_fd, monotonic_ms() + timeout_ms);

	if (code) {
		killpg(pid, SIGTERM);
		await(pid, -1, monotonic_ms() + GRACE_MS);
		killpg(pid, SIGKILL);
	}
	waitpid(pid, &status, 0);

	if (code == ECANCELED)
		error_set(error, "%s was interrupted", name);
	else if (code)
		error_set(error, "%s was ended after %s", name, units_duration(timeout_ms).text);
	else if (WIFSIGNALED(status))
		error_set(error, "%s died of signal %d", name, WTERMSIG(status));
	else if (WEXITSTATUS(status))
		error_set(error, "%s exited with status %d", name, WEXITSTATUS(status));
	else
		return 0;

	error->code = code;
	return -1;
}
