/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reload: replies once the sessions follow the new configuration, or with all of its mistakes. */
#include "methods/methods.h"
#include "protocol/protocol.h"
#include "varlink/call.h"

static void resume(struct pending *pending)
{
	const struct error *result = reload_result(pending->services->reload, pending->ticket);

	if (result && error_is_set(result))
		call_fail(pending->call, result);
	else if (result)
		call_reply(pending->call, json_object());
}

void method_reload(struct call *call)
{
	const struct services *services = call_context(call);
	struct pending *pending = NULL;

	if (credentials_are_restricted(call_peer(call)))
		call_refuse(call, REFUSAL_DENIED, "only root may reload the configuration");
	else if (!services->reload)
		call_refuse(call, REFUSAL_BAD_REQUEST, "a private daemon has no configuration");
	else
		pending = pending_new(call, resume);

	if (pending) {
		pending->ticket = reload_request(services->reload);
		resume(pending);
	}
}
