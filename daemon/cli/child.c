/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "child.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "print.h"

#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127
#define STATUS_SIGNAL_BASE 128

static int try_path(const char *path)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return errno == EACCES ? EACCES : ENOENT;
	return S_ISREG(status.st_mode) && access(path, X_OK) == 0 ? 0 : EACCES;
}

static int search_path(const char *program)
{
	const char *at = environment_or("PATH", "/bin:/usr/bin");
	int code = ENOENT;

	do {
		int length = (int)strcspn(at, ":"), own;
		char path[PATH_MAX];

		text_format(path, sizeof(path), "%.*s%s%s", length, at, length ? "/" : "", program);
		own = try_path(path);
		if (own != ENOENT)
			code = own;
		at += length;
	} while (code && *at++);

	return code;
}

static int report_failure(const char *program, int code, struct error *error)
{
	errno = code;
	error_errno(error, "cannot run %s", program);
	return code == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

int child_check(const char *program, struct error *error)
{
	int code = strchr(program, '/') || !*program ? try_path(program) : search_path(program);

	return code ? report_failure(program, code, error) : 0;
}

static _Noreturn void run(char **argv, int gate_fd, const sigset_t *signal_mask)
{
	struct error error;
	int status;
	char go;

	signal(SIGXFSZ, SIG_DFL);
	if (read(gate_fd, &go, 1) != 1)
		_exit(STATUS_FAILED);

	sigprocmask(SIG_SETMASK, signal_mask, NULL);
	execvp(argv[0], argv);
	status = report_failure(argv[0], errno, &error);
	print_error(&error, false);
	_exit(status);
}

int child_prepare(struct child *child, char **argv, const sigset_t *signal_mask,
		  bool stdout_to_stderr, struct error *error)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return error_errno(error, "cannot make a socket");

	child->gate_fd = ends[0];
	child->pid = fork();
	if (child->pid == 0) {
		close(ends[0]);
		if (stdout_to_stderr)
			dup2(STDERR_FILENO, STDOUT_FILENO);
		run(argv, ends[1], signal_mask);
	}

	io_close(&ends[1]);
	if (child->pid > 0)
		return 0;

	child->pid = 0;
	io_close(&child->gate_fd);
	return error_errno(error, "cannot run %s", argv[0]);
}

void child_release(struct child *child)
{
	if (child->gate_fd >= 0)
		send(child->gate_fd, "", 1, MSG_NOSIGNAL);
	io_close(&child->gate_fd);
}

void child_cancel(struct child *child)
{
	if (child->gate_fd < 0)
		return;

	io_close(&child->gate_fd);
	if (child->pid)
		waitpid(child->pid, NULL, 0);
	child->pid = 0;
}

void child_reap(struct child *child)
{
	int status;

	if (!child->pid || waitpid(child->pid, &status, WNOHANG) <= 0)
		return;

	child->pid = 0;
	child->status =
		WIFSIGNALED(status) ? STATUS_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}
