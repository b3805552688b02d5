/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * --proc-map: `record` reads the traced processes' mappings and sends them to its session. So they
 * are read with the caller's own rights, and the service needs no CAP_SYS_PTRACE.
 */
#ifndef FLYREC_CLI_MAP_REPORTER_H
#define FLYREC_CLI_MAP_REPORTER_H

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/strlist.h"

struct map_reporter;

/* For the processes of -P among @options, and for @command unless that is 0. */
struct map_reporter *map_reporter_new(const struct strlist *options, pid_t command,
				      struct error *error);
void map_reporter_free(struct map_reporter *reporter);

/* Reads the mappings anew, and sends the latest of each process, ended ones included. */
void map_reporter_send(struct map_reporter *reporter, const char *socket, const char *session);

/* When to send next, by monotonic_ms(). Accepts NULL. */
uint64_t map_reporter_deadline(const struct map_reporter *reporter);

#endif
