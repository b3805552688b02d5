/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "notify/hook-program.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "base/thread.h"
#include "base/units.h"
#include "protocol/protocol.h"

#define GRACE_MS 1000
#define LOOK_MS 100

/* Drops systemd's variables and the daemon's FLYREC_ ones, which are not meant for a hook. */
static bool is_passed_on(const char *variable)
{
	return !text_starts_with(variable, "NOTIFY_SOCKET=") &&
	       !text_starts_with(variable, "WATCHDOG_") && !text_starts_with(variable, "LISTEN_") &&
	       (!text_starts_with(variable, "FLYREC_") ||
		text_starts_with(variable, SOCKET_VARIABLE "="));
}

static int add_text(struct strlist *environment, const char *name, const char *value)
{
	char variable[PATH_MAX + 32];

	text_format(variable, sizeof(variable), "FLYREC_%s=%s", name, value);
	return strlist_add(environment, variable);
}

static int add_number(struct strlist *environment, const char *name, uint64_t number)
{
	char value[32];

	text_format(value, sizeof(value), "%" PRIu64, number);
	return add_text(environment, name, value);
}

static int make_environment(const struct hook_program *hook, struct strlist *environment)
{
	const struct indexed_file *file = hook->file;
	int result = 0;

	for (char **variable = environ; *variable; variable++)
		if (is_passed_on(*variable))
			result |= strlist_add(environment, *variable);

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

/* The caller frees the array, but not its strings. @last may be NULL. */
static char **to_vector(const struct strlist *list, char *last)
{
	char **vector = calloc(list->count + 2, sizeof(*vector));

	for (size_t i = 0; vector && i <= list->count; i++)
		vector[i] = i < list->count ? list->items[i] : last;
	return vector;
}

/* In a process group of its own, so that a time limit also ends what it started. */
static int spawn(pid_t *pid, char **arguments, char **environment)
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
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);

	code = posix_spawn(pid, arguments[0], &actions, &attributes, arguments, environment);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return code;
}

static int start(const struct hook_program *hook, pid_t *pid, struct error *error)
{
	CLEANUP(strlist_clear) struct strlist environment = { 0 };
	char **variables =
		make_environment(hook, &environment) < 0 ? NULL : to_vector(&environment, NULL);
	char **arguments = to_vector(hook->command, hook->file->path);
	int code = variables && arguments ? spawn(pid, arguments, variables) : ENOMEM;

	free(arguments);
	free(variables);
	errno = code;
	return code ? error_errno(error, "cannot run %s", hook->command->items[0]) : 0;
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

int hook_program_run(const struct hook_program *hook, struct error *error)
{
	const char *program = hook->command->items[0];
	int status = 0, code;
	pid_t pid = 0;

	if (start(hook, &pid, error) < 0)
		return -1;

	code = await(pid, hook->cancel_fd, monotonic_ms() + hook->timeout_ms);
	if (code) {
		killpg(pid, SIGTERM);
		await(pid, -1, monotonic_ms() + GRACE_MS);
		killpg(pid, SIGKILL);
	}
	waitpid(pid, &status, 0);

	if (code == ECANCELED)
		error_set(error, "%s was interrupted", program);
	else if (code)
		error_set(error, "%s was ended after %s", program,
			  units_duration(hook->timeout_ms).text);
	else if (WIFSIGNALED(status))
		error_set(error, "%s died of signal %d", program, WTERMSIG(status));
	else if (WEXITSTATUS(status))
		error_set(error, "%s exited with status %d", program, WEXITSTATUS(status));
	else
		return 0;

	error->code = code;
	return -1;
}
