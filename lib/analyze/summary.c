/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/summary.h"

#include "read/cursor.h"

/* Past this many, a stream's further holes widen one. */
#define MOST_HOLES 65536

/* The task of a stream's last event, which is nearly always that of its next. */
struct stream_state {
	struct task_total *total;
	uint64_t until;
	bool kept_last;
	size_t last_hole; /* its place plus 1 */
};

struct tally {
	struct summary *summary;
	const struct set_times *times;
	struct event_choice choice;
	const struct counts *pids;
	struct stream_state *streams;
	struct table events_by_task; /* these two of struct task_total, by pid and name */
	struct table time_by_task;
	bool has_uncounted_loss; /* on all streams */
	bool failed;
};

static struct task_total *total_of(struct tally *tally, struct table *table, int32_t pid,
				   const char *name)
{
	struct task_total key, *total;
	size_t length = strnlen(name, sizeof(key.name) - 1);

	key.pid = pid;
	*(char *)mempcpy(key.name, name, length) = '\0';
	total = table_add(table, &key, offsetof(struct task_total, name) + length);
	if (total && !total->amount) {
		total->pid = pid;
		memcpy(total->name, key.name, length + 1);
	}
	tally->failed |= !total;
	return total;
}

static void keep_largest(const struct table *table, struct task_total largest[SUMMARY_TASKS])
{
	for (const struct task_total *total = table_first(table); total;
	     total = table_next(total)) {
		size_t at = SUMMARY_TASKS;

		for (; at && largest[at - 1].amount < total->amount; at--)
			if (at < SUMMARY_TASKS)
				largest[at] = largest[at - 1];
		if (at < SUMMARY_TASKS)
			largest[at] = *total;
	}
}

static uint64_t length_of(const struct span *span)
{
	return span->end - span->start;
}

static void keep_if_long(struct summary *summary, const struct span *span)
{
	struct span *longest = summary->longest[span->state];
	size_t *count = &summary->longest_count[span->state], at = *count;

	for (; at && length_of(&longest[at - 1]) < length_of(span); at--)
		if (at < SUMMARY_WAITS)
			longest[at] = longest[at - 1];
	if (at < SUMMARY_WAITS)
		longest[at] = *span;
	*count = MIN(*count + 1, SUMMARY_WAITS);
}

static void take_span(void *context, const struct span *span)
{
	struct tally *tally = context;
	const struct task_table *tasks = trace_set_tasks(tally->summary->set);
	struct task_total *total;

	if ((span->cpu != NO_CPU && !choice_has_cpu(&tally->choice, span->cpu)) ||
	    (tally->pids && !counts_get(tally->pids, (uint32_t)span->pid)))
		return;
	if (span->state != SPAN_RUNNING) {
		keep_if_long(tally->summary, span);
		return;
	}

	total = total_of(tally, &tally->time_by_task, span->pid,
			 *span->name ? span->name : task_table_name(tasks, span->pid, span->end));
	if (total)
		total->amount += span->end - MAX(span->start, tally->times->first);
}

static unsigned int slice_of(const struct tally *tally, uint64_t time)
{
	uint64_t width =
		subtract_or_zero(tally->times->last, tally->times->first) / SUMMARY_SLICES + 1;

	return (unsigned int)MIN(subtract_or_zero(time, tally->times->first) / width,
				 SUMMARY_SLICES - 1);
}

static void count_task(struct tally *tally, struct stream_state *stream,
		       const struct trace_event *event)
{
	struct summary *summary = tally->summary;

	if (!stream->total || stream->total->pid != event->pid || event->time >= stream->until) {
		const struct task *task =
			task_table_find(trace_set_tasks(summary->set), event->pid, event->time);

		stream->until = task ? task->until : UINT64_MAX;
		stream->total = total_of(tally, &tally->events_by_task, event->pid,
					 trace_set_task_name(summary->set, event));
		tally->failed |= (uint32_t)event->pid < COUNTS_LIMIT &&
				 !counts_add(&summary->events_by_pid, (uint32_t)event->pid);
	}
	if (stream->total)
		stream->total->amount++;
}

static void count_event(struct tally *tally, const struct trace_event *event)
{
	struct summary *summary = tally->summary;
	struct stream_state *state = &tally->streams[event->stream];
	struct stream_summary *stream = &summary->streams[event->stream];

	if (!choice_keeps(&tally->choice, event, &state->kept_last))
		return;

	summary->first_time =
		summary->events++ ? MIN(summary->first_time, event->time) : event->time;
	summary->last_time = MAX(summary->last_time, event->time);
	stream->events++;
	stream->slices[slice_of(tally, event->time)]++;
	tally->failed |= !counts_add(&summary->events_by_id, event->id);
	count_task(tally, state, event);
}

static void keep_hole(struct tally *tally, const struct hole *hole)
{
	struct coverage *holes = &tally->summary->holes;
	size_t *last = hole->stream == EVERY_STREAM ? &(size_t){ 0 } :
						      &tally->streams[hole->stream].last_hole;

	if (holes->hole_count < MOST_HOLES || !*last) {
		coverage_add_hole(holes, *hole);
		*last = holes->failed ? 0 : holes->hole_count;
		return;
	}
	holes->holes[*last - 1].to = MAX(holes->holes[*last - 1].to, hole->to);
	holes->holes[*last - 1].events = UNCOUNTED;
}

static void count_hole(struct tally *tally, const struct hole *hole)
{
	struct summary *summary = tally->summary;
	struct stream_summary *stream;

	keep_hole(tally, hole);
	if (hole->stream == EVERY_STREAM) {
		tally->has_uncounted_loss |= hole_is_loss(hole);
		return;
	}

	stream = &summary->streams[hole->stream];
	if (hole->from == BEFORE_THE_FILE &&
	    (hole->cause == HOLE_OVERWRITTEN || hole->cause == HOLE_WRAPPED ||
	     hole->cause == HOLE_OVERRUN || hole->cause == HOLE_CRASH)) {
		stream->wrapped = true;
		stream->overwritten_slices =
			hole->to > tally->times->last ? SUMMARY_SLICES : slice_of(tally, hole->to);
		summary->complete_from = MAX(summary->complete_from, hole->to);
	}
	if (!hole_is_loss(hole))
		return;

	stream->lost += hole->events == UNCOUNTED ? 0 : MIN(hole->events, TIB);
	stream->lost_exact &= hole->events != UNCOUNTED;
	if (hole->from != BEFORE_THE_FILE || hole->to != UNTIL_THE_END)
		stream->lossy_slices |= UINT64_C(1) << slice_of(tally, hole->to);
}

static bool wants_hole(const struct tally *tally, const struct hole *hole)
{
	return hole->to >= tally->times->from &&
	       (hole->stream == EVERY_STREAM ||
		choice_has_cpu(&tally->choice,
			       hole->stream % trace_set_header(tally->summary->set)->cpu_count));
}

/* The counters know the size of losses that a page had no room to count. */
static void settle_stream(struct tally *tally, const struct cursor *cursor, uint32_t index)
{
	const struct trace_set *set = tally->summary->set;
	struct stream_summary *stream = &tally->summary->streams[index];
	uint64_t counted;
	bool is_exact;

	if (!choice_has_cpu(&tally->choice, index % trace_set_header(set)->cpu_count))
		return;

	stream->bytes = cursor_bytes(cursor, index);
	stream->lost_exact &= !tally->has_uncounted_loss;
	if (trace_set_counted_losses(set, index, &counted, &is_exact) && counted >= stream->lost) {
		stream->lost = counted;
		stream->lost_exact = is_exact;
	}
}

static int read_items(struct tally *tally, struct cursor *cursor, struct timeline *timeline,
		      struct error *error)
{
	struct summary *summary = tally->summary;
	const struct item *item;
	int found;

	while ((found = cursor_next(cursor, &item, error)) > 0) {
		tally->failed |= timeline_add(timeline, item) < 0;
		if (item->kind == ITEM_EVENT) {
			count_event(tally, &item->event);
			trigger_search_offer(summary->trigger, &item->event);
		} else if (item->kind == ITEM_HOLE_ENDS && wants_hole(tally, &item->hole)) {
			count_hole(tally, &item->hole);
		}
	}
	timeline_finish(timeline);

	for (uint32_t i = 0; i < trace_set_header(summary->set)->stream_count; i++)
		settle_stream(tally, cursor, i);
	summary->met_damage = cursor_met_damage(cursor);
	return found;
}

static int read_set(struct tally *tally, const struct meter *meter, struct error *error)
{
	const struct trace_set *set = tally->summary->set;
	struct read_options options = read_options_of(set);
	struct visibility *visibility = visibility_new(set, meter, error);
	struct timeline *timeline =
		visibility ? timeline_new(set, visibility, take_span, tally, error) : NULL;
	struct cursor *cursor;
	int result;

	options.with_lead_in = true;
	cursor = timeline ? cursor_new(set, options, meter, error) : NULL;
	result = cursor ? read_items(tally, cursor, timeline, error) : -1;
	if (visibility)
		tally->summary->hidden_limits = visibility_hidden_limits(visibility);

	cursor_free(cursor);
	timeline_free(timeline);
	visibility_free(visibility);
	return result;
}

static void settle(struct tally *tally)
{
	struct summary *summary = tally->summary;
	const struct coverage *coverage = trace_set_coverage(summary->set);

	summary->complete_from =
		MAX(MAX(summary->complete_from, coverage->complete_from), summary->first_time);
	summary->complete_from = MIN(summary->complete_from, summary->last_time);
	summary->complete_until =
		MIN(MAX(coverage->complete_until, summary->complete_from), summary->last_time);
	coverage_sort(&summary->holes);
	keep_largest(&tally->events_by_task, summary->busiest_tasks);
	keep_largest(&tally->time_by_task, summary->cpu_times);

	/* Ticks are no time. */
	if (!header_counts_nanoseconds(trace_set_header(summary->set))) {
		memset(summary->longest_count, 0, sizeof(summary->longest_count));
		summary->cpu_times[0].amount = 0;
	}
}

int summary_make(struct summary *summary, const struct trace_set *set,
		 const struct selection *selection, const struct meter *meter, struct error *error)
{
	uint32_t streams = trace_set_header(set)->stream_count;
	struct tally tally = { summary,
			       trace_set_times(set),
			       selection_options(selection).choice,
			       selection_pids(selection),
			       calloc(streams, sizeof(*tally.streams)),
			       .events_by_task.value_size = sizeof(struct task_total),
			       .time_by_task.value_size = sizeof(struct task_total) };
	int result;

	*summary = (struct summary){ set, .streams = calloc(streams, sizeof(*summary->streams)),
				     .trigger = trigger_search_new(set) };
	for (uint32_t i = 0; i < streams && tally.streams && summary->streams; i++) {
		tally.streams[i].kept_last = tally.choice.keeps_first;
		summary->streams[i].lost_exact = true;
	}

	result = tally.streams && summary->streams ? read_set(&tally, meter, error) :
						     error_no_memory(error);
	settle(&tally);
	table_clear(&tally.events_by_task);
	table_clear(&tally.time_by_task);
	free(tally.streams);
	return result == 0 && (tally.failed || summary->holes.failed) ? error_no_memory(error) :
									result;
}

void summary_clear(struct summary *summary)
{
	free(summary->streams);
	coverage_clear(&summary->holes);
	counts_clear(&summary->events_by_id);
	counts_clear(&summary->events_by_pid);
	trigger_search_free(summary->trigger);
}
