/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* App triggers: turns the calls in a session's inbox into detections. */
#include "base/io.h"
#include "format/app-firing.h"
#include "kernel/named-task.h"
#include "trigger/triggers-private.h"

/* A thread that has ended is no longer in /proc, but the session has seen it. */
static uint32_t find_thread(struct capture *capture, const struct app_call *call)
{
	uint32_t thread = call->request.thread, found;

	if (!thread || thread == call->pid)
		return call->pid;

	found = named_task_find(call->pid, call->uid, thread);
	if (found)
		return found;

	if (capture->tasks)
		tasks_collect(capture->tasks);
	return names_get_process(capture->names, thread) == call->pid ? thread : 0;
}

static void report(struct capture *capture, const struct app_call *call,
		   const struct detection_listener *listener)
{
	struct detection detection = {
		.kind = TRIGGER_APP, .time_ns = call->time_ns, .count = 1, .uid = call->uid
	};
	struct app_firing firing = { .uid = call->uid, .took_ns = call->request.took_ns };

	if (call->pid && tasks_pids_are_the_kernels()) {
		uint32_t thread = find_thread(capture, call);

		firing.pid = thread ? thread : call->pid;
		firing.is_vouched = thread != 0;
	}

	text_format(detection.text, sizeof(detection.text), "%s",
		    app_firing_describe(&firing, call->request.text).text);
	listener->detected(listener->context, &detection);
}

void app_triggers_look(struct app_inbox *inbox, struct capture *capture,
		       const struct detection_listener *listener)
{
	struct app_call call;

	while (app_inbox_take(inbox, &call)) {
		report(capture, &call, listener);
		io_close(&call.fd);
	}

	progress_lock(capture->progress)->triggers_suppressed += app_inbox_take_suppressed(inbox);
	progress_unlock(capture->progress);
}
