/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/side-inquiry.h"

#include "base/thread.h"
#include "cli/inquiry.h"

struct side_inquiry {
	pthread_t thread;
	struct reading reading;
	struct question question;
	json_t *stalls;
};

static void *run(void *argument)
{
	struct side_inquiry *inquiry = argument;
	CLEANUP(answer_clear) struct answer answer = { 0 };

	if (inquiry_run(&inquiry->reading, &inquiry->question, &answer, IGNORE_ERROR) == 0)
		inquiry->stalls = answer_list_stalls(&answer);
	return NULL;
}

/* A stall names its tasks, and rests on events, that a selection may be meant to keep out. */
struct side_inquiry *side_inquiry_start(const struct reading *reading, size_t marks)
{
	const struct source_file *triggered =
		question_find_trigger(&reading->sources, &reading->range);
	struct side_inquiry *inquiry;

	if (query_limits_events(&reading->query) ||
	    !trace_set_find_type(reading->set, "sched:sched_switch") ||
	    !(inquiry = calloc(1, sizeof(*inquiry))))
		return NULL;

	inquiry->question = triggered ? question_of_trigger(triggered) :
					(struct question){ .range = reading->range };
	inquiry->question.marks = marks;
	if (reading_open_twin(&inquiry->reading, reading, INQUIRY_FLAGS, IGNORE_ERROR) == 0 &&
	    thread_start(&inquiry->thread, "flyrec-why", run, inquiry, IGNORE_ERROR) == 0)
		return inquiry;

	reading_close_twin(&inquiry->reading);
	free(inquiry);
	return NULL;
}

json_t *side_inquiry_finish(struct side_inquiry *inquiry)
{
	json_t *stalls;

	if (!inquiry)
		return NULL;

	pthread_join(inquiry->thread, NULL);
	stalls = inquiry->stalls;
	reading_close_twin(&inquiry->reading);
	free(inquiry);
	return stalls;
}
