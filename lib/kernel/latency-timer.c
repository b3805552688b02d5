/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A latency timer's histograms and synthetic event. latency.h has the idea. */
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "base/error.h"
#include "base/macros.h"
#include "base/thread.h"
#include "kernel/alarm.h"
#include "kernel/controls.h"
#include "kernel/latency-private.h"
#include "kernel/probes.h"

#define SETS 2

/* The kernel sorts and prints a whole table to give its size, so it is not asked often. */
#define SHORTEST_REST_MS 100
#define LONGEST_REST_MS 5000

/* How long the older set is kept beyond the threshold. Until then, all is timed twice. */
#define OVERLAP_MS 60000

/* An overlap that has to be shorter than this is reported. */
#define LEAST_OVERLAP_MS 10000

/* In the order of adding: the later ones use the first one's variables. */
enum histogram_part { PART_OPENING, PART_VOIDING, PART_CLOSING, PARTS };

struct histogram {
	const char *event; /* NULL if the method has no such part */
	struct formatted text;
};

struct table {
	bool exists;
	bool whole; /* the rest of its set exists too */
	uint64_t entries;
	uint64_t dropped;
};

struct latency_timer {
	struct instance *instance;
	const struct latency_limit *limit;
	const struct latency_method *method;
	const char *filter;
	uint32_t key;
	char event[2 * PROBE_NAME_SIZE];

	uint32_t id;
	struct event_field duration, start, pid, number, device;
	struct slow_operation latest;

	uint64_t checked_at;
	uint64_t entries; /* of the newer table, at that time */
	uint64_t renewed_at;
	uint64_t deadline;
};

struct latency_timer *latency_timer_new(struct instance *instance, const char *group, uint32_t key,
					const struct latency_limit *limit, const char *filter,
					struct error *error)
{
	struct latency_timer *timer = alloc_zeroed(sizeof(*timer), error);

	if (!timer)
		return NULL;

	*timer = (struct latency_timer){ instance, limit, latency_method(limit->kind), filter,
					 .key = key };
	text_format(timer->event, sizeof(timer->event), SYNTHETIC_SYSTEM ":%s_%08" PRIx32, group,
		    key);
	timer->checked_at = timer->renewed_at = monotonic_ms();
	timer->deadline = timer->checked_at + SHORTEST_REST_MS;
	return timer;
}

void latency_timer_free(struct latency_timer *timer)
{
	free(timer);
}

const char *latency_timer_event(const struct latency_timer *timer)
{
	return timer->event;
}

/* A negative duration, as after a change of the clock, would read as a huge one. */
struct formatted latency_timer_filter(const struct latency_timer *timer)
{
	return text_printf("ns > %" PRIu64 " && ns < %" PRId64, timer->limit->threshold_us * 1000,
			   INT64_MAX);
}

uint64_t latency_timer_deadline(const struct latency_timer *timer)
{
	return timer->deadline;
}

static const char *synthetic_name(const struct latency_timer *timer)
{
	return strchr(timer->event, ':') + 1;
}

/* The variables of all timers share the instance. */
static struct formatted variable(const struct latency_timer *timer, const char *name, int set)
{
	return text_printf("%s_%08" PRIx32 "_%d", name, timer->key, set);
}

static struct formatted opening_condition(const struct latency_timer *timer)
{
	const char *own = timer->method->condition;

	if (own && timer->filter)
		return text_printf(" if %s && (%s)", own, timer->filter);
	if (own || timer->filter)
		return text_printf(" if %s", own ? own : timer->filter);
	return (struct formatted){ "" };
}

/* It is made paused: a start that is stored before its set is whole would never be taken out. */
static struct formatted opening_text(const struct latency_timer *timer, int set)
{
	const struct latency_method *method = timer->method;
	struct formatted task = text_printf(",%s=common_pid", variable(timer, "task", set).text);

	return text_printf("hist:keys=%s:%s=common_timestamp%s:size=%" PRIu32 ":clock=mono:pause%s",
			   method->opening_key, variable(timer, "start", set).text,
			   method->pid ? "" : task.text, method->table_size,
			   opening_condition(timer).text);
}

/* Reading a variable unsets it, even if the reader's own table is full. */
static struct formatted voiding_text(const struct latency_timer *timer, int set)
{
	return text_printf("hist:keys=%s:%s=$%s:size=128", timer->method->voiding_key,
			   variable(timer, "void", set).text, variable(timer, "start", set).text);
}

static struct formatted closing_text(const struct latency_timer *timer, int set)
{
	const struct latency_method *method = timer->method;
	struct formatted start = variable(timer, "start", set), ns = variable(timer, "ns", set);
	struct formatted task = text_printf("$%s", variable(timer, "task", set).text);
	struct formatted opening = text_printf("%s", method->opening);

	*strchr(opening.text, ':') = '.';
	return text_printf("hist:keys=%s:%s=common_timestamp-$%s:size=%" PRIu32
			   ":clock=mono:onmatch(%s).trace(%s,$%s,$%s,%s%s)",
			   method->closing_key, ns.text, start.text, method->table_size,
			   opening.text, synthetic_name(timer), ns.text, start.text,
			   method->pid ? method->pid : task.text, method->parameters);
}

static struct histogram histogram_of(const struct latency_timer *timer, int set, int part)
{
	const struct latency_method *method = timer->method;

	if (part == PART_OPENING)
		return (struct histogram){ method->opening, opening_text(timer, set) };
	if (part == PART_CLOSING)
		return (struct histogram){ method->closing, closing_text(timer, set) };
	if (method->voiding)
		return (struct histogram){ method->voiding, voiding_text(timer, set) };
	return (struct histogram){ 0 };
}

/* ":cont" is refused for a histogram with variables, so the next opening event unpauses it. */
static struct formatted unpausing_text(const struct latency_timer *timer)
{
	return text_printf("enable_hist:%s:1", timer->method->opening);
}

static bool has_variable(const struct latency_timer *timer, const char *event, const char *name,
			 int set)
{
	CLEANUP(buffer_clear) struct buffer triggers = { 0 };
	char path[PATH_MAX];

	event_path(event, "trigger", path);
	instance_read(timer->instance, path, &triggers, IGNORE_ERROR);
	return strstr(buffer_text(&triggers), variable(timer, name, set).text) != NULL;
}

static int read_tables(const struct latency_timer *timer, struct table tables[SETS],
		       struct error *error)
{
	const struct latency_method *method = timer->method;
	CLEANUP(buffer_clear) struct buffer text = { 0 };
	char path[PATH_MAX];

	event_path(method->opening, "hist", path);
	if (instance_read(timer->instance, path, &text, error) < 0)
		return -1;

	for (int set = 0; set < SETS; set++) {
		const char *own = strstr(buffer_text(&text), variable(timer, "start", set).text);

		tables[set] = (struct table){ .exists = own != NULL };
		if (!own)
			continue;
		text_find_number(own, "    Entries: ", &tables[set].entries);
		text_find_number(own, "    Dropped: ", &tables[set].dropped);
		tables[set].whole =
			has_variable(timer, method->closing, "ns", set) &&
			(!method->voiding || has_variable(timer, method->voiding, "void", set));
	}
	return 0;
}

/* Returns the whole set that has the most room, or -1. */
static int newer_set(const struct table tables[SETS])
{
	if (tables[0].whole && tables[1].whole)
		return tables[1].entries < tables[0].entries;
	if (tables[0].whole || tables[1].whole)
		return tables[1].whole;
	return -1;
}

static int remove_set(const struct latency_timer *timer, int set, struct error *error)
{
	for (int part = PARTS; part--;) {
		struct histogram histogram = histogram_of(timer, set, part);

		if (histogram.event && event_withdraw_trigger(timer->instance, histogram.event,
							      histogram.text.text, error) < 0)
			return -1;
	}
	return 0;
}

static int add_set(const struct latency_timer *timer, int set, struct error *error)
{
	for (int part = 0; part < PARTS; part++) {
		struct histogram histogram = histogram_of(timer, set, part);

		if (histogram.event && event_write_trigger(timer->instance, histogram.event,
							   histogram.text.text, error) < 0)
			return -1;
	}
	return 0;
}

static int hold_unpausing(const struct latency_timer *timer, struct error *error)
{
	return event_withdraw_trigger(timer->instance, timer->method->opening,
				      unpausing_text(timer).text, error);
}

static int unpause(const struct latency_timer *timer, struct error *error)
{
	return event_write_trigger(timer->instance, timer->method->opening,
				   unpausing_text(timer).text, error);
}

/* Other timers of the same kind may be waiting to be unpaused, so that is done in any case. */
static int renew_set(struct latency_timer *timer, int set, bool exists, struct error *error)
{
	if (hold_unpausing(timer, error) < 0)
		return -1;
	if ((exists && remove_set(timer, set, error) < 0) || add_set(timer, set, error) < 0) {
		unpause(timer, IGNORE_ERROR);
		return -1;
	}

	timer->renewed_at = monotonic_ms();
	timer->entries = 0;
	return unpause(timer, error);
}

/* Both sets go into the undo log at the start, so that a renewal waits for no disk. */
static int note_triggers(const struct latency_timer *timer, struct error *error)
{
	struct undo *undo = timer->instance->undo;
	size_t steps = undo->count;

	for (int i = 0; i < SETS * PARTS; i++) {
		struct histogram histogram = histogram_of(timer, i / PARTS, i % PARTS);

		if (histogram.event &&
		    event_note_trigger(timer->instance, histogram.event, histogram.text.text) < 0)
			return error_no_memory(error);
	}
	if (event_note_trigger(timer->instance, timer->method->opening,
			       unpausing_text(timer).text) < 0)
		return error_no_memory(error);
	return undo->count > steps ? undo->store(undo->context, error) : 0;
}

static int define_event(struct latency_timer *timer, struct error *error)
{
	const struct instance *instance = timer->instance;
	struct formatted fields = text_printf("u64 ns; u64 start; %s", timer->method->fields);
	struct probe probe = { .type = PROBE_SYNTHETIC, .place = fields.text };
	CLEANUP(buffer_clear) struct buffer format = { 0 };

	text_format(probe.name, sizeof(probe.name), "%s", synthetic_name(timer));
	if (!event_exists(instance, timer->event) &&
	    probe_create(&probe, "", instance->tracing, instance->undo, error) < 0)
		return -1;
	if (event_get_format(instance, timer->event, &format, &timer->id, error) < 0)
		return -1;

	timer->duration = event_field_find(format.data, "ns");
	timer->start = event_field_find(format.data, "start");
	timer->pid = event_field_find(format.data, "pid");
	timer->number = event_field_find(format.data, "number");
	timer->device = event_field_find(format.data, "device");
	return 0;
}

int latency_timer_start(struct latency_timer *timer, struct error *error)
{
	struct table tables[SETS];

	if (define_event(timer, error) < 0 || note_triggers(timer, error) < 0 ||
	    read_tables(timer, tables, error) < 0)
		return -1;
	if (!tables[0].exists && !tables[1].exists)
		return renew_set(timer, 0, false, error);

	/* The last recorder may have died before it had unpaused a set. */
	return hold_unpausing(timer, error) < 0 ? -1 : unpause(timer, error);
}

/* The synthetic event stays until the session ends: removing it would erase the alarm's ring. */
int latency_timer_remove(struct latency_timer *timer, struct error *error)
{
	for (int i = SETS * PARTS; i--;) {
		struct histogram histogram = histogram_of(timer, i / PARTS, i % PARTS);

		if (histogram.event && event_remove_trigger(timer->instance, histogram.event,
							    histogram.text.text, error) < 0)
			return -1;
	}
	return hold_unpausing(timer, error);
}

bool latency_timer_decode(struct latency_timer *timer, const struct alarm_record *record,
			  struct slow_operation *operation)
{
	bool repeated;

	if (record->id != timer->id)
		return false;

	*operation = (struct slow_operation){
		.start_ns = alarm_record_number(record, timer->start),
		.duration_ns = alarm_record_number(record, timer->duration),
		.pid = (uint32_t)alarm_record_number(record, timer->pid),
		.number = alarm_record_number(record, timer->number),
		.device = (uint32_t)alarm_record_number(record, timer->device),
	};
	repeated = operation->start_ns == timer->latest.start_ns &&
		   operation->pid == timer->latest.pid && operation->number == timer->latest.number;
	timer->latest = *operation;
	return !repeated;
}

/* At the rate since the last check, the next comes when another quarter of the table is taken. */
static void plan_next_check(struct latency_timer *timer, uint64_t entries)
{
	uint64_t now = monotonic_ms(), added = subtract_or_zero(entries, timer->entries);
	uint64_t rest = LONGEST_REST_MS;

	if (added)
		rest = (now - timer->checked_at) * (timer->method->table_size / 4) / added;
	timer->deadline = now + MAX(MIN(rest, LONGEST_REST_MS), SHORTEST_REST_MS);
	timer->checked_at = now;
	timer->entries = entries;
}

static int restore_instance(struct instance *instance, struct latency_faults *faults,
			    struct error *error)
{
	static const char *const needed[][2] = { { "tracing_on", "1" },
						 { "trace_clock", "mono" },
						 { "set_event_pid", "" } };

	for (size_t i = 0; i < ARRAY_SIZE(needed); i++) {
		if (control_is(instance, needed[i][0], needed[i][1]))
			continue;
		faults->tampered = true;
		if (control_set(instance, needed[i][0], needed[i][1], error) < 0)
			return -1;
	}
	return 0;
}

int latency_timer_maintain(struct latency_timer *timer, struct latency_faults *faults,
			   struct error *error)
{
	struct table tables[SETS];
	uint64_t overlap;
	int newer;

	*faults = (struct latency_faults){ 0 };
	timer->deadline = monotonic_ms() + LONGEST_REST_MS;
	if (restore_instance(timer->instance, faults, error) < 0 ||
	    read_tables(timer, tables, error) < 0)
		return -1;

	newer = newer_set(tables);
	if (newer < 0) {
		faults->tampered = true;
		if (remove_set(timer, 1, error) < 0 || define_event(timer, error) < 0)
			return -1;
		return renew_set(timer, 0, true, error);
	}

	faults->untimed = tables[newer].dropped;
	plan_next_check(timer, tables[newer].entries);
	overlap = subtract_or_zero(timer->checked_at - timer->renewed_at,
				   timer->limit->threshold_us / 1000);
	if (tables[newer].entries >= timer->method->table_size / 2) {
		faults->hurried = tables[!newer].exists && overlap < LEAST_OVERLAP_MS;
		return renew_set(timer, !newer, tables[!newer].exists, error);
	}

	if (tables[!newer].exists && overlap > OVERLAP_MS)
		return remove_set(timer, !newer, error);
	return 0;
}
