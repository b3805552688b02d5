/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * floor INSTANCE markers|syscalls COMMAND...
 *
 * The least that any recorder must do: splices the rings to /dev/null while COMMAND runs.
 */
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sched.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/io.h"
#include "base/macros.h"
#include "base/text.h"

static void set(const char *instance, const char *file, const char *value)
{
	char path[PATH_MAX];
	int fd;

	text_format(path, sizeof(path), "%s/%s", instance, file);
	fd = open(path, O_WRONLY | O_APPEND);
	if (fd < 0 || io_write(fd, value, strlen(value)) < 0)
		err(1, "%s", path);
	io_close(&fd);
}

static _Noreturn void run_command(const char *instance, const char *load, char **command)
{
	char pid[32];

	text_format(pid, sizeof(pid), "%d", getpid());
	if (strcmp(load, "syscalls") == 0) {
		set(instance, "options/event-fork", "1");
		set(instance, "set_event_pid", pid);
		set(instance, "events/syscalls/sys_enter_process_vm_readv/enable", "1");
		set(instance, "events/syscalls/sys_exit_process_vm_readv/enable", "1");
	}

	execvp(command[0], command);
	err(1, "%s", command[0]);
}

int main(int argc, char **argv)
{
	nfds_t count = (nfds_t)sysconf(_SC_NPROCESSORS_ONLN);
	int ends[2], sink = open("/dev/null", O_WRONLY), status = 0;
	static struct pollfd rings[CPU_SETSIZE];

	if (argc < 4 || mkdir(argv[1], 0750) < 0 || pipe(ends) < 0)
		errx(2, "usage: floor NEW-INSTANCE markers|syscalls COMMAND...");

	fcntl(ends[1], F_SETPIPE_SZ, (int)MIB);
	set(argv[1], "buffer_size_kb", "1408");
	for (nfds_t cpu = 0; cpu < count; cpu++) {
		char path[PATH_MAX];

		text_format(path, sizeof(path), "%s/per_cpu/cpu%lu/trace_pipe_raw", argv[1], cpu);
		rings[cpu] =
			(struct pollfd){ open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC), POLLIN, 0 };
	}

	if (fork() == 0)
		run_command(argv[1], argv[2], argv + 3);

	while (waitpid(-1, &status, WNOHANG) == 0) {
		poll(rings, count, 20);
		for (nfds_t cpu = 0; cpu < count; cpu++) {
			ssize_t moved = rings[cpu].revents ? splice(rings[cpu].fd, NULL, ends[1],
								    NULL, MIB, SPLICE_F_NONBLOCK) :
							     0;

			if (moved > 0 &&
			    splice(ends[0], NULL, sink, NULL, (size_t)moved, 0) != moved)
				err(1, "cannot empty the pipe");
		}
	}

	return status != 0;
}
