/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/coverage-log.h"

#include <stdlib.h>

#include "base/macros.h"
#include "base/thread.h"

struct coverage_log {
	pthread_mutex_t lock;
	struct coverage coverage;
	struct buffer text;
	uint64_t edition;
};

struct coverage_log *coverage_log_new(void)
{
	struct coverage_log *log = calloc(1, sizeof(*log));

	if (log)
		mutex_init_inheriting(&log->lock);
	return log;
}

void coverage_log_free(struct coverage_log *log)
{
	if (!log)
		return;

	coverage_clear(&log->coverage);
	buffer_clear(&log->text);
	pthread_mutex_destroy(&log->lock);
	free(log);
}

static void update_text(struct coverage_log *log)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };

	coverage_sort(&log->coverage);
	coverage_encode(&log->coverage, &text);
	if (!text.failed && buffer_equal(&text, &log->text))
		return;
	buffer_move(&log->text, &text);
	log->edition++;
}

void coverage_log_restore(struct coverage_log *log, const char *text)
{
	GUARD(&log->lock);
	coverage_parse(&log->coverage, text);
	update_text(log);
}

void coverage_log_add_hole(struct coverage_log *log, struct hole hole)
{
	GUARD(&log->lock);
	coverage_add_hole(&log->coverage, hole);
	update_text(log);
}

static struct hole *find_open_hole(const struct coverage *coverage, enum hole_cause cause)
{
	for (size_t i = 0; i < coverage->hole_count; i++)
		if (coverage->holes[i].cause == cause && coverage->holes[i].to == UNTIL_THE_END)
			return &coverage->holes[i];
	return NULL;
}

void coverage_log_open_hole(struct coverage_log *log, enum hole_cause cause, uint64_t from)
{
	GUARD(&log->lock);
	if (find_open_hole(&log->coverage, cause))
		return;
	coverage_add_hole(&log->coverage,
			  (struct hole){ from, UNTIL_THE_END, EVERY_STREAM, cause, UNCOUNTED });
	update_text(log);
}

void coverage_log_close_hole(struct coverage_log *log, enum hole_cause cause, uint64_t to)
{
	struct hole *hole;

	GUARD(&log->lock);
	hole = find_open_hole(&log->coverage, cause);
	if (!hole)
		return;
	hole->to = MAX(hole->from, to);
	update_text(log);
}

static bool has_open_item(const struct coverage *coverage, size_t count,
			  const struct scope_item *item)
{
	for (size_t i = 0; i < count; i++)
		if (coverage->scope[i].to == UNTIL_THE_END &&
		    scope_item_compare(&coverage->scope[i], item) == 0)
			return true;
	return false;
}

static bool adds_to_scope(const struct scope_item *item)
{
	return item->kind == SCOPE_EVENT || item->kind == SCOPE_TRACER;
}

void coverage_log_set_scope(struct coverage_log *log, const struct coverage *now, uint64_t began,
			    uint64_t ended)
{
	struct coverage *coverage = &log->coverage;
	size_t old_count;

	GUARD(&log->lock);
	old_count = coverage->scope_count;
	for (size_t i = 0; i < old_count; i++) {
		struct scope_item *old = &coverage->scope[i];

		if (old->to == UNTIL_THE_END && !has_open_item(now, now->scope_count, old))
			old->to = MAX(old->from, adds_to_scope(old) ? began : ended);
	}
	for (size_t i = 0; i < now->scope_count; i++) {
		struct scope_item item = now->scope[i];

		item.from = adds_to_scope(&item) ? ended : began;
		if (!has_open_item(coverage, old_count, &item))
			coverage_add_scope(coverage, item);
	}
	coverage->failed |= now->failed;
	update_text(log);
}

void coverage_log_end(struct coverage_log *log, uint64_t time)
{
	GUARD(&log->lock);
	if (!log->coverage.end)
		log->coverage.end = time;
	update_text(log);
}

void coverage_log_forget_before(struct coverage_log *log, uint64_t time)
{
	GUARD(&log->lock);
	coverage_keep_range(&log->coverage, time, UNTIL_THE_END);
	update_text(log);
}

uint64_t coverage_log_edition(struct coverage_log *log)
{
	GUARD(&log->lock);
	return log->edition;
}

/* After an allocation failure, the whole file is one hole of unknown cause. */
void coverage_log_encode(struct coverage_log *log, struct buffer *out)
{
	GUARD(&log->lock);
	if (log->text.failed)
		hole_encode((struct hole){ BEFORE_THE_FILE, UNTIL_THE_END, EVERY_STREAM,
					   HOLE_UNKNOWN, UNCOUNTED },
			    out);
	else
		buffer_add_text(out, buffer_text(&log->text));
}
