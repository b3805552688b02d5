/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "link.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "base/thread.h"
#include "protocol/protocol.h"
#include "state/directory.h"

#define OWNER_FD 3
#define OWNER_FD_TEXT "3"

/* Prefers the flyrecd that was built or installed with this program. */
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

/* With setsid, the daemon outlives Ctrl-C or a closed terminal and completes the file. */
static int spawn(struct link *link, const char *program, int daemon_end, struct error *error)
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
	return code ? error_errno(error, "cannot run %s", program) : 0;
}

static int private_daemon_start(struct link *link, struct error *error)
{
	char program[PATH_MAX];
	int ends[2], result;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return error_errno(error, "cannot make a socket");

	link->fd = ends[0];
	text_format(link->private_socket, sizeof(link->private_socket), "@flyrec-%d-%ju", getpid(),
		    (uintmax_t)monotonic_ms());
	find_program(program);
	result = spawn(link, program, ends[1], error);

	io_close(&ends[1]);
	return result;
}

int link_open(struct link *link, const char *socket_path, bool or_private, struct error *error)
{
	struct address address;
	bool absent;

	*link = (struct link){ .fd = -1 };
	if (protocol_address(socket_path, &address, error) < 0)
		return -1;

	link->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (link->fd >= 0 && connect(link->fd, (struct sockaddr *)&address.un, address.size) == 0)
		return 0;

	io_close(&link->fd);
	absent = errno == ENOENT || errno == ECONNREFUSED;
	if (absent && or_private)
		return private_daemon_start(link, error);
	if (absent)
		return error_with_code(
			error, ECONNREFUSED,
			"no daemon is listening on %s; start it with `systemctl start "
			"flyrecd`, or use `flyrec record`, which needs none",
			socket_path);

	error_errno(error, "cannot connect to %s", socket_path);
	if (error->code == EACCES)
		error_append(error, "; run as root, or join the " ACCESS_GROUP " group and log in "
				    "again");
	return -1;
}

void link_close(struct link *link, bool wait)
{
	io_close(&link->fd);
	buffer_clear(&link->input);
	if (link->private_daemon && wait)
		waitpid(link->private_daemon, NULL, 0);
	link->private_daemon = 0;
}

static int send_all(int fd, const struct buffer *bytes, int dir_fd)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control = { .header = { .cmsg_len = CMSG_LEN(sizeof(int)),
				  .cmsg_level = SOL_SOCKET,
				  .cmsg_type = SCM_RIGHTS } };
	struct iovec rest = { bytes->data, bytes->size };
	struct msghdr message = { .msg_iov = &rest, .msg_iovlen = 1 };

	if (dir_fd >= 0) {
		memcpy(CMSG_DATA(&control.header), &dir_fd, sizeof(dir_fd));
		message.msg_control = &control;
		message.msg_controllen = sizeof(control);
	}

	while (rest.iov_len) {
		ssize_t sent = sendmsg(fd, &message, MSG_NOSIGNAL);

		if (sent < 0)
			return -1;
		rest = (struct iovec){ (char *)rest.iov_base + sent, rest.iov_len - (size_t)sent };
		message.msg_controllen = 0;
	}

	return 0;
}

int link_send(struct link *link, const char *method, json_t *parameters, bool more, int dir_fd,
	      struct error *error)
{
	json_auto_t *call = json_pack("{s:s+, s:o, s:b}", "method", INTERFACE ".", method,
				      "parameters", parameters, "more", more);
	CLEANUP(buffer_clear) struct buffer bytes = { 0 };

	if (!call || protocol_encode(call, &bytes) < 0)
		return error_no_memory(error);

	/* A daemon that closes the socket early has sent its reason; link_receive() reads it. */
	if (send_all(link->fd, &bytes, dir_fd) < 0 && errno != EPIPE && errno != ECONNRESET)
		return error_errno(error, "cannot write to the daemon");
	return 0;
}

bool link_has_reply(const struct link *link)
{
	return strlen(buffer_text(&link->input)) < link->input.size;
}

static const char *explain_disconnection(const struct link *link)
{
	if (link->answered)
		return "the daemon ended the connection";
	/* A private daemon shares this process's standard error, and reads no configuration. */
	if (link->private_daemon)
		return "the private flyrecd failed to start, or died before it replied";
	return "flyrecd failed to start, or died before it replied; see `flyrecd --check-config` "
	       "and `journalctl -u flyrecd`";
}

static int fill_input(struct link *link, struct error *error)
{
	while (!link_has_reply(link)) {
		char chunk[64 * KIB];
		ssize_t got = read(link->fd, chunk, sizeof(chunk));

		if (got <= 0)
			return error_with_code(error, EPIPE, "%s", explain_disconnection(link));
		link->answered = true;

		buffer_add(&link->input, chunk, (size_t)got);
		if (link->input.failed)
			return error_no_memory(error);
	}

	return 0;
}

static void take_refusal(const char *name, const json_t *parameters, struct error *error)
{
	const char *message = json_string_value(json_object_get(parameters, "message"));

	*error = (struct error){ .usage = strcmp(name, REFUSAL_BAD_REQUEST) == 0 };
	if (strcmp(name, REFUSAL_TIMED_OUT) == 0)
		error->code = ETIMEDOUT;
	if (strcmp(name, REFUSAL_HANDED_OVER) == 0)
		error->code = ERESTART;

	if (message && *message)
		error_add_lines(error, "", message);
	else
		error_add_line(error, "the daemon answered %s; is it of another version?", name);
}

json_t *link_receive(struct link *link, bool *continues, struct error *error)
{
	json_auto_t *reply = NULL;
	json_t *parameters;
	const char *refusal;

	if (fill_input(link, error) < 0)
		return NULL;

	reply = json_loads(link->input.data, 0, NULL);
	buffer_drop_front(&link->input, strlen(link->input.data) + 1);
	parameters = json_object_get(reply, "parameters");
	refusal = json_string_value(json_object_get(reply, "error"));
	if (continues)
		*continues = json_is_true(json_object_get(reply, "continues"));

	if (refusal)
		take_refusal(refusal, parameters, error);
	else if (!parameters)
		error_set(error, "cannot understand the daemon's reply");

	return refusal ? NULL : json_incref(parameters);
}

json_t *link_call(const char *socket_path, bool or_private, const char *method, json_t *parameters,
		  int dir_fd, struct error *error)
{
	json_t *reply = NULL;
	struct link link;

	if (!parameters)
		return NULL;
	if (link_open(&link, socket_path, or_private, error) < 0)
		json_decref(parameters);
	else if (link_send(&link, method, parameters, false, dir_fd, error) == 0)
		reply = link_receive(&link, NULL, error);

	link_close(&link, true);
	return reply;
}

bool link_should_retry(const struct link *link, const struct error *error, uint64_t *deadline)
{
	bool absent = error->code == ECONNREFUSED || (error->code == EPIPE && !link->answered);

	if (error->code == ERESTART)
		*deadline = monotonic_ms() + RECONNECT_TIMEOUT_MS;
	return error->code == ERESTART || (absent && monotonic_ms() < *deadline);
}
