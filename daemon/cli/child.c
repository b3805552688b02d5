/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "child.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "base/thread.h"
#include "print.h"
#include "protocol/protocol.h"

#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127
#define STATUS_SIGNAL_BASE 128
#define HANG_UP_GRACE_MS 2000
#define LOOK_MS 20

static int try_path(const char *path)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return errno == EACCES ? EACCES : ENOENT;
	return S_ISREG(status.st_mode) && access(path, X_OK) == 0 ? 0 : EACCES;
}

/* Returns 0 or an errno value. */
static int find_program(const char *program, struct formatted *path)
{
	const char *at = environment_or("PATH", "/bin:/usr/bin");
	int code = ENOENT;

	*path = text_printf("%s", program);
	if (strchr(program, '/') || !*program)
		return try_path(program);

	do {
		int length = (int)strcspn(at, ":"), own;

		*path = text_printf("%.*s/%s", length ? length : 1, length ? at : ".", program);
		own = try_path(path->text);
		if (own != ENOENT)
			code = own;
		at += length;
	} while (code && *at++);

	return code;
}

static int explain_failure(const char *program, int code, struct error *error)
{
	errno = code;
	error_errno(error, "cannot run %s", program);
	return code == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

int child_check(const char *program, struct error *error)
{
	struct formatted path;
	int code = find_program(program, &path);

	return code ? explain_failure(program, code, error) : 0;
}

static int become(const struct passwd *user)
{
	if (user->pw_uid != geteuid() && (initgroups(user->pw_name, user->pw_gid) < 0 ||
					  setgid(user->pw_gid) < 0 || setuid(user->pw_uid) < 0))
		return -1;

	return setenv("HOME", user->pw_dir, 1) | setenv("USER", user->pw_name, 1) |
	       setenv("LOGNAME", user->pw_name, 1);
}

/* Does all setup before blocking on @gate_fd, to keep the setup out of the trace. */
static _Noreturn void run(const struct child_setup *setup, const struct passwd *user, int gate_fd)
{
	int code = user && become(user) < 0 ? errno : 0, status;
	struct formatted path;
	struct error error;
	char go;

	if (!code)
		code = find_program(setup->argv[0], &path);

	if (setup->stdout_to_stderr)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	if (setup->is_remote)
		dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	signal(SIGXFSZ, SIG_DFL);
	sigprocmask(SIG_SETMASK, setup->signal_mask, NULL);
	if (read(gate_fd, &go, 1) != 1)
		_exit(STATUS_FAILED);

	if (!code)
		execvp(path.text, setup->argv);
	status = explain_failure(setup->argv[0], code ? code : errno, &error);
	print_error(&error, false);
	_exit(status);
}

int child_prepare(struct child *child, const struct child_setup *setup, struct error *error)
{
	const struct passwd *user = setup->user ? getpwnam(setup->user) : NULL;
	int ends[2];

	if (setup->user && !user)
		return error_usage(error, "there is no user '%s'", setup->user);
	if (user && geteuid() != 0 && user->pw_uid != geteuid())
		return error_set(error, "only root may use --user");
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return error_errno(error, "cannot make a socket");

	child->gate_fd = ends[0];
	child->pid = fork();
	if (child->pid == 0) {
		close(ends[0]);
		run(setup, user, ends[1]);
	}

	io_close(&ends[1]);
	if (child->pid > 0) {
		child->has_group = setup->is_remote && setpgid(child->pid, child->pid) == 0;
		return 0;
	}

	child->pid = 0;
	io_close(&child->gate_fd);
	return error_errno(error, "cannot run %s", setup->argv[0]);
}

int child_hold_at_exit(struct child *child, struct error *error)
{
	if (ptrace(PTRACE_SEIZE, child->pid, NULL, (long)PTRACE_O_TRACEEXIT) < 0)
		return error_errno(error, "cannot follow the command with ptrace(2)");
	return 0;
}

void child_let_exit(struct child *child)
{
	if (child->held)
		ptrace(PTRACE_DETACH, child->pid, NULL, NULL);
	child->held = false;
}

/* A signal stops a child under ptrace(2), and must be passed on. Job control keeps it stopped. */
static void take_stop(struct child *child, int status)
{
	int event = status >> 16, number = WSTOPSIG(status);

	if (event == PTRACE_EVENT_EXIT)
		child->held = true;
	else if (event && number != SIGTRAP)
		ptrace(PTRACE_LISTEN, child->pid, NULL, NULL);
	else
		ptrace(PTRACE_CONT, child->pid, NULL, (long)(event ? 0 : number));
}

void child_release(struct child *child)
{
	if (child->gate_fd >= 0)
		send(child->gate_fd, "", 1, MSG_NOSIGNAL);
	io_close(&child->gate_fd);
}

void child_cancel(struct child *child)
{
	int status;

	if (child->gate_fd < 0)
		return;

	io_close(&child->gate_fd);
	while (child->pid && waitpid(child->pid, &status, 0) > 0 && WIFSTOPPED(status))
		ptrace(PTRACE_DETACH, child->pid, NULL, NULL);
	child->pid = 0;
}

void child_reap(struct child *child)
{
	int status;

	if (!child->pid || waitpid(child->pid, &status, WNOHANG) <= 0)
		return;
	if (WIFSTOPPED(status)) {
		take_stop(child, status);
		return;
	}

	child->pid = 0;
	child->status =
		WIFSIGNALED(status) ? STATUS_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

void child_signal(const struct child *child, int signal)
{
	if (child->pid)
		kill(child->has_group ? -child->pid : child->pid, signal);
}

/* It is reaped last, so that its pid still stands for its group. */
void child_hang_up(struct child *child)
{
	uint64_t deadline = monotonic_ms() + HANG_UP_GRACE_MS;
	siginfo_t ending = { 0 };

	if (!child->pid)
		return;

	child_signal(child, SIGHUP);
	while (waitid(P_PID, (id_t)child->pid, &ending, WEXITED | WNOHANG | WNOWAIT) == 0 &&
	       !ending.si_pid && monotonic_ms() < deadline)
		sleep_ms(LOOK_MS);
	child_signal(child, SIGKILL);
	waitid(P_PID, (id_t)child->pid, &ending, WEXITED | WNOWAIT);
	child_reap(child);
}
