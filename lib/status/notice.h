/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What happens to a session while it runs, in order, on its way from its threads to the daemon. */
#ifndef FLYREC_STATUS_NOTICE_H
#define FLYREC_STATUS_NOTICE_H

#include "status/progress.h"

enum notice_kind {
	NOTICE_TRIGGERED,
	NOTICE_LOST,
	NOTICE_WARNING, /* a repeated one, or one that the report has no room for */
	NOTICE_FILE,	/* one is complete, or has failed */
};

struct notice {
	struct list_link link;
	enum notice_kind kind;
	char trigger[HEADER_NOTE_SIZE];
	char warning[REPORT_WARNING_SIZE];
	uint64_t lost;	 /* since the last such news */
	uint64_t ticket; /* the file answers the requests up to this one */
	struct progress *file;
	bool last; /* the file is also the session's result */
};

/* Takes over the file's progress. Without memory, the news is dropped. */
void notice_post(struct progress *progress, const struct notice *notice);

/* Returns the oldest, or NULL. */
struct notice *notice_take(struct progress *progress);
void notice_free(struct notice *notice);

#endif
