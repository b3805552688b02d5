/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "core/listener.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "protocol/protocol.h"

int listener_identify(int fd, struct credentials *peer, pid_t *pid, struct error *error)
{
	struct ucred credentials;
	socklen_t size = sizeof(credentials), groups_size = 0;

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &size) < 0 ||
	    (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, NULL, &groups_size) < 0 && errno != ERANGE))
		return error_errno(error, "cannot tell who is calling");

	*peer = (struct credentials){ .uid = credentials.uid, .gid = credentials.gid };
	if (pid)
		*pid = credentials.pid;
	if (!groups_size)
		return 0;

	peer->groups = malloc(groups_size);
	if (!peer->groups)
		return error_no_memory(error);
	if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, peer->groups, &groups_size) < 0)
		return error_errno(error, "cannot tell the caller's groups");

	peer->group_count = groups_size / sizeof(*peer->groups);
	return 0;
}

static int new_socket(void)
{
	return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

static int clear_the_way(const char *path, const struct address *address, const char *setting,
			 struct error *error)
{
	struct formatted directory = path_directory(path);
	struct stat status;
	int probe;
	bool dead;

	if (*directory.text && io_make_directories(directory.text, 0755) < 0)
		return error_errno(error, "cannot make %s; run as root, or choose another %s",
				   directory.text, setting);

	if (lstat(path, &status) < 0)
		return 0;
	if (!S_ISSOCK(status.st_mode))
		return error_set(error, "%s exists and is no socket; choose another %s", path,
				 setting);

	probe = new_socket();
	if (probe < 0)
		return error_errno(error, "cannot make a socket");

	dead = connect(probe, (const struct sockaddr *)&address->un, address->size) < 0 &&
	       errno == ECONNREFUSED;
	io_close(&probe);
	if (!dead)
		return error_set(error, "another flyrecd is listening on %s", path);

	return unlink(path) < 0 ? error_errno(error, "cannot remove the old %s", path) : 0;
}

/* Nobody can connect before listen(), so the mode is right in time. */
static int set_access(const char *path, gid_t group)
{
	bool shared = group != (gid_t)-1 && chown(path, (uid_t)-1, group) == 0;

	return chmod(path, shared ? 0660 : 0600);
}

int listener_open(const char *path, gid_t group, const char *setting, struct error *error)
{
	bool is_file = path[0] != '@';
	struct address address;
	int fd;

	if (protocol_address(path, &address, error) < 0 ||
	    (is_file && clear_the_way(path, &address, setting, error) < 0))
		return -1;

	fd = new_socket();
	if (fd < 0 || bind(fd, (const struct sockaddr *)&address.un, address.size) < 0 ||
	    (is_file && set_access(path, group) < 0) || listen(fd, SOMAXCONN) < 0) {
		error_errno(error, "cannot listen on %s", path);
		io_close(&fd);
	}

	return fd;
}
