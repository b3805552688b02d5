/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Under sudo, a result belongs to whoever typed the command. */
#ifndef FLYREC_CLI_SUDO_H
#define FLYREC_CLI_SUDO_H

/* Gives root's file at @path to that user, if it lies in a directory of theirs. */
void sudo_give_file(const char *path);

#endif
