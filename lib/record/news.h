/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What happens to a session while it runs, in order, on its way from its threads to the daemon. */
#ifndef FLYREC_RECORD_NEWS_H
#define FLYREC_RECORD_NEWS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/list.h"
#include "format/header.h"
#include "record/progress.h"

enum news_kind {
	NEWS_TRIGGERED,
	NEWS_LOST,
	NEWS_WARNING, /* a repeated one, or one that the report has no room for */
	NEWS_FILE,    /* one is complete, or has failed */
};

struct news {
	struct list_link link;
	enum news_kind kind;
	char trigger[HEADER_NOTE_SIZE];
	char warning[REPORT_WARNING_SIZE];
	uint64_t lost;	 /* since the last such news */
	uint64_t ticket; /* the file answers the requests up to this one */
	struct progress *file;
	bool last; /* the file is also the session's result */
};

/* Takes over the file's progress. Without memory, the news is dropped. */
void news_post(struct progress *progress, const struct news *news);

/* Returns the oldest, or NULL. */
struct news *news_take(struct progress *progress);
void news_free(struct news *news);

#endif
