/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "link.h"

#include <errno.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/io.h"
#include "private-daemon.h"
#include "protocol/protocol.h"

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
		return error_set(error,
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
	json_t *call = json_pack("{s:s+, s:o, s:b}", "method", INTERFACE ".", method, "parameters",
				 parameters, "more", more);
	struct buffer bytes = { 0 };
	int result = 0;

	/* A daemon that hangs up has first said why, and the reply tells it. */
	if (!call || protocol_encode(call, &bytes) < 0)
		result = error_no_memory(error);
	else if (send_all(link->fd, &bytes, dir_fd) < 0 && errno != EPIPE && errno != ECONNRESET)
		result = error_errno(error, "cannot write to the daemon");

	buffer_clear(&bytes);
	json_decref(call);
	return result;
}

bool link_has_reply(const struct link *link)
{
	return strlen(buffer_text(&link->input)) < link->input.size;
}

static int fill_input(struct link *link, struct error *error)
{
	while (!link_has_reply(link)) {
		char chunk[64 * KIB];
		ssize_t got = read(link->fd, chunk, sizeof(chunk));

		if (got <= 0) {
			error_set(error, "the daemon ended the connection");
			error->code = EPIPE;
			return -1;
		}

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

	if (message && *message)
		error_add_lines(error, "", message);
	else
		error_add_line(error, "the daemon answered %s; is it of another version?", name);
}

json_t *link_receive(struct link *link, bool *continues, struct error *error)
{
	json_t *reply, *parameters;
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

	parameters = refusal ? NULL : json_incref(parameters);
	json_decref(reply);
	return parameters;
}

json_t *link_call(const char *socket_path, bool or_private, const char *method, json_t *parameters,
		  int dir_fd, struct error *error)
{
	json_t *reply = NULL;
	struct link link;

	if (link_open(&link, socket_path, or_private, error) < 0)
		json_decref(parameters);
	else if (link_send(&link, method, parameters, false, dir_fd, error) == 0)
		reply = link_receive(&link, NULL, error);

	link_close(&link, true);
	return reply;
}
