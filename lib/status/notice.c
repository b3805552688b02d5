/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "status/notice.h"

#include <stdlib.h>

void notice_post(struct progress *progress, const struct notice *notice)
{
	struct notice *copy = malloc(sizeof(*copy));
	struct report *report;

	if (!copy) {
		progress_free(notice->file);
		return;
	}

	*copy = *notice;
	report = progress_hold(progress);
	list_append(&report->notice, &copy->link, copy);
	progress_release_and_notify(progress);
}

struct notice *notice_take(struct progress *progress)
{
	struct report *report = progress_hold(progress);
	struct notice *notice = list_pop(&report->notice);

	progress_release(progress);
	return notice;
}

void notice_free(struct notice *notice)
{
	progress_free(notice->file);
	free(notice);
}
