/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "record/news.h"

#include <stdlib.h>

#include "record/progress.h"

void news_post(struct progress *progress, const struct news *news)
{
	struct news *copy = malloc(sizeof(*copy));
	struct report *report;

	if (!copy) {
		progress_free(news->file);
		return;
	}

	*copy = *news;
	report = progress_hold(progress);
	list_append(&report->news, &copy->link, copy);
	progress_release_and_notify(progress);
}

struct news *news_take(struct progress *progress)
{
	struct report *report = progress_hold(progress);
	struct news *news = list_pop(&report->news);

	progress_release(progress);
	return news;
}

void news_free(struct news *news)
{
	progress_free(news->file);
	free(news);
}
