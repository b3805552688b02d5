/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Carries a journal out: the final header goes in, the gaps go out, and the journal goes last. It
 * can be interrupted anywhere and begun again, so an ordinary stop and a recovery both run it.
 */
#ifndef FLYREC_FILE_REPLAY_H
#define FLYREC_FILE_REPLAY_H

#include "file/journal.h"

/* For a journal from journal_read(). Returns -1 with errno set. */
int replay_journal(int fd, struct journal *journal);

#endif
