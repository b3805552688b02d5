/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * `flyrec complete WORD...`, for the shells' completion scripts. The last word is the one being
 * typed. The first output line is "files", "commands" or "words"; after "words", each further line
 * is a candidate.
 */
#ifndef FLYREC_DAEMON_CLI_COMPLETE_H
#define FLYREC_DAEMON_CLI_COMPLETE_H

#include "cli.h"

void complete(const struct command *commands, size_t command_count, char **words, int word_count);

#endif
