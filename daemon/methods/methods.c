/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "methods/methods.h"

#include "methods/handlers.h"
#include "protocol/protocol.h"

#define NAME { "name", TYPE_TEXT, false }
#define OPTIONS { "options", TYPE_OPTIONS, false }
#define GLOB { "glob", TYPE_TEXT, false }

const struct method daemon_methods[] = {
	{ INTERFACE ".Start", method_start, { NAME, OPTIONS } },
	{ INTERFACE ".Record",
	  method_record,
	  { { "name", TYPE_TEXT, true }, OPTIONS, { "progress", TYPE_FLAG, false } } },
	{ INTERFACE ".Stop", method_stop, { NAME, { "all", TYPE_FLAG, false } } },
	{ INTERFACE ".Status", method_status, { NAME } },
	{ INTERFACE ".Mark", method_mark, { { "text", TYPE_TEXT, true }, NAME } },
	{ INTERFACE ".List", method_list, { { "kind", TYPE_TEXT, true }, GLOB } },
	{ INTERFACE ".Dump", method_dump, { NAME, { "output", TYPE_TEXT, false } } },
	{ INTERFACE ".Rotate", method_rotate, { NAME } },
	{ INTERFACE ".Watch", method_watch, { NAME } },
	{ INTERFACE ".ListFiles", method_list_files, { GLOB } },
	{ VARLINK_SERVICE ".GetInfo", method_get_info, { { 0 } } },
	{ VARLINK_SERVICE ".GetInterfaceDescription",
	  method_get_description,
	  { { "interface", TYPE_TEXT, true } } },
	{ 0 },
};
