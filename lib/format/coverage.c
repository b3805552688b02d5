/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/coverage.h"

#include <stdlib.h>
#include <string.h>

#include "base/cpus.h"
#include "base/macros.h"
#include "base/text.h"
#include "format/words.h"

/* Of holes, and of the scope's items. A small compressed file could state millions. */
#define MOST_LINES 200000

static const char *const cause_names[HOLE_CAUSES] = {
	[HOLE_UNKNOWN] = "unknown",	[HOLE_CRASH] = "crash",
	[HOLE_UNWRITTEN] = "unwritten", [HOLE_LINK] = "link",
	[HOLE_ERASED] = "erased",	[HOLE_PAUSED] = "paused",
	[HOLE_STOPPED] = "stopped",	[HOLE_OVERWRITTEN] = "overwritten",
	[HOLE_OVERRUN] = "overrun",	[HOLE_MISSING] = "missing",
	[HOLE_WRAPPED] = "overwritten",
};

static const char *const cause_texts[HOLE_CAUSES] = {
	[HOLE_UNKNOWN] = "the file does not say where or why",
	[HOLE_CRASH] = "the recorder died",
	[HOLE_UNWRITTEN] = "the file could take no more",
	[HOLE_LINK] = "the stream broke off",
	[HOLE_ERASED] = "another program interfered",
	[HOLE_PAUSED] = "tracing was paused",
	[HOLE_STOPPED] = "the session was not running",
	[HOLE_OVERWRITTEN] = "older than the window",
	[HOLE_OVERRUN] = "the ring was full",
	[HOLE_WRAPPED] = "older than the window",
	[HOLE_MISSING] = "a file of the series is missing",
};

static const char *const kind_names[SCOPE_KINDS] = {
	[SCOPE_EVENT] = "event", [SCOPE_TRACER] = "tracer", [SCOPE_CPUS] = "cpus",
	[SCOPE_TASKS] = "tasks", [SCOPE_CGROUP] = "cgroup", [SCOPE_NOT_TASKS] = "not-tasks",
};

const char *hole_cause_name(enum hole_cause cause)
{
	return cause_names[cause];
}

const char *hole_cause_text(enum hole_cause cause)
{
	return cause_texts[cause];
}

bool hole_is_loss(const struct hole *hole)
{
	if (hole->cause == HOLE_OVERWRITTEN)
		return hole->from != BEFORE_THE_FILE;
	return hole->cause != HOLE_PAUSED && hole->cause != HOLE_STOPPED;
}

bool scope_item_limits(const struct scope_item *item, uint32_t cpu_count)
{
	struct cpus cpus;

	if (item->kind != SCOPE_CPUS || !cpus_parse_list(item->value, &cpus))
		return item->kind != SCOPE_EVENT && item->kind != SCOPE_TRACER &&
		       strcmp(item->value, SCOPE_UNKNOWN) != 0;

	for (uint32_t cpu = 0; cpu < cpu_count; cpu++)
		if (!cpus_has(&cpus, cpu))
			return true;
	return false;
}

const char *scope_kind_name(enum scope_kind kind)
{
	return kind_names[kind];
}

void coverage_add_hole(struct coverage *coverage, struct hole hole)
{
	coverage->failed |= !ARRAY_APPEND(coverage->holes, coverage->hole_count, hole);
}

static char *copy_printable(const char *text)
{
	char *copy = strdup(text);

	if (copy)
		text_make_printable(copy);
	return copy;
}

static void free_texts(const struct scope_item *item)
{
	free(without_const(item->value));
	free(without_const(item->filter));
}

void coverage_add_scope(struct coverage *coverage, struct scope_item item)
{
	item.value = copy_printable(item.value);
	item.filter = copy_printable(item.filter);
	if (!item.value || !item.filter ||
	    !ARRAY_APPEND(coverage->scope, coverage->scope_count, item)) {
		free_texts(&item);
		coverage->failed = true;
	}
}

static int compare_holes(const void *first, const void *second)
{
	const struct hole *one = first, *other = second;

	return compare_numbers(one->from, other->from)		   ?:
		       compare_numbers(one->stream, other->stream) ?:
		       compare_numbers(one->cause, other->cause);
}

int scope_item_compare(const struct scope_item *one, const struct scope_item *other)
{
	int order = strcmp(one->value, other->value);

	if (one->buffer != other->buffer)
		return compare_numbers(one->buffer, other->buffer);
	if (one->kind != other->kind)
		return compare_numbers(one->kind, other->kind);
	return order ? order : strcmp(one->filter, other->filter);
}

static int compare_items(const void *first, const void *second)
{
	const struct scope_item *one = first, *other = second;

	return compare_numbers(one->from, other->from) ?: scope_item_compare(one, other);
}

/* A hole that was stated as open may have ended since, and one that had ended may have grown. */
static void merge_hole(struct hole *kept, const struct hole *same)
{
	if (kept->to == UNTIL_THE_END || same->to == UNTIL_THE_END)
		kept->to = MIN(kept->to, same->to);
	else
		kept->to = MAX(kept->to, same->to);
	kept->events = MAX(kept->events, same->events);
}

static void sort_holes(struct coverage *coverage)
{
	struct hole *holes = coverage->holes;
	size_t last = 0;

	qsort(holes, coverage->hole_count, sizeof(*holes), compare_holes);
	for (size_t i = 1; i < coverage->hole_count; i++) {
		if (compare_holes(&holes[last], &holes[i]) == 0)
			merge_hole(&holes[last], &holes[i]);
		else
			holes[++last] = holes[i];
	}
	coverage->hole_count = last + 1;
}

static void sort_scope(struct coverage *coverage)
{
	struct scope_item *scope = coverage->scope;
	size_t last = 0;

	qsort(scope, coverage->scope_count, sizeof(*scope), compare_items);
	for (size_t i = 1; i < coverage->scope_count; i++) {
		if (compare_items(&scope[last], &scope[i]) == 0) {
			scope[last].to = MIN(scope[last].to, scope[i].to);
			free_texts(&scope[i]);
		} else {
			scope[++last] = scope[i];
		}
	}
	coverage->scope_count = last + 1;
}

void coverage_sort(struct coverage *coverage)
{
	if (coverage->hole_count)
		sort_holes(coverage);
	if (coverage->scope_count)
		sort_scope(coverage);
}

static void keep_scope(struct coverage *coverage, uint64_t from, uint64_t to)
{
	size_t kept = 0;

	for (size_t i = 0; i < coverage->scope_count; i++) {
		if (coverage->scope[i].to >= from && coverage->scope[i].from <= to)
			coverage->scope[kept++] = coverage->scope[i];
		else
			free_texts(&coverage->scope[i]);
	}
	coverage->scope_count = kept;
}

void coverage_keep_range(struct coverage *coverage, uint64_t from, uint64_t to)
{
	size_t kept = 0;

	for (size_t i = 0; i < coverage->hole_count; i++)
		if (coverage->holes[i].to >= from && coverage->holes[i].from <= to)
			coverage->holes[kept++] = coverage->holes[i];
	coverage->hole_count = kept;
	keep_scope(coverage, from, to);
}

void coverage_clip_scope(struct coverage *coverage, uint64_t from, uint64_t to)
{
	keep_scope(coverage, from, to);
	for (size_t i = 0; i < coverage->scope_count; i++) {
		coverage->scope[i].from = MAX(coverage->scope[i].from, from);
		coverage->scope[i].to = MIN(coverage->scope[i].to, to);
	}
	coverage_sort(coverage);
}

bool coverage_has_switches(const struct coverage *coverage)
{
	for (size_t i = 0; i < coverage->scope_count; i++)
		if (coverage->scope[i].kind == SCOPE_EVENT &&
		    strcmp(coverage->scope[i].value, "sched:sched_switch") == 0)
			return true;
	return false;
}

/* A cause that a later version has added still makes a hole. */
static void parse_hole(struct coverage *coverage, struct words *words)
{
	struct hole hole = { 0 };
	uint64_t stream;
	size_t cause;

	hole.from = words_number(words);
	hole.to = words_number(words);
	stream = words_number(words);
	hole.stream = (uint32_t)MIN(stream, EVERY_STREAM);
	cause = words_choice(words, cause_names, HOLE_CAUSES);
	hole.cause = cause < HOLE_CAUSES ? (enum hole_cause)cause : HOLE_UNKNOWN;
	hole.events = words_number(words);
	if (!words->malformed && hole.from <= hole.to)
		coverage_add_hole(coverage, hole);
}

static void parse_scope(struct coverage *coverage, struct words *words)
{
	CLEANUP(buffer_clear) struct buffer texts = { 0 };
	struct scope_item item;
	uint64_t buffer;
	size_t kind;
	char *tab;

	item.from = words_number(words);
	item.to = words_number(words);
	buffer = words_number(words);
	kind = words_choice(words, kind_names, SCOPE_KINDS);
	if (words->malformed || kind == SCOPE_KINDS || buffer > UINT32_MAX)
		return;

	buffer_add(&texts, words->rest.start, (size_t)words->rest.length);
	coverage->failed |= texts.failed;
	item.buffer = (uint32_t)buffer;
	item.kind = (enum scope_kind)kind;
	item.value = buffer_text(&texts);
	tab = strchr(item.value, '\t');
	item.filter = tab ? tab + 1 : "";
	if (tab)
		*tab = '\0';
	coverage_add_scope(coverage, item);
}

static void parse_line(struct coverage *coverage, struct words *words)
{
	if (words_take(words, "hole")) {
		parse_hole(coverage, words);
	} else if (words_take(words, "scope")) {
		parse_scope(coverage, words);
	} else if (words_take(words, "end")) {
		coverage->end = words_number(words);
	} else if (words_take(words, COVERAGE_CONTINUED)) {
		coverage->continued = true;
	} else if (words_take(words, "complete")) {
		coverage->complete_from = words_number(words);
		coverage->complete_until = words_number(words);
	}
}

void coverage_parse(struct coverage *coverage, const char *text)
{
	for (struct words words = { 0 }; words_next_line(text, &words);) {
		if (MAX(coverage->hole_count, coverage->scope_count) >= MOST_LINES) {
			coverage_add_hole(coverage, hole_anywhere(EVERY_STREAM));
			break;
		}
		parse_line(coverage, &words);
	}
	coverage_sort(coverage);
}

void hole_encode(struct hole hole, struct buffer *out)
{
	buffer_add_text(out, "hole");
	words_add_number(out, hole.from);
	words_add_number(out, hole.to);
	words_add_number(out, hole.stream == EVERY_STREAM ? WORDS_NO_NUMBER : hole.stream);
	words_add(out, cause_names[hole.cause]);
	words_add_number(out, hole.events);
	buffer_add_text(out, "\n");
}

static void encode_item(const struct scope_item *item, struct buffer *out)
{
	buffer_add_text(out, "scope");
	words_add_number(out, item->from);
	words_add_number(out, item->to);
	words_add_number(out, item->buffer);
	words_add(out, kind_names[item->kind]);
	words_add(out, item->value);
	buffer_add_text(out, *item->filter ? "\t" : "");
	buffer_add_text(out, item->filter);
	buffer_add_text(out, "\n");
}

/* In this order, most news only adds to the text, which an open file can take in place. */
void coverage_encode(const struct coverage *coverage, struct buffer *out)
{
	for (size_t i = 0; i < coverage->scope_count; i++)
		encode_item(&coverage->scope[i], out);
	for (size_t i = 0; i < coverage->hole_count; i++)
		hole_encode(coverage->holes[i], out);
	if (coverage->end) {
		buffer_add_text(out, "end");
		words_add_number(out, coverage->end);
		buffer_add_text(out, "\n");
	}
	if (coverage->complete_until) {
		buffer_add_text(out, "complete");
		words_add_number(out, coverage->complete_from);
		words_add_number(out, coverage->complete_until);
		buffer_add_text(out, "\n");
	}
	if (coverage->continued)
		buffer_add_text(out, COVERAGE_CONTINUED "\n");
	out->failed |= coverage->failed;
}

void coverage_clear(struct coverage *coverage)
{
	for (size_t i = 0; i < coverage->scope_count; i++)
		free_texts(&coverage->scope[i]);
	free(coverage->scope);
	free(coverage->holes);
	*coverage = (struct coverage){ 0 };
}
