/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From a command line to the parameters of a call. */
#ifndef FLYREC_DAEMON_CLI_PARAMETERS_H
#define FLYREC_DAEMON_CLI_PARAMETERS_H

#include <jansson.h>

#include "base/error.h"
#include "base/strlist.h"

/*
 * The parameters of Start and Record. The output's directory is opened here, with the caller's own
 * rights and view of the file system, and comes back in *@dir_fd, which is -1 if there is none.
 */
json_t *parameters_for_session(const char *name, const struct strlist *options, int *dir_fd,
			       struct error *error);

/* A name, which may be NULL, and options, if there are any. */
json_t *parameters_for_change(const char *name, const struct strlist *options, struct error *error);

/* Returns a descriptor of the directory that @path is in. */
int parameters_open_directory(const char *path, struct error *error);

/* An object of up to two strings. A NULL string is left out. */
json_t *parameters_of_texts(const char *key, const char *text, const char *other_key,
			    const char *other_text, struct error *error);
json_t *parameters_of_name(const char *name, struct error *error);

#endif
