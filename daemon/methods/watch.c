/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Watch: forwards the bus's messages to a client until it hangs up. */
#include <string.h>

#include "base/jsonx.h"
#include "base/thread.h"
#include "methods/methods.h"
#include "protocol/protocol.h"
#include "sessions/handover.h"
#include "varlink/call.h"

/* With this many bytes unsent, messages are dropped, and the next one sent has their count. */
#define LARGEST_BACKLOG (256 * KIB)

static json_t *describe(const struct bus_message *message, uint64_t missed)
{
	/* clang-format off */
	return json_pack("{s:{s:I, s:s, s:s, s:o, s:o, s:o, s:I, s:I, s:I, s:I}}", "happening",
			 "time_ms", (json_int_t)realtime_ms(),
			 "kind", message->kind,
			 "name", message->name,
			 "text", jsonx_text(message->text),
			 "file", jsonx_text_or_null(message->file),
			 "trigger", jsonx_text_or_null(message->trigger),
			 "bytes", (json_int_t)message->counts.bytes,
			 "events", (json_int_t)message->counts.events,
			 "lost", (json_int_t)message->counts.lost,
			 "missed", (json_int_t)missed);
	/* clang-format on */
}

static void receive(void *context, const struct bus_message *message)
{
	struct pending *pending = context;
	const char *name = call_text(pending->call, "name");

	if ((name && strcmp(name, message->name) != 0) ||
	    (message->notice && message->notice->kind == NOTICE_COPY))
		return;

	if (call_unsent_bytes(pending->call) > LARGEST_BACKLOG) {
		pending->missed++;
	} else {
		call_reply_more(pending->call, describe(message, pending->missed));
		pending->missed = 0;
	}
}

static void resume(struct pending *pending)
{
	if (call_has_hung_up(pending->call))
		call_reply(pending->call, json_pack("{s:n}", "happening"));
	else if (handover_is_done(pending->services->sessions))
		call_refuse(pending->call, REFUSAL_HANDED_OVER, "flyrecd is being restarted");
}

void method_watch(struct call *call)
{
	struct pending *pending = pending_new(call, resume);

	if (!pending)
		return;

	bus_subscribe(&pending->services->runtime->bus, &pending->subscription, receive, pending);
	call_reply_more(call, json_pack("{s:n}", "happening"));
}
