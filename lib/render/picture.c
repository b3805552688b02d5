/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/picture.h"

#include <inttypes.h>

#include "analyze/task-times.h"
#include "format/disk-names.h"
#include "render/json-values.h"
#include "render/outline.h"
#include "render/stall-words.h"

#define MOST_TASKS 12
#define MOST_CPUS 8
#define MOST_DISKS 2
#define FEWEST_MARKS 16

/* On either side of the stall, as one part in so many of it. */
#define MARGIN_SHARE 12

/* A part's tasks, or a CPU's interrupts, get rows if they take one part in so many of the stall. */
#define ROW_SHARE 20

#define FIRST_TASK_ROW 1

const char *const look_meanings[LOOKS] = {
	[ACTIVITY_RUNNING] = "running",	    [ACTIVITY_RUNNABLE] = "runnable",
	[ACTIVITY_THROTTLED] = "throttled", [ACTIVITY_DISK] = "disk",
	[ACTIVITY_MEMORY] = "memory",	    [ACTIVITY_ASLEEP] = "asleep",
	[ACTIVITY_UNKNOWN] = "unknown",	    [LOOK_IDLE] = "idle",
	[LOOK_OTHER] = "other tasks",	    [LOOK_INTERRUPTS] = "interrupts",
	[LOOK_REST] = "smaller parts",	    [LOOK_HOLE] = "not recorded",
};

struct picture {
	const struct schedule *schedule;
	const struct stall *stall;
	size_t parts;
	struct interval time;
	size_t most_marks; /* of a row */
	bool failed;

	int32_t tasks[MOST_TASKS];
	size_t task_count;
	struct count cpus[MOST_CPUS];
	size_t cpu_count;
	uint64_t disks[MOST_DISKS];
	size_t disk_count;
	size_t first_disk_row;
};

/* What a mark says. */
struct caption {
	struct buffer label;
	struct buffer text;
	size_t waker; /* a row, or 0 */
};

typedef void caption_fn(const struct picture *picture, const struct mark *mark,
			struct caption *caption);

static unsigned int look_of(enum cause cause)
{
	if (cause == CAUSE_UNKNOWN)
		return ACTIVITY_UNKNOWN;
	return cause == CAUSE_INTERRUPTS ? LOOK_INTERRUPTS : cause_rows[cause].activity;
}

unsigned int picture_look_of_cause(const char *name)
{
	for (enum cause cause = 0; cause < CAUSES; cause++)
		if (strcmp(cause_rows[cause].name, name) == 0)
			return look_of(cause);
	return LOOK_REST;
}

/* Returns 0 for a task that has none. */
static size_t row_of_task(const struct picture *picture, int32_t pid)
{
	for (size_t i = 0; i < picture->task_count; i++)
		if (picture->tasks[i] == pid)
			return FIRST_TASK_ROW + i;
	return 0;
}

static size_t row_of_disk(const struct picture *picture, uint64_t device)
{
	for (size_t i = 0; i < picture->disk_count; i++)
		if (picture->disks[i] == device)
			return picture->first_disk_row + i;
	return 0;
}

static void choose_task(struct picture *picture, int32_t pid)
{
	if (pid && picture->task_count < MOST_TASKS && !row_of_task(picture, pid))
		picture->tasks[picture->task_count++] = pid;
}

static void choose_tasks_and_disks(struct picture *picture)
{
	const struct stall_part *verdict = picture->stall->verdict;

	for (size_t i = 0; i < verdict->chain_length; i++)
		if (stall_shows_link(picture->stall, i))
			choose_task(picture, verdict->chain[i]);
	choose_task(picture, verdict->blame.culprit);

	picture->first_disk_row = 1;
	for (size_t i = 0; i < picture->parts; i++) {
		const struct blame *blame = &picture->stall->parts[i].blame;

		if (blame->duration >= interval_length(picture->stall->time) / ROW_SHARE) {
			choose_task(picture, blame->pid);
			choose_task(picture, blame->culprit);
		}
		if (picture->disk_count < MOST_DISKS && !row_of_disk(picture, blame->load.device) &&
		    disks_requests(schedule_disks(picture->schedule), blame->load.device))
			picture->disks[picture->disk_count++] = blame->load.device;
	}
}

static int by_key(const void *one, const void *other)
{
	return compare_numbers(((const struct count *)one)->key,
			       ((const struct count *)other)->key);
}

/* Those that its tasks ran on, or waited for, the longest. */
static void choose_cpus(struct picture *picture)
{
	CLEANUP(counts_clear) struct counts times = { 0 };
	const struct task_span *span;

	for (size_t i = 0; i < picture->task_count; i++) {
		const struct task_log *task = schedule_task(picture->schedule, picture->tasks[i]);

		if (!task)
			continue;
		INTERVALS_EACH (span, &task->spans, picture->stall->time) {
			uint64_t *time = span_is_sleep(span) || span->cpu == NO_CPU ?
						 NULL :
						 counts_place(&times, span->cpu);

			if (time)
				*time += interval_overlap(span->time, picture->stall->time);
		}
	}
	picture->cpu_count = counts_highest(&times, picture->cpus, MOST_CPUS);
	qsort(picture->cpus, picture->cpu_count, sizeof(*picture->cpus), by_key);
}

/* It takes in a trigger that is no further off than the stall is long. */
static struct interval choose_time(const struct schedule *schedule, struct interval stall,
				   uint64_t trigger)
{
	uint64_t margin = interval_length(stall) / MARGIN_SHARE;
	struct interval held = schedule_time(schedule), time = stall;

	if (trigger > stall.end && trigger - stall.end < interval_length(stall))
		time.end = trigger;
	time.start -= MIN(margin, subtract_or_zero(time.start, held.start));
	time.end += MIN(margin, subtract_or_zero(held.end, time.end));
	return time;
}

static void add_name(const struct picture *picture, int32_t pid, uint64_t time, struct buffer *out)
{
	if (row_of_task(picture, pid))
		words_of_task(picture->schedule, pid, time, out);
	else
		buffer_add_text(out, "another task");
}

static void add_mark(struct picture *picture, struct intervals *marks, struct interval time,
		     unsigned int look, const void *item)
{
	const struct mark mark = { interval_clip(time, picture->time), look, .item = item };

	if (interval_length(mark.time))
		picture->failed |= !intervals_add(marks, &mark, sizeof(mark));
}

static json_t *describe_mark(const struct picture *picture, const struct mark *mark,
			     caption_fn *add_caption)
{
	struct caption caption = { 0 };
	json_t *result;

	if (mark->count)
		buffer_printf(&caption.text, "many short spans, %.0f %% of them %s",
			      100 * (double)mark->share / (double)interval_length(mark->time),
			      look_meanings[mark->look]);
	else if (mark->item && add_caption)
		add_caption(picture, mark, &caption);
	else
		buffer_add_text(&caption.text, look_meanings[mark->look]);

	/* clang-format off */
	result = json_pack("{s:I, s:I, s:i, s:o, s:o, s:o}",
			   "start", (json_int_t)(mark->time.start - picture->time.start),
			   "length", (json_int_t)interval_length(mark->time),
			   "look", mark->look,
			   "label", jsonx_text(buffer_text(&caption.label)),
			   "text", jsonx_text(buffer_text(&caption.text)),
			   "waker", caption.waker ? json_integer((json_int_t)caption.waker) : json_null());
	/* clang-format on */
	buffer_clear(&caption.label);
	buffer_clear(&caption.text);
	return result;
}

/* Uses up @marks. */
static json_t *describe_marks(const struct picture *picture, struct intervals *marks,
			      caption_fn *add_caption)
{
	json_t *list = json_array();
	const struct mark *mark;

	marks_thin_out(marks, picture->time, picture->most_marks);
	INTERVALS_EACH (mark, marks, picture->time)
		list = jsonx_append(list, describe_mark(picture, mark, add_caption));
	intervals_clear(marks);
	return list;
}

static json_t *describe_row(const struct picture *picture, const char *name,
			    struct intervals *marks, caption_fn *add_caption)
{
	return json_pack("{s:o, s:o}", "name", jsonx_text(name), "marks",
			 describe_marks(picture, marks, add_caption));
}

static void caption_part(const struct picture *picture, const struct mark *mark,
			 struct caption *caption)
{
	const struct stall_part *part = mark->item;

	buffer_printf(&caption->label, "%td", part - picture->stall->parts + 1);
	words_of_task(picture->schedule, part->blame.pid, part->blame.time, &caption->text);
	buffer_add_text(&caption->text, " ");
	words_of_blame(picture->schedule, &part->blame, &caption->text);
}

/* Parts can alternate by the microsecond, so each step shows the one that took most of it. */
static json_t *describe_parts(struct picture *picture)
{
	const struct stall *stall = picture->stall;
	uint64_t step = interval_length(stall->time) / picture->most_marks + 1;
	double(*shares)[STALL_MAIN_PARTS + 1] = calloc(picture->most_marks, sizeof(*shares));
	struct intervals marks = { 0 };

	picture->failed |= !shares || stall_place_parts(stall, picture->schedule, picture->parts,
							step, shares) < 0;
	for (uint64_t i = 0, at = stall->time.start; shares && at < stall->time.end; i++) {
		const struct interval time = { at, at + MIN(step, stall->time.end - at) };
		struct mark *last = intervals_last(&marks);
		const struct stall_part *part;
		size_t main = 0;

		for (size_t other = 1; other <= picture->parts; other++)
			main = shares[i][other] > shares[i][main] ? other : main;
		part = main < picture->parts ? &stall->parts[main] : NULL;
		if (last && last->item == part)
			last->time.end = time.end;
		else
			add_mark(picture, &marks, time,
				 part ? look_of(part->blame.cause) : LOOK_REST, part);
		at = time.end;
	}

	free(shares);
	return describe_row(picture, "The stall's parts", &marks, caption_part);
}

static void caption_wake(const struct picture *picture, const struct task_span *span,
			 struct caption *caption)
{
	static const char *const sources[] = { [WAKE_INTERRUPT] = "an interrupt",
					       [WAKE_TIMER] = "a timer",
					       [WAKE_DISK] = "a disk",
					       [WAKE_NETWORK] = "a packet" };
	const struct wake *wake = schedule_wake(picture->schedule, span);

	if (wake->source == WAKE_UNSEEN)
		return;

	buffer_add_text(&caption->text, ", until ");
	if (wake->source == WAKE_TASK)
		add_name(picture, wake->waker, span->time.end, &caption->text);
	else
		buffer_add_text(&caption->text, sources[wake->source]);
	buffer_add_text(&caption->text, " woke it");

	if (span->time.end <= picture->time.end && wake->source == WAKE_TASK)
		caption->waker = row_of_task(picture, wake->waker);
	else if (span->time.end <= picture->time.end && wake->source == WAKE_DISK)
		caption->waker = row_of_disk(picture, wake->device);
}

static void caption_span(const struct picture *picture, const struct mark *mark,
			 struct caption *caption)
{
	const struct task_span *span = mark->item;
	const struct stack *stack = span_is_sleep(span) ? span->stack : NULL;
	const char *call = stack ? stack->system_call : "",
		   *function = stack ? stack->function : "";
	const char *state = span->is_stopped		  ? "stopped" :
			    span->state == SPAN_BLOCKED	  ? "blocked" :
			    span_is_sleep(span)		  ? "asleep" :
			    mark->look == ACTIVITY_MEMORY ? "reclaiming" :
							    look_meanings[mark->look];

	buffer_add_text(&caption->label,
			*call || (span->state == SPAN_SLEEPING && !span->is_stopped) ? call :
										       state);
	buffer_add_text(&caption->text, state);
	if (*function)
		buffer_printf(&caption->text, " in %s%s%s", call, *call ? ", at " : "", function);
	if (span_is_sleep(span))
		caption_wake(picture, span, caption);
	else if (span->cpu != NO_CPU)
		buffer_printf(&caption->text, " on CPU %" PRIu32, span->cpu);
}

static json_t *describe_task(struct picture *picture, int32_t pid)
{
	const struct task_log unseen = { 0 },
			      *task = schedule_task(picture->schedule, pid) ?: &unseen;
	CLEANUP(buffer_clear) struct buffer name = { 0 };
	struct interval gap = picture->time;
	struct intervals marks = { 0 };
	const struct task_span *span;

	INTERVALS_EACH (span, &task->spans, picture->time) {
		struct interval time = interval_clip(span->time, picture->time);

		add_mark(picture, &marks, (struct interval){ gap.start, time.start },
			 ACTIVITY_UNKNOWN, NULL);
		if (!span->precedes_birth && interval_length(time))
			add_mark(picture, &marks, time,
				 task_times_find_main(picture->schedule, task, time), span);
		gap.start = time.end;
	}
	gap.end = task->ended_at ? task->ended_at : gap.end;
	add_mark(picture, &marks, gap, ACTIVITY_UNKNOWN, NULL);

	add_name(picture, pid, picture->stall->verdict->blame.time, &name);
	return describe_row(picture, buffer_text(&name), &marks, caption_span);
}

static void caption_turn(const struct picture *picture, const struct mark *mark,
			 struct caption *caption)
{
	const struct turn *turn = mark->item;

	add_name(picture, turn->pid, turn->time.start, &caption->label);
	buffer_printf(&caption->text, "%s running", buffer_text(&caption->label));
}

static json_t *describe_cpu(struct picture *picture, uint32_t cpu)
{
	uint64_t seen_until = picture->time.start;
	struct intervals marks = { 0 };
	const struct turn *turn;

	INTERVALS_EACH (turn, schedule_turns(picture->schedule, cpu), picture->time) {
		add_mark(picture, &marks, (struct interval){ seen_until, turn->time.start },
			 ACTIVITY_UNKNOWN, NULL);
		add_mark(picture, &marks, turn->time,
			 !turn->pid			 ? LOOK_IDLE :
			 row_of_task(picture, turn->pid) ? ACTIVITY_RUNNING :
							   LOOK_OTHER,
			 turn->pid ? turn : NULL);
		seen_until = turn->time.end;
	}
	add_mark(picture, &marks, (struct interval){ seen_until, UINT64_MAX }, ACTIVITY_UNKNOWN,
		 NULL);
	return describe_row(picture, text_printf("CPU %" PRIu32, cpu).text, &marks, caption_turn);
}

static void caption_interruption(UNUSED const struct picture *picture, const struct mark *mark,
				 struct caption *caption)
{
	const struct interruption *interruption = mark->item;

	buffer_add_text(&caption->label, interruption->label);
	buffer_add_text(&caption->text, interruption->label);
}

/* A gap is a mark too, or joined marks would overstate their share. */
static void add_after_idling(struct picture *picture, struct intervals *marks, struct interval time,
			     unsigned int look, const void *item)
{
	const struct mark *last = intervals_last(marks);

	if (last)
		add_mark(picture, marks, (struct interval){ last->time.end, time.start }, LOOK_IDLE,
			 NULL);
	add_mark(picture, marks, time, look, item);
}

static json_t *describe_interrupts(struct picture *picture, uint32_t cpu)
{
	const struct interruption *interruption;
	struct intervals marks = { 0 };

	INTERVALS_EACH (interruption, interrupts_on(schedule_interrupts(picture->schedule), cpu),
			picture->time)
		add_after_idling(picture, &marks, interruption->time, LOOK_INTERRUPTS,
				 interruption);
	return describe_row(picture, text_printf("CPU %" PRIu32 "'s interrupts", cpu).text, &marks,
			    caption_interruption);
}

static void caption_request(const struct picture *picture, const struct mark *mark,
			    struct caption *caption)
{
	const struct disk_request *request = mark->item;

	if (request->owner > 0)
		add_name(picture, request->owner, mark->time.start, &caption->label);
	if (request->sectors)
		buffer_printf(&caption->text, "busy until a request of %s ended",
			      units_size(512 * (uint64_t)request->sectors).text);
	else
		buffer_add_text(&caption->text, "busy until a flush ended");
	buffer_printf(&caption->text, ", which took %s%s%s",
		      words_of_duration(request->duration).text,
		      caption->label.size ? " and was for " : "", buffer_text(&caption->label));
}

/* Requests overlap. Each gets the time before its end in which the disk had any, and ended none. */
static json_t *describe_disk(struct picture *picture, uint64_t device)
{
	const struct intervals *list = disks_requests(schedule_disks(picture->schedule), device);
	const struct disk_request *requests = (const void *)list->items;
	uint64_t *busy_since = calloc(list->count + 1, sizeof(*busy_since));
	CLEANUP(buffer_clear) struct buffer name = { 0 };
	struct intervals marks = { 0 };

	picture->failed |= !busy_since;
	for (size_t i = list->count; busy_since && i--;)
		busy_since[i] = MIN(requests[i].end.start - requests[i].duration,
				    i + 1 < list->count ? busy_since[i + 1] : UINT64_MAX);
	for (size_t i = 0; busy_since && i < list->count; i++)
		add_after_idling(
			picture, &marks,
			(struct interval){ MAX(busy_since[i], i ? requests[i - 1].end.start : 0),
					   requests[i].end.start },
			requests[i].owner <= 0 || row_of_task(picture, requests[i].owner) ?
				ACTIVITY_DISK :
				LOOK_OTHER,
			&requests[i]);

	free(busy_since);
	disk_names_find(trace_set_header(schedule_set(picture->schedule))->disks, device, &name);
	return describe_row(picture, buffer_text(&name), &marks, caption_request);
}

static bool has_many_interrupts(const struct picture *picture, uint32_t cpu)
{
	return intervals_cover(interrupts_on(schedule_interrupts(picture->schedule), cpu),
			       picture->stall->time) >
	       interval_length(picture->stall->time) / ROW_SHARE;
}

static json_t *describe_rows(struct picture *picture, size_t most_marks)
{
	json_t *rows = json_array();

	picture->first_disk_row = FIRST_TASK_ROW + picture->task_count;
	for (size_t i = 0; i < picture->cpu_count; i++)
		picture->first_disk_row +=
			1 + (size_t)has_many_interrupts(picture, picture->cpus[i].key);
	picture->most_marks =
		MAX(most_marks / (picture->first_disk_row + picture->disk_count + 1), FEWEST_MARKS);

	rows = jsonx_append(rows, describe_parts(picture));
	for (size_t i = 0; i < picture->task_count; i++)
		rows = jsonx_append(rows, describe_task(picture, picture->tasks[i]));
	for (size_t i = 0; i < picture->cpu_count; i++) {
		rows = jsonx_append(rows, describe_cpu(picture, picture->cpus[i].key));
		if (has_many_interrupts(picture, picture->cpus[i].key))
			rows = jsonx_append(rows,
					    describe_interrupts(picture, picture->cpus[i].key));
	}
	for (size_t i = 0; i < picture->disk_count; i++)
		rows = jsonx_append(rows, describe_disk(picture, picture->disks[i]));
	return rows;
}

static json_t *describe_holes(struct picture *picture)
{
	struct intervals marks = { 0 };
	const struct interval *hole;

	INTERVALS_EACH (hole, schedule_blind_times(picture->schedule), picture->time)
		add_mark(picture, &marks, *hole, LOOK_HOLE, NULL);
	return describe_marks(picture, &marks, NULL);
}

json_t *picture_describe(const struct schedule *schedule, const struct stall *stall, size_t parts,
			 uint64_t trigger, size_t most_marks)
{
	const struct header *header = trace_set_header(schedule_set(schedule));
	struct picture picture = { schedule, stall, parts,
				   .time = choose_time(schedule, stall->time, trigger) };
	json_auto_t *rows = NULL, *holes = NULL;

	choose_tasks_and_disks(&picture);
	choose_cpus(&picture);
	rows = describe_rows(&picture, most_marks);
	holes = describe_holes(&picture);
	if (picture.failed)
		return NULL;

	/* clang-format off */
	return json_pack("{s:o, s:I, s:o, s:o, s:O, s:O}",
			 "time", json_of_time(header, picture.time.start),
			 "duration_ns", (json_int_t)interval_length(picture.time),
			 "stall", describe_mark(&picture, &(struct mark){ .time = stall->time }, NULL),
			 "trigger", trigger && trigger >= picture.time.start && trigger <= picture.time.end ?
					json_integer((json_int_t)(trigger - picture.time.start)) : json_null(),
			 "holes", holes,
			 "rows", rows);
	/* clang-format on */
}
