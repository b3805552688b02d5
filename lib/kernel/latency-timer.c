/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A latency timer's events, and the renewal of its tables. latency.h has the idea. */
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/macros.h"
#include "base/thread.h"
#include "format/event.h"
#include "kernel/controls.h"
#include "kernel/latency-private.h"

/* The kernel sorts and prints a whole table to give its size, so it is not asked often. */
#define SHORTEST_REST_MS 100
#define LONGEST_REST_MS 5000

/* How long the older set is kept beyond the threshold. Until then, all is timed twice. */
#define OVERLAP_MS 60000

/* An overlap that has to be shorter than this is reported. */
#define LEAST_OVERLAP_MS 10000

/* So many threads can be inside a probed function, and still have their returns seen. */
#define RETURN_PROBE "r512"

struct latency_timer {
	struct histograms histograms;
	const char *group;
	uint64_t threshold_us;

	struct event_type *type; /* of the synthetic event */
	struct slow_operation latest;

	uint64_t checked_at;
	uint64_t entries; /* of the newer table, at that time */
	uint64_t renewed_at;
	uint64_t deadline;
};

static void name_event(char name[EVENT_NAME_SIZE], const char *group, const char *event)
{
	if (strchr(event, ':'))
		text_format(name, EVENT_NAME_SIZE, "%s", event);
	else
		text_format(name, EVENT_NAME_SIZE, "%s:%s", group, event);
}

struct latency_timer *latency_timer_new(struct instance *instance, const char *group, uint32_t key,
					enum latency_operation operation, uint64_t threshold_us,
					const char *filter, struct error *error)
{
	const struct latency_method *method = latency_method(operation);
	struct latency_timer *timer = alloc_zeroed(sizeof(*timer), error);

	if (!timer)
		return NULL;

	*timer = (struct latency_timer){ { instance, method, filter, .key = key },
					 .group = group,
					 .threshold_us = threshold_us };
	name_event(timer->histograms.opening, group, method->opening);
	name_event(timer->histograms.closing, group, method->closing);
	text_format(timer->histograms.result, EVENT_NAME_SIZE, SYNTHETIC_SYSTEM ":%s_%08" PRIx32,
		    group, key);
	timer->checked_at = timer->renewed_at = monotonic_ms();
	timer->deadline = timer->checked_at + SHORTEST_REST_MS;
	return timer;
}

void latency_timer_free(struct latency_timer *timer)
{
	if (timer)
		event_type_free(timer->type);
	free(timer);
}

const char *latency_timer_event(const struct latency_timer *timer)
{
	return timer->histograms.result;
}

/* A negative duration, as after a change of the clock, would read as a huge one. */
struct formatted latency_timer_filter(const struct latency_timer *timer)
{
	return text_printf("ns > %" PRIu64 " && ns < %" PRId64, timer->threshold_us * 1000,
			   INT64_MAX);
}

uint64_t latency_timer_deadline(const struct latency_timer *timer)
{
	return timer->deadline;
}

void latency_timer_get_events(const struct latency_timer *timer, const char *events[TIMER_EVENTS])
{
	events[0] = timer->histograms.opening;
	events[1] = timer->histograms.closing;
	events[2] = timer->histograms.method->requeuing;
}

bool latency_timer_has_seen_irq(const struct latency_timer *timer, uint64_t irq)
{
	return histograms_have_key(&timer->histograms, irq);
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

static int renew_set(struct latency_timer *timer, int set, bool exists, struct error *error)
{
	if (histograms_renew_set(&timer->histograms, set, exists, error) < 0)
		return -1;

	timer->renewed_at = monotonic_ms();
	timer->entries = 0;
	return 0;
}

/* Probes of one name make one event. */
static int probe_functions(const struct latency_timer *timer, const char *event, const char *kind,
			   struct error *error)
{
	const struct instance *instance = timer->histograms.instance;
	const struct latency_method *method = timer->histograms.method;
	struct probe probe = { .type = PROBE_KERNEL };

	text_format(probe.kind, sizeof(probe.kind), "%s", kind);
	text_format(probe.name, sizeof(probe.name), "%s", strchr(event, ':') + 1);
	for (size_t i = 0; i < ARRAY_SIZE(method->functions); i++) {
		probe.place = (char *)method->functions[i];
		if (probe_create(&probe, timer->group, instance->tracing, instance->undo, error) <
		    0)
			return -1;
	}
	return 0;
}

int latency_timer_define_probes(const struct latency_timer *timer, struct error *error)
{
	const struct histograms *histograms = &timer->histograms;

	if (!histograms->method->functions[0] ||
	    event_exists(histograms->instance, histograms->opening))
		return 0;
	if (probe_functions(timer, histograms->closing, RETURN_PROBE, error) < 0)
		return -1;
	return probe_functions(timer, histograms->opening, "p", error);
}

static int define_event(struct latency_timer *timer, struct error *error)
{
	const struct instance *instance = timer->histograms.instance;
	struct formatted fields =
		text_printf("u64 ns; u64 start; %s", timer->histograms.method->fields);
	struct probe probe = { .type = PROBE_SYNTHETIC, .place = fields.text };

	text_format(probe.name, sizeof(probe.name), "%s",
		    strchr(timer->histograms.result, ':') + 1);
	if (!event_exists(instance, timer->histograms.result) &&
	    probe_create(&probe, "", instance->tracing, instance->undo, error) < 0)
		return -1;

	event_type_free(timer->type);
	timer->type = event_get_type(instance, timer->histograms.result, error);
	return timer->type ? 0 : -1;
}

int latency_timer_start(struct latency_timer *timer, struct error *error)
{
	struct table tables[SETS];

	if (define_event(timer, error) < 0 || histograms_note(&timer->histograms, error) < 0 ||
	    histograms_read_tables(&timer->histograms, tables, error) < 0)
		return -1;
	if (!tables[0].exists && !tables[1].exists)
		return renew_set(timer, 0, false, error);
	return histograms_resume(&timer->histograms, error);
}

/* Its events stay until the session ends: removing one would erase the rings that recorded it. */
int latency_timer_remove(struct latency_timer *timer, struct error *error)
{
	return histograms_remove(&timer->histograms, error);
}

bool latency_timer_decode(struct latency_timer *timer, const struct trace_event *record,
			  struct slow_operation *operation)
{
	bool repeated;

	if (!event_is(record, timer->type))
		return false;

	*operation = (struct slow_operation){
		.start_ns = event_number(timer->type, record, "start"),
		.duration_ns = event_number(timer->type, record, "ns"),
		.pid = (uint32_t)event_number(timer->type, record, "pid"),
		.number = event_number(timer->type, record, "number"),
		.device = (uint32_t)event_number(timer->type, record, "device"),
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
		rest = (now - timer->checked_at) * (timer->histograms.method->table_size / 4) /
		       added;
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
	if (restore_instance(timer->histograms.instance, faults, error) < 0 ||
	    histograms_read_tables(&timer->histograms, tables, error) < 0)
		return -1;

	newer = newer_set(tables);
	if (newer < 0) {
		faults->tampered = true;
		if (histograms_remove_set(&timer->histograms, 1, error) < 0 ||
		    define_event(timer, error) < 0)
			return -1;
		return renew_set(timer, 0, true, error);
	}

	faults->untimed = tables[newer].dropped;
	plan_next_check(timer, tables[newer].entries);
	overlap =
		subtract_or_zero(timer->checked_at - timer->renewed_at, timer->threshold_us / 1000);
	if (tables[newer].entries >= timer->histograms.method->table_size / 2) {
		faults->hurried = tables[!newer].exists && overlap < LEAST_OVERLAP_MS;
		return renew_set(timer, !newer, tables[!newer].exists, error);
	}

	if (tables[!newer].exists && overlap > OVERLAP_MS)
		return histograms_remove_set(&timer->histograms, !newer, error);
	return 0;
}
