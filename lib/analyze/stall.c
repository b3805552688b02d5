/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/stall.h"

#include "analyze/waker-walk.h"

#define LINKS_AT_EACH_END 4

/* The walk goes along the chain for each piece. */
#define LINKS_WORTH_A_PIECE 4

/* Pieces that read the same are one part. */
struct part_key {
	uint64_t device;
	uint64_t label; /* these two are checksums */
	uint64_t stack;
	int32_t pid;
	int32_t culprit;
	uint16_t cause;
	uint16_t advice;
	uint32_t is_inferred;
};

struct gathering {
	struct table parts; /* by struct part_key */
	size_t count;
	uint64_t effort;
	bool failed;
};

struct placing {
	const struct stall *stall;
	size_t count;
	struct part_key keys[STALL_MAIN_PARTS];
	uint64_t step;
	double (*shares)[STALL_MAIN_PARTS + 1];
};

static uint64_t checksum_of(const char *text)
{
	return text && *text ? checksum(text, strlen(text)) : 0;
}

static bool copy_chain(struct stall_part *part, const struct chain_link *link)
{
	int32_t *chain = reallocarray(part->chain, link->depth + 1, sizeof(*chain));

	if (!chain)
		return false;

	part->chain = chain;
	part->chain_length = link->depth + 1;
	for (; link; link = link->waiter)
		chain[link->depth] = link->task->pid;
	return true;
}

static struct part_key key_of(const struct blame *piece)
{
	return (struct part_key){ piece->load.device,
				  checksum_of(piece->label),
				  piece->stack ? checksum_of(piece->stack->system_call) +
							 checksum_of(piece->stack->remark) :
						 0,
				  piece->pid,
				  piece->culprit,
				  (uint16_t)piece->cause,
				  (uint16_t)piece->advice,
				  piece->is_inferred };
}

static void take_piece(void *context, const struct blame *piece, const struct chain_link *end)
{
	struct gathering *gathering = context;
	const struct part_key key = key_of(piece);
	struct stall_part *part = table_add(&gathering->parts, &key, sizeof(key));
	struct blame sum;

	gathering->effort += 1 + end->depth / LINKS_WORTH_A_PIECE;
	gathering->failed |= !part;
	if (!part)
		return;

	sum = part->blame;
	gathering->count += !sum.duration;
	if (piece->duration > part->longest) {
		part->blame = *piece;
		part->longest = piece->duration;
		gathering->failed |= !copy_chain(part, end);
	}
	part->blame.duration = sum.duration + piece->duration;
	part->blame.load.requests = sum.load.requests + piece->load.requests;
	part->blame.load.slowest = MAX(sum.load.slowest, piece->load.slowest);
}

static int compare_parts(const void *one, const void *other)
{
	const struct blame *first = one, *second = other;
	int order = compare_numbers(second->duration, first->duration);

	return order ? order : compare_numbers(first->time, second->time);
}

/* Several hogs are one cause, so the cause is chosen first. */
static const struct stall_part *find_verdict(const struct stall *stall)
{
	CLEANUP(table_clear) struct table culprits = { .value_size = sizeof(uint64_t) };
	const struct stall_part *part, *end = stall->parts + stall->part_count;
	uint64_t sums[CAUSES] = { 0 }, largest = 0;
	enum cause cause = CAUSE_UNKNOWN;
	int32_t culprit = 0;

	for (part = stall->parts; part < end; part++)
		if ((sums[part->blame.cause] += part->blame.duration) > sums[cause])
			cause = part->blame.cause;

	for (part = stall->parts; part < end; part++) {
		uint64_t *sum = table_add(&culprits, &part->blame.culprit, sizeof(int32_t));

		if (!sum)
			return NULL;
		if (part->blame.cause == cause && (*sum += part->blame.duration) > largest) {
			largest = *sum;
			culprit = part->blame.culprit;
		}
	}

	for (part = stall->parts; part < end; part++)
		if (part->blame.cause == cause && part->blame.culprit == culprit)
			return part;
	return NULL;
}

/* A search keeps hundreds of stalls, whose parts can each have a chain of a thousand tasks. */
static void drop_other_chains(struct stall *stall)
{
	for (struct stall_part *part = stall->parts; part < stall->parts + stall->part_count;
	     part++) {
		if (part != stall->verdict) {
			free(part->chain);
			part->chain = NULL;
			part->chain_length = 0;
		}
	}
}

/* Unknown time at the end is open if the trace, and not the task, ends there. */
static bool is_open(const struct schedule *schedule, const struct task_log *task,
		    struct interval time)
{
	const struct task_span *last = intervals_until(&task->spans, time.end);

	return last && last->is_open && last->time.end <= time.end && !span_after(task, last) &&
	       (last->time.end == time.end || time.end >= schedule_time(schedule).end);
}

int stall_explain(struct stall *stall, const struct schedule *schedule, int32_t pid,
		  struct interval time)
{
	const struct task_log unseen = { .pid = pid }, *task = schedule_task(schedule, pid);
	struct gathering gathering = { .parts.value_size = sizeof(struct stall_part) };
	int result = waker_walk(schedule, task ? task : &unseen, time, take_piece, &gathering);

	*stall = (struct stall){ pid, time, task && is_open(schedule, task, time),
				 calloc(gathering.count + 1, sizeof(*stall->parts)),
				 .effort = gathering.effort };
	for (struct stall_part *part = table_first(&gathering.parts); part;
	     part = table_next(part)) {
		if (stall->parts)
			stall->parts[stall->part_count++] = *part;
		else
			free(part->chain);
	}
	table_clear(&gathering.parts);
	if (result < 0 || gathering.failed || !stall->parts)
		return -1;

	qsort(stall->parts, stall->part_count, sizeof(*stall->parts), compare_parts);
	stall->verdict = find_verdict(stall);
	drop_other_chains(stall);
	return stall->verdict ? 0 : -1;
}

static void place_piece(void *context, const struct blame *piece,
			UNUSED const struct chain_link *end)
{
	const struct placing *placing = context;
	const struct interval stall = placing->stall->time;
	const struct interval time = interval_clip(
		interval_length(piece->among) ?
			piece->among :
			(struct interval){ piece->time, piece->time + piece->duration },
		stall);
	const struct part_key key = key_of(piece);
	size_t part = 0;

	while (part < placing->count && memcmp(&placing->keys[part], &key, sizeof(key)) != 0)
		part++;

	for (uint64_t at = time.start - (time.start - stall.start) % placing->step;
	     at < time.end && interval_length(time); at += MIN(placing->step, time.end - at))
		placing->shares[(at - stall.start) / placing->step][part] +=
			(double)interval_overlap(
				(struct interval){ at, at + MIN(placing->step, time.end - at) },
				time) *
			(double)piece->duration / (double)interval_length(time);
}

int stall_place_parts(const struct stall *stall, const struct schedule *schedule, size_t count,
		      uint64_t step, double (*shares)[STALL_MAIN_PARTS + 1])
{
	const struct task_log unseen = { .pid = stall->pid },
			      *task = schedule_task(schedule, stall->pid);
	struct placing placing = { stall, count, .step = step, .shares = shares };

	for (size_t i = 0; i < count; i++)
		placing.keys[i] = key_of(&stall->parts[i].blame);
	return waker_walk(schedule, task ? task : &unseen, stall->time, place_piece, &placing);
}

void stall_clear(struct stall *stall)
{
	for (size_t i = 0; i < stall->part_count; i++)
		free(stall->parts[i].chain);
	free(stall->parts);
	*stall = (struct stall){ 0 };
}

bool stall_shows_link(const struct stall *stall, size_t link)
{
	return link < LINKS_AT_EACH_END || link + LINKS_AT_EACH_END >= stall->verdict->chain_length;
}

size_t stall_find_in_chain(const struct stall *stall, int32_t pid)
{
	for (size_t i = 0; i < stall->verdict->chain_length; i++)
		if (stall->verdict->chain[i] == pid)
			return i;
	return SIZE_MAX;
}

bool stall_needs(const struct stall *stall, enum advice advice)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < stall->part_count; i++)
		if (stall->parts[i].blame.advice == advice)
			sum += stall->parts[i].blame.duration;
	return sum > interval_length(stall->time) / 20 || stall->verdict->blame.advice == advice ||
	       (advice == ADVICE_LATER && stall->is_open && stall->verdict->blame.is_inferred);
}
