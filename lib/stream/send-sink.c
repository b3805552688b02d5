/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stream/send-sink.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/thread.h"
#include "base/units.h"
#include "stream/sent-file.h"

#define FIRST_RETRY_MS 1000
#define LONGEST_RETRY_MS 30000

/* After this many new task names, those of dead tasks are dropped. */
#define SOME_NAMES 4096

struct send_sink {
	struct sink sink;
	struct sender *sender;
	struct output *output;
	struct progress *progress;
	struct capture *capture;
	struct monitor *monitor;
	struct sent_file *file;
	uint32_t stream_count;
	uint8_t *pages;
	size_t names_after_trim;
	uint64_t coverage_edition; /* that the receiver has */

	bool begun;	      /* the receiver has an open file */
	struct error failure; /* why nothing more is sent */
	bool had_last_try;
	struct gap outage; /* of the receiver; without a cause while it is there */
	uint64_t begun_at;
	uint64_t retry_delay_ms;
};

static void publish(struct send_sink *sink, const struct file_order *order, const struct error *cut)
{
	struct progress *result = progress_fork(sink->progress, order, IGNORE_ERROR);

	if (result && cut) {
		progress_fail(result, cut);
		progress_lose_count(result);
	}
	sent_file_publish(sink->file, result, true, order->ticket);
	progress_free(result);
}

/* The receiver never came back, so this file has nothing but losses. */
static void publish_unsent(struct send_sink *sink, uint64_t ticket)
{
	struct progress *result = progress_fork(
		sink->progress, &(struct file_order){ .reason = END_ERROR }, IGNORE_ERROR);
	struct error cause = sink->failure;
	uint64_t lost = 0;

	for (uint32_t index = 0; index < sink->stream_count; index++)
		lost += sent_file_counts(sink->file, index)->lost;
	progress_lock(sink->progress)->saved.lost += lost;
	progress_unlock(sink->progress);

	error_append(&cause, "; %" PRIu64 " events were not sent", lost);
	if (result)
		progress_fail(result, &cause);
	sent_file_publish(sink->file, result, false, ticket);
	progress_free(result);
}

static bool is_ending(const struct send_sink *sink)
{
	return progress_end_is_asked(sink->progress) || progress_detach_is_asked(sink->progress);
}

/* Once the session is ending, a program that has not stalled gets one more try. */
static void note_outage(struct send_sink *sink, const struct error *cause)
{
	if (!sink->outage.cause[0]) {
		sink->outage = (struct gap){ .since_ms = realtime_ms() };
		gap_set_cause(&sink->outage, cause->message);
	}

	if (!sender_can_retry(sink->sender) || sink->had_last_try ||
	    (is_ending(sink) && cause->code == ETIMEDOUT))
		sink->failure = *cause;
	else
		progress_warn_each_time(sink->progress,
					"%s; events wait for it in the queue, and then are lost",
					cause->message);
}

/* Nobody can tell how much of what was sent has arrived. */
static void break_off(struct send_sink *sink, uint64_t ticket, const struct error *cause)
{
	sink->begun = false;
	note_outage(sink, cause);
	if (error_is_set(&sink->failure))
		progress_lose_count(sink->progress);
	if (!sender_can_retry(sink->sender) && !ticket)
		return;

	publish(sink, &(struct file_order){ END_ERROR, .ticket = ticket }, cause);
	if (!error_is_set(&sink->failure))
		progress_begin_file(sink->progress, monotonic_ms() + 1);
	if (monotonic_ms() - sink->begun_at >= LONGEST_RETRY_MS)
		sink->retry_delay_ms = 0;
}

static void wait_for_retry(struct send_sink *sink)
{
	struct pollfd end = { progress_end_fd(sink->progress), POLLIN, 0 };

	sink->retry_delay_ms = backoff_next(sink->retry_delay_ms, FIRST_RETRY_MS, LONGEST_RETRY_MS);
	poll(&end, 1, (int)sink->retry_delay_ms);
}

static void try_to_begin(struct send_sink *sink)
{
	char remark[HEADER_NOTE_SIZE] = "";
	struct error cause;

	if (sink->outage.cause[0]) {
		PROGRESS_SET(sink->progress, receiver_was_away, true);
		wait_for_retry(sink);
		sink->had_last_try = is_ending(sink);
		text_format(
			remark, sizeof(remark),
			"the stream was down for %s, and events from just before may be missing: %s",
			units_duration(gap_length_ms(&sink->outage)).text, sink->outage.cause);
	}

	sink->coverage_edition = coverage_log_edition(sink->capture->coverage);
	sink->begun = sent_file_begin(sink->file, remark, &cause) == 0;
	sink->begun_at = monotonic_ms();
	if (sink->begun)
		sink->outage = (struct gap){ 0 };
	else
		note_outage(sink, &cause);
}

/* Returns false if it has given up. */
static bool await_receiver(struct send_sink *sink)
{
	while (!sink->begun && !error_is_set(&sink->failure))
		try_to_begin(sink);
	return sink->begun;
}

/* The next recorder tries the program again, so giving up does not end the session. */
static int outcome(const struct send_sink *sink, struct error *error)
{
	if (!error_is_set(&sink->failure) ||
	    (sender_can_retry(sink->sender) && progress_detach_is_asked(sink->progress)))
		return 0;

	*error = sink->failure;
	return -1;
}

static int start(struct sink *base, struct error *error)
{
	struct send_sink *sink = (struct send_sink *)base;

	if (output_sync(sink->output, error) < 0)
		return -1;
	await_receiver(sink);
	return outcome(sink, error);
}

static int send_checkpoint(struct send_sink *sink, struct error *error)
{
	sink->coverage_edition = coverage_log_edition(sink->capture->coverage);
	return sent_file_checkpoint(sink->file, error);
}

/* Names and coverage go first, so that a stream that is cut has them for all of its pages. */
static int send_pages(struct send_sink *sink, const struct pages *pages, const uint8_t *bytes,
		      size_t size, struct error *error)
{
	if (pages->begins_batch && sink->capture->tasks)
		tasks_collect(sink->capture->tasks);
	if (pages->begins_batch && sender_update_names(sink->sender, false, error) < 0)
		return -1;
	if (sink->coverage_edition != coverage_log_edition(sink->capture->coverage) &&
	    send_checkpoint(sink, error) < 0)
		return -1;
	return sent_file_add_pages(sink->file, pages->stream, bytes, size, error);
}

static ssize_t take_pages(struct sink *base, const struct pages *pages, struct error *error)
{
	struct send_sink *sink = (struct send_sink *)base;
	size_t size = (size_t)MIN(pages->size, FRAME_MAX_SIZE);
	const uint8_t *bytes = pages_take(pages, size, sink->pages);
	struct error cause;

	if (!bytes)
		return error_errno(error, "cannot take pages from the queue");

	while (await_receiver(sink) && send_pages(sink, pages, bytes, size, &cause) < 0)
		break_off(sink, 0, &cause);
	return outcome(sink, error) < 0 ? -1 : (ssize_t)size;
}

/* Whatever the ring has given up and no file has got is lost, wherever it went. */
static void count_losses(struct send_sink *sink, const struct checkpoint *checkpoint)
{
	for (uint32_t index = 0; index < sink->stream_count; index++) {
		const struct tally *tally = &checkpoint->tallies[index];
		struct cpustat *stat = sent_file_counts(sink->file, index);
		uint64_t offered =
			tally->read + tally->lost + (checkpoint->last ? tally->waiting : 0);

		stat->lost =
			MAX(stat->lost, subtract_or_zero(offered, stat->earlier + stat->events));
		memcpy(stat->kernel, tally->text, sizeof(stat->kernel));
	}
}

static int forget_dead_tasks(struct send_sink *sink, uint64_t time, struct error *error)
{
	struct names *names = metadata_names(sender_metadata(sink->sender));

	if (names_count(names) < sink->names_after_trim + SOME_NAMES)
		return 0;

	capture_forget_dead_tasks(sink->capture, time * 1000000, NULL);
	sink->names_after_trim = names_count(names);
	return sender_update_names(sink->sender, true, error);
}

/* Runs in the output's worker, since the pump has only the owner's credentials. */
static int complete_metadata(void *context, UNUSED struct error *error)
{
	const struct send_sink *sink = context;

	monitor_check(sink->monitor, true);
	capture_complete_names(sink->capture);
	metadata_refresh(sender_metadata(sink->sender), REFRESH_TO_COMPLETE);
	return 0;
}

static int end_file(struct send_sink *sink, enum end_reason reason, const struct firing *trigger,
		    bool hangs_up, struct error *error)
{
	sink->begun = false;
	if (sent_file_end(sink->file, reason, trigger, error) < 0)
		return -1;
	return hangs_up ? sender_hang_up(sink->sender, error) : 0;
}

/* Now and not at the close, so that the result is in the resume state. */
static void leave(struct send_sink *sink)
{
	struct error cause;

	if (!sink->begun)
		publish_unsent(sink, 0);
	else if (end_file(sink, END_ROTATE, NULL, true, &cause) < 0)
		break_off(sink, 0, &cause);
	else
		publish(sink, &(struct file_order){ .reason = END_ROTATE }, NULL);

	if (sink->outage.cause[0]) {
		sink->outage.until_ms = realtime_ms();
		PROGRESS_SET(sink->progress, gap, sink->outage);
		output_set_gap_told(sink->output, false);
	} else {
		progress_begin_file(sink->progress, monotonic_ms() + 1);
	}
}

static int take_checkpoint(struct sink *base, const struct checkpoint *checkpoint,
			   struct error *error)
{
	struct send_sink *sink = (struct send_sink *)base;
	struct error cause;

	count_losses(sink, checkpoint);
	while (await_receiver(sink) && (send_checkpoint(sink, &cause) < 0 ||
					forget_dead_tasks(sink, checkpoint->time, &cause) < 0))
		break_off(sink, 0, &cause);
	if (sink->begun && !checkpoint->pages_dropped)
		PROGRESS_SET(sink->progress, checkpoint_at, checkpoint->time);

	if (outcome(sink, error) < 0)
		return -1;
	if (checkpoint->last && progress_detach_is_asked(sink->progress))
		leave(sink);
	return 0;
}

static int rotate(struct sink *base, const struct checkpoint *boundary, struct error *error)
{
	struct send_sink *sink = (struct send_sink *)base;
	const struct file_order *order = &boundary->order;
	struct error cause;

	output_run(sink->output, complete_metadata, sink, error);
	sent_file_set_continued(sink->file);
	if (!sink->begun)
		publish_unsent(sink, order->ticket);
	else if (end_file(sink, order->reason, &order->trigger, false, &cause) < 0)
		break_off(sink, order->ticket, &cause);
	else
		publish(sink, order, NULL);

	metadata_begin_file(sender_metadata(sink->sender), boundary->time);
	progress_begin_file(sink->progress, boundary->cut_at + 1);
	return outcome(sink, error);
}

static int send_end(struct send_sink *sink, const struct sink_end *end, struct error *error)
{
	if (!await_receiver(sink)) {
		if (sender_can_retry(sink->sender))
			publish_unsent(sink, 0);
		*error = sink->failure;
		return -1;
	}
	if (end->text && end->text->data &&
	    sender_put(
		    sink->sender,
		    &(struct message){ MESSAGE_TEXT, 0, end->text->data, .size = end->text->size },
		    error) < 0)
		return -1;

	return end_file(sink, progress_get(sink->progress).reason, end->trigger, true, error);
}

static bool finish(struct send_sink *sink, const struct sink_end *end)
{
	struct error error;
	bool complete = send_end(sink, end, &error) == 0;

	if (!complete) {
		progress_fail(sink->progress, &error);
		progress_lose_count(sink->progress);
	} else {
		sent_file_publish(sink->file, sink->progress, true, 0);
	}
	return complete;
}

static void free_sink(struct send_sink *sink)
{
	sent_file_free(sink->file);
	free(sink->pages);
	free(sink);
}

static bool close_sink(struct sink *base, const struct sink_end *end)
{
	struct send_sink *sink = (struct send_sink *)base;
	bool complete = false;

	output_stop_worker(sink->output);
	if (end && !end->left_open)
		complete = finish(sink, end);
	else if (sink->begun)
		end_file(sink, end ? END_ROTATE : END_DISCARDED, NULL, true, IGNORE_ERROR);

	free_sink(sink);
	return complete;
}

struct sink *send_sink_new(struct sender *sender, struct output *output, struct capture *capture,
			   struct monitor *monitor, const struct ring_position *positions,
			   struct error *error)
{
	static const struct sink_ops ops = { start, take_pages, take_checkpoint, rotate,
					     close_sink };
	struct send_sink *sink = alloc_zeroed(sizeof(*sink), error);

	if (!sink)
		return NULL;

	*sink = (struct send_sink){ { .ops = &ops },   sender,	output,
				    capture->progress, capture, .monitor = monitor };
	sink->stream_count = capture->rings.count;
	sink->file = sent_file_new(sender, output, sink->progress, error);
	if (sink->file)
		sink->pages = alloc_zeroed(FRAME_MAX_SIZE, error);
	if (!sink->pages) {
		free_sink(sink);
		return NULL;
	}

	for (uint32_t index = 0; positions && index < sink->stream_count; index++)
		sent_file_counts(sink->file, index)->earlier =
			positions[index].read + positions[index].lost;
	return &sink->sink;
}
