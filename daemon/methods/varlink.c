/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "methods/handlers.h"
#include "protocol/protocol.h"
#include "varlink/call.h"

static const struct {
	const char *name;
	const char *description;
} interfaces[] = {
	{
		INTERFACE,
#include "protocol/io.flyrec.varlink.inc"
	},
	{
		"org.varlink.service",
#include "protocol/org.varlink.service.varlink.inc"
	},
};

void method_get_info(struct call *call)
{
	call_reply(call,
		   json_pack("{s:s, s:s, s:s, s:s, s:[s, s]}", "vendor", PACKAGE_NAME, "product",
			     "flyrecd", "version", PACKAGE_VERSION, "url", "man:flyrecd(8)",
			     "interfaces", interfaces[0].name, interfaces[1].name));
}

void method_get_description(struct call *call)
{
	const char *name = call_text(call, "interface");

	for (size_t i = 0; i < ARRAY_SIZE(interfaces); i++) {
		if (strcmp(interfaces[i].name, name) == 0) {
			call_reply(call,
				   json_pack("{s:s}", "description", interfaces[i].description));
			return;
		}
	}

	call_refuse_with(call, refusal_standard("InterfaceNotFound", "interface", name));
}
