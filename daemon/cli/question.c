/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/question.h"

#include "analyze/trigger-question.h"
#include "query/slices.h"

bool question_has_trigger(const struct source_file *file, const struct range *range)
{
	uint64_t time = file->has_events ? file->trace.header.trigger.time : 0;

	return time &&
	       (!range || (file->boot == range->boot && time >= range->from && time <= range->to));
}

const struct source_file *question_find_trigger(const struct sources *sources,
						const struct range *range)
{
	const struct source_file *latest = NULL;

	for (size_t i = 0; i < sources->count; i++) {
		const struct source_file *file = sources->files[i];

		if (question_has_trigger(file, range) &&
		    (!latest ||
		     (file->boot == latest->boot ?
			      file->trace.header.trigger.time >= latest->trace.header.trigger.time :
			      sources_boot_is_later(sources, file, latest))))
			latest = file;
	}
	return latest;
}

struct question question_of_trigger(const struct source_file *file)
{
	struct interval focus = trigger_question_focus(&file->trace.header.trigger);

	return (struct question){ { file->boot, focus.start, focus.end },
				  &file->trace.header.trigger,
				  .is_reported = true };
}

bool question_next_slice(const struct question *question, const struct sources *sources,
			 struct range *rest, struct range *slice)
{
	if (!question->is_exact && !question->trigger)
		return slices_next(sources, rest, slice);
	if (rest->from > rest->to)
		return false;

	*slice = *rest;
	*rest = (struct range){ .from = 1 };
	return true;
}

struct range question_first_range(const struct question *question, const struct sources *sources)
{
	struct range rest = question->range, slice;

	return question_next_slice(question, sources, &rest, &slice) ?
		       slices_widen(sources, slice, 0) :
		       question->range;
}
