/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>
#include <time.h>

#include "base/jsonx.h"
#include "methods/methods.h"
#include "protocol/protocol.h"
#include "sessions/messages.h"
#include "varlink/connection.h"

/* A watcher that has this much to read misses what comes next, and is told so later. */
#define LARGEST_BACKLOG (256 * KIB)

static json_t *describe(const struct happening *happening, uint64_t missed)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);

	/* clang-format off */
	return json_pack("{s:{s:I, s:s, s:s, s:o, s:o, s:o, s:I, s:I, s:I, s:I}}", "happening",
			 "time_ms", (json_int_t)now.tv_sec * 1000 + now.tv_nsec / 1000000,
			 "kind", happening->kind,
			 "name", happening->name,
			 "text", jsonx_text(happening->text),
			 "file", jsonx_text_or_null(happening->file),
			 "trigger", jsonx_text_or_null(happening->trigger),
			 "bytes", (json_int_t)happening->bytes,
			 "events", (json_int_t)happening->events,
			 "lost", (json_int_t)happening->lost,
			 "missed", (json_int_t)missed);
	/* clang-format on */
}

static void hear(struct call *call, const struct happening *happening)
{
	const char *name = request_text(&call->request, "name");

	if (name && strcmp(name, happening->name) != 0)
		return;

	if (call->client->output.size > LARGEST_BACKLOG) {
		call->missed++;
	} else {
		call_reply_and_go_on(call, describe(happening, call->missed));
		call->missed = 0;
	}
}

static void resume(struct call *call)
{
	if (call->hung_up)
		call_reply(call, json_pack("{s:n}", "happening"));
}

void method_watch(struct call *call)
{
	if (!call->request.more) {
		call_refuse(call, REFUSAL_BAD_REQUEST, "Watch must be called with \"more\"");
		return;
	}

	call->hear = hear;
	call->resume = resume;
	call_reply_and_go_on(call, json_pack("{s:n}", "happening"));
}
