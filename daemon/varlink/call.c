/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "varlink/call.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/io.h"
#include "protocol/protocol.h"

static const struct timeval idle_limit = { .tv_sec = 30 };

static const struct timeval tick_interval = { .tv_usec = 250000 };

struct call {
	struct call_setup setup;
	struct credentials peer;
	int fd;
	int received_fd; /* for the next request, or -1 */
	int stray_fd;	 /* a refused one, which a job closes; no input follows it */
	struct buffer input;
	struct buffer output;
	size_t sent;
	struct event *readable;
	struct event *writable;
	struct event *idle;
	struct event *tick;
	bool input_ended;
	bool broken;

	struct request request;
	void (*resume)(void *state); /* set while the call is suspended */
	void (*release)(void *state);
	void *state;
	bool hung_up;
	unsigned int job_count; /* while a thread uses it, the connection stays */

	call_work_fn *work; /* these four are a job's */
	const char *key;
	json_t *result;
	struct error error;
};

void *call_context(const struct call *call)
{
	return call->setup.context;
}

const struct request *call_request(const struct call *call)
{
	return &call->request;
}

const char *call_text(const struct call *call, const char *parameter)
{
	return json_string_value(json_object_get(call->request.parameters, parameter));
}

bool call_flag(const struct call *call, const char *parameter)
{
	return json_is_true(json_object_get(call->request.parameters, parameter));
}

const struct credentials *call_peer(const struct call *call)
{
	return &call->peer;
}

pid_t call_peer_pid(const struct call *call)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return getsockopt(call->fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 ? 0 : peer.pid;
}

int *call_directory(struct call *call)
{
	return &call->received_fd;
}

bool call_has_hung_up(const struct call *call)
{
	return call->hung_up;
}

size_t call_unsent_bytes(const struct call *call)
{
	return call->output.size;
}

static void wake(struct call *call)
{
	event_active(call->writable, EV_WRITE, 0);
}

/* Takes over @message. NULL, which is a message that could not be made, ends the connection. */
static void queue_message(struct call *call, json_t *message)
{
	if (!message || protocol_encode(message, &call->output) < 0)
		call->broken = true;
	json_decref(message);
	wake(call);
}

static void send_unless_oneway(struct call *call, json_t *message)
{
	if (call->request.oneway)
		json_decref(message);
	else
		queue_message(call, message);
}

static void end_call(struct call *call)
{
	if (call->release)
		call->release(call->state);
	call->resume = call->release = NULL;
	call->hung_up = false;
	if (call->tick)
		event_del(call->tick);
	request_clear(&call->request);
}

void call_end_with(struct call *call, json_t *message)
{
	send_unless_oneway(call, message);
	end_call(call);
	wake(call);
}

void call_reply_more(struct call *call, json_t *parameters)
{
	send_unless_oneway(call, json_pack("{s:o, s:b}", "parameters", parameters, "continues", 1));
}

void call_reply(struct call *call, json_t *parameters)
{
	call_end_with(call, json_pack("{s:o}", "parameters", parameters));
}

void call_fail(struct call *call, const struct error *error)
{
	const char *name = REFUSAL_FAILED;

	if (error->usage)
		name = REFUSAL_BAD_REQUEST;
	else if (error->code == EUSERS)
		name = REFUSAL_LIMIT;
	else if (error->code == EPERM)
		name = REFUSAL_DENIED;
	call_end_with(call, refusal_new(name, error->message));
}

void call_suspend(struct call *call, void (*resume)(void *state), void (*release)(void *state),
		  void *state)
{
	call->resume = resume;
	call->release = release;
	call->state = state;
}

void call_refresh(struct call *call)
{
	if (call->resume)
		call->resume(call->state);
}

static void tick(UNUSED evutil_socket_t fd, UNUSED short what, void *call)
{
	call_refresh(call);
}

void call_set_ticking(struct call *call, bool ticking)
{
	if (!ticking)
		event_del(call->tick);
	else if (!event_pending(call->tick, EV_TIMEOUT, NULL))
		event_add(call->tick, &tick_interval);
}

static void run_job(void *context)
{
	struct call *call = context;

	call->result = call->work(call, call->state, &call->error);
}

static void reply_after_job(void *context)
{
	struct call *call = context;

	call->job_count--;
	if (error_is_set(&call->error))
		call_fail(call, &call->error);
	else
		call_reply(call, json_pack("{s:O}", call->key, call->result));
	json_decref(call->result);
}

void call_reply_from_job(struct call *call, const char *key, call_work_fn *work,
			 void (*release)(void *state), void *state)
{
	struct error error;

	call_suspend(call, NULL, release, state);
	call->work = work;
	call->key = key;
	call->error = (struct error){ 0 };
	if (loop_start_job(call->setup.loop, run_job, reply_after_job, call, &error) < 0)
		call_fail(call, &error);
	else
		call->job_count++;
}

static void close_stray(void *context)
{
	close(((const struct call *)context)->stray_fd);
}

static void forget_stray(void *context)
{
	struct call *call = context;

	call->job_count--;
	wake(call);
}

static bool is_pending(const struct call *call)
{
	return call->resume || call->job_count;
}

static void flush(struct call *call)
{
	while (call->sent < call->output.size && !call->broken) {
		ssize_t sent = send(call->fd, call->output.data + call->sent,
				    call->output.size - call->sent, MSG_NOSIGNAL);

		if (sent < 0 && errno == EAGAIN)
			return;
		call->broken = sent < 0;
		call->sent += sent < 0 ? 0 : (size_t)sent;
	}

	buffer_clear(&call->output);
	call->sent = 0;
}

static void end_input(struct call *call)
{
	call->input_ended = true;
	event_del(call->readable);
}

static bool begin_next_call(struct call *call)
{
	struct buffer *input = &call->input;
	size_t length = strlen(buffer_text(input));
	json_t *refusal;

	if (call->broken || call->output.size || is_pending(call) || length == input->size)
		return false;

	event_del(call->idle);
	if (request_parse(&call->request, call->setup.methods, input->data, length, &refusal) < 0)
		call_end_with(call, refusal);
	else
		call->request.method->handle(call);
	buffer_drop_front(input, length + 1);
	return true;
}

/* One call in a round of the loop, so that a flood of them delays no other client. */
static void advance(struct call *call)
{
	bool began;

	flush(call);
	began = begin_next_call(call);
	if ((call->input_ended || call->broken) && call->resume && !call->hung_up) {
		call->hung_up = true;
		call_refresh(call);
	}

	if (call->broken) {
		end_input(call);
		if (!call->job_count)
			call->setup.closed(call->setup.server, call);
	} else if (call->output.size || began) {
		event_del(call->writable);
		event_add(call->writable, NULL);
	} else if (call->input_ended && !is_pending(call)) {
		call->setup.closed(call->setup.server, call);
	}
}

static void watch_idleness(struct call *call)
{
	if (!is_pending(call) && !event_pending(call->idle, EV_TIMEOUT, NULL))
		event_add(call->idle, &idle_limit);
}

/* One end of a pair that the caller has made, so that the daemon writes to nobody else. */
static bool is_callers_socket(const struct call *call, int fd)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
	       peer.uid == call->peer.uid && peer.pid == call_peer_pid(call);
}

static void take_descriptor(struct call *call, struct msghdr *message)
{
	struct cmsghdr *header = CMSG_FIRSTHDR(message);
	int fd;

	if (!header || header->cmsg_type != SCM_RIGHTS || header->cmsg_len != CMSG_LEN(sizeof(fd)))
		return;

	memcpy(&fd, CMSG_DATA(header), sizeof(fd));
	if (fcntl(fd, F_GETFL) & (O_PATH | O_DIRECTORY) || is_callers_socket(call, fd)) {
		io_close(&call->received_fd);
		call->received_fd = fd;
		return;
	}

	end_input(call);
	buffer_clear(&call->input);
	/* close() on a file that the client chose can block, so it runs in a job. */
	call->stray_fd = fd;
	if (loop_start_job(call->setup.loop, close_stray, forget_stray, call, IGNORE_ERROR) == 0)
		call->job_count++;
	else
		close(fd);
	queue_message(call, refusal_new(REFUSAL_BAD_REQUEST,
					"open the directory with O_PATH or O_DIRECTORY"));
}

static void receive(struct call *call)
{
	char chunk[64 * KIB];
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control;
	struct iovec part = { chunk, sizeof(chunk) };
	struct msghdr message = { .msg_iov = &part,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = CMSG_LEN(sizeof(int)) };
	ssize_t got = recvmsg(call->fd, &message, MSG_CMSG_CLOEXEC);

	if (got <= 0) {
		if (got == 0 || errno != EAGAIN)
			end_input(call);
		return;
	}

	buffer_add(&call->input, chunk, (size_t)got);
	call->broken |= call->input.failed;
	take_descriptor(call, &message);

	if (call->input.size > REQUEST_MAX_SIZE) {
		end_input(call);
		buffer_clear(&call->input);
		queue_message(call, refusal_new(REFUSAL_LIMIT, "the request is larger than 1 MiB"));
	}
}

static void serve(UNUSED evutil_socket_t fd, short what, void *context)
{
	struct call *call = context;

	if (what & EV_READ)
		receive(call);
	if (what & EV_TIMEOUT)
		call->broken = true;

	watch_idleness(call);
	advance(call);
}

struct call *call_open(const struct call_setup *setup, int fd, const struct credentials *peer)
{
	struct event_base *base = loop_base(setup->loop);
	struct call *call = calloc(1, sizeof(*call));

	if (!call)
		return NULL;

	call->setup = *setup;
	call->fd = call->received_fd = -1;
	call->readable = loop_watch(setup->loop, fd, serve, call);
	call->writable = event_new(base, fd, EV_WRITE, serve, call);
	call->idle = event_new(base, -1, 0, serve, call);
	call->tick = event_new(base, -1, EV_PERSIST, tick, call);
	if (!call->readable || !call->writable || !call->idle || !call->tick) {
		call_close(call);
		return NULL;
	}

	call->fd = fd;
	call->peer = *peer;
	watch_idleness(call);
	return call;
}

void call_close(struct call *call)
{
	flush(call);
	end_call(call);
	loop_free_event(call->readable);
	loop_free_event(call->writable);
	loop_free_event(call->idle);
	loop_free_event(call->tick);

	io_close(&call->fd);
	io_close(&call->received_fd);
	credentials_clear(&call->peer);
	buffer_clear(&call->input);
	buffer_clear(&call->output);
	free(call);
}
