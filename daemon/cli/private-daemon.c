/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "private-daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "base/thread.h"
#include "state/directory.h"

#define OWNER_FD 3
#define OWNER_FD_TEXT "3"

/* The one that was built or installed with this program comes first. */
static void find_program(char path[PATH_MAX])
{
	static const char *const places[] = { "flyrecd", "../sbin/flyrecd" };
	char own[PATH_MAX] = "";

	if (readlink("/proc/self/exe", own, sizeof(own) - 1) > 0) {
		for (size_t i = 0; i < ARRAY_SIZE(places); i++)
			if (text_format(path, PATH_MAX, "%.*s%s", (int)(path_name(own) - own), own,
					places[i]) &&
			    access(path, X_OK) == 0)
				return;
	}

	text_format(path, PATH_MAX, SBINDIR "/flyrecd");
}

/* In a session of its own, it outlives a Ctrl-C or a closed terminal and completes the file. */
static int spawn(struct link *link, const char *program, int daemon_end)
{
	char state_dir[PATH_MAX];
	const char *argv[] = {
		"flyrecd",     "--owner-fd", OWNER_FD_TEXT, "--socket", link->private_socket,
		"--state-dir", state_dir,    NULL
	};
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	int code;

	state_find_own(state_dir);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, daemon_end, OWNER_FD);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);

	code = posix_spawn(&link->private_daemon, program, &actions, &attributes, (char **)argv,
			   environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	errno = code;
	return code ? -1 : 0;
}

int private_daemon_start(struct link *link, struct error *error)
{
	char program[PATH_MAX];
	int ends[2], result;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return error_errno(error, "cannot make a socket");

	link->fd = ends[0];
	text_format(link->private_socket, sizeof(link->private_socket), "@flyrec-%d-%ju", getpid(),
		    (uintmax_t)monotonic_ms());
	find_program(program);
	result = spawn(link, program, ends[1]);
	if (result < 0)
		error_errno(error, "cannot run %s", program);

	io_close(&ends[1]);
	return result;
}
