/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An INI file as people save it: any line ends, a byte-order mark, any case and stray spaces. */
#ifndef FLYREC_DAEMON_CONFIG_INI_FILE_H
#define FLYREC_DAEMON_CONFIG_INI_FILE_H

#include "base/buffer.h"
#include "base/error.h"

/* Keys and section kinds come in lower case. A callback's @error gets the file and line added. */
struct ini_listener {
	int (*section)(void *context, const char *kind, const char *name, struct error *error);
	int (*key)(void *context, const char *place, const char *key, const char *value,
		   struct error *error);
	void *context;
};

/* Continues after a mistake, so that @error gets a line for each. */
int ini_file_parse(const char *file, const struct buffer *text, const struct ini_listener *listener,
		   struct error *error);

#endif
