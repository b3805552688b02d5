/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "varlink/call.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "core/job.h"
#include "methods/methods.h"
#include "protocol/protocol.h"
#include "sessions/sessions.h"
#include "varlink/connection.h"

#define LONGEST_GLOB 512

static const struct timeval tick_interval = { .tv_usec = 250000 };

static void (*const methods[METHOD_COUNT])(struct call *call) = {
	[METHOD_START] = method_start,	     [METHOD_RECORD] = method_record,
	[METHOD_STOP] = method_stop,	     [METHOD_STATUS] = method_status,
	[METHOD_MARK] = method_mark,	     [METHOD_LIST] = method_list,
	[METHOD_DUMP] = method_dump,	     [METHOD_ROTATE] = method_rotate,
	[METHOD_WATCH] = method_watch,	     [METHOD_LIST_FILES] = method_list_files,
	[METHOD_GET_INFO] = method_get_info, [METHOD_GET_DESCRIPTION] = method_get_description,
};

struct stray_descriptor {
	struct call *call;
	int fd;
};

static void tick(UNUSED evutil_socket_t fd, UNUSED short what, void *call)
{
	call_refresh(call);
}

int call_init(struct call *call, struct client *client)
{
	*call = (struct call){ .client = client, .daemon = client->daemon, .peer = &client->peer };
	call->tick = event_new(call->daemon->base, -1, EV_PERSIST, tick, call);
	return call->tick ? 0 : -1;
}

static void end(struct call *call)
{
	while (call->session_count)
		session_release(call->sessions[--call->session_count]);

	free(call->sessions);
	call->sessions = NULL;
	call->resume = NULL;
	call->hear = NULL;
	call->ticket = call->missed = 0;
	call->waiting_since = 0;
	call->told_start = call->hung_up = false;
	if (call->tick)
		event_del(call->tick);
	request_clear(&call->request);
}

void call_clear(struct call *call)
{
	end(call);
	if (call->tick)
		event_free(call->tick);
}

void call_begin(struct call *call, const char *text, size_t size, int *received_fd)
{
	json_t *refusal;

	call->received_fd = received_fd;
	if (request_parse(&call->request, text, size, &refusal) < 0)
		call_refuse_with(call, refusal);
	else
		methods[call->request.method](call);
}

void call_refresh(struct call *call)
{
	if (call->resume)
		call->resume(call);
}

void call_hang_up(struct call *call)
{
	if (call->resume && !call->hung_up) {
		call->hung_up = true;
		call->resume(call);
	}
}

bool call_is_pending(const struct call *call)
{
	return call->resume || call->job_count;
}

bool call_must_go_on(const struct call *call)
{
	return call->job_count > 0;
}

static void close_stray(void *context)
{
	close(((struct stray_descriptor *)context)->fd);
}

static void forget_stray(void *context)
{
	struct stray_descriptor *stray = context;

	stray->call->job_count--;
	client_wake(stray->call->client);
	free(stray);
}

void call_refuse_descriptor(struct call *call, int fd)
{
	struct stray_descriptor *stray = malloc(sizeof(*stray));
	struct error ignored;

	if (stray)
		*stray = (struct stray_descriptor){ call, fd };

	if (stray && job_start(call->daemon, close_stray, forget_stray, stray, &ignored) == 0) {
		call->job_count++;
	} else {
		free(stray);
		close(fd);
	}

	client_send(call->client, refusal_new(REFUSAL_BAD_REQUEST,
					      "open the directory with O_PATH or O_DIRECTORY"));
}

int call_hold(struct call *call, struct session *session, struct error *error)
{
	struct session **sessions =
		array_make_room(call->sessions, call->session_count, sizeof(struct session *));

	if (!sessions)
		return error_no_memory(error);

	session_hold(session);
	call->sessions = sessions;
	call->sessions[call->session_count++] = session;
	return 0;
}

void call_start_ticking(struct call *call)
{
	if (!event_pending(call->tick, EV_TIMEOUT, NULL))
		event_add(call->tick, &tick_interval);
}

bool call_may_steer(const struct call *call, const struct session *session)
{
	return !credentials_are_restricted(call->peer) || call->peer->uid == session->owner.uid;
}

int call_start_job(struct call *call, void (*work)(void *), void (*done)(void *), void *context)
{
	const char *glob = request_text(&call->request, "glob");
	struct error error = { 0 };

	if (!context) {
		error_no_memory(&error);
	} else if (glob && strlen(glob) > LONGEST_GLOB) {
		error_usage(&error, "the glob is longer than %d bytes", LONGEST_GLOB);
	} else if (job_start(call->daemon, work, done, context, &error) == 0) {
		call->job_count++;
		return 0;
	}

	call_fail(call, &error);
	return -1;
}

void call_conclude_job(struct call *call, const char *key, json_t *found, const struct error *error)
{
	call->job_count--;
	if (error_is_set(error))
		call_fail(call, error);
	else
		call_reply(call, json_pack("{s:O}", key, found));
	json_decref(found);
}

static void send_unless_oneway(struct call *call, json_t *message)
{
	if (call->request.oneway)
		json_decref(message);
	else
		client_send(call->client, message);
}

void call_reply_and_go_on(struct call *call, json_t *parameters)
{
	send_unless_oneway(call, json_pack("{s:o, s:b}", "parameters", parameters, "continues", 1));
}

static void conclude(struct call *call, json_t *message)
{
	send_unless_oneway(call, message);
	end(call);
	client_wake(call->client);
}

void call_refuse_with(struct call *call, json_t *refusal)
{
	conclude(call, refusal);
}

void call_reply(struct call *call, json_t *parameters)
{
	conclude(call, json_pack("{s:o}", "parameters", parameters));
}

void call_refuse(struct call *call, const char *name, const char *format, ...)
{
	struct error error;
	char text[sizeof(error.message)];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);

	error_set(&error, "%s", text);
	call_refuse_with(call, refusal_new(name, error.message));
}

void call_fail(struct call *call, const struct error *error)
{
	const char *name = error->usage		 ? REFUSAL_BAD_REQUEST :
			   error->code == EUSERS ? REFUSAL_LIMIT :
			   error->code == EPERM	 ? REFUSAL_DENIED :
						   REFUSAL_FAILED;

	call_refuse_with(call, refusal_new(name, error->message));
}
