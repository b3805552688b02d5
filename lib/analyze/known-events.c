/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/known-events.h"

/* Of prev_state. Before Linux 4.14, an idle worker is uninterruptible with NO_LOAD beside it. */
#define STATE_UNINTERRUPTIBLE 0x2
#define STATE_STOPPED_OR_TRACED 0xc
#define STATE_DEAD_OR_ZOMBIE 0x30
#define STATE_NOT_RUNNABLE 0xff
#define STATE_NO_LOAD 0x400

static const struct {
	const char *name;
	size_t needed; /* of the first fields */
	const char *fields[KNOWN_FIELDS];
} kinds[KNOWN_KINDS] = {
	[KNOWN_SWITCH] = { "sched:sched_switch",
			   3,
			   { "prev_pid", "next_pid", "prev_state", "prev_comm", "next_comm",
			     "prev_prio", "next_prio" } },
	[KNOWN_WAKING] = { "sched:sched_waking", 1, { "pid", "comm", "target_cpu", "prio" } },
	[KNOWN_WAKEUP] = { "sched:sched_wakeup", 1, { "pid", "comm", "target_cpu", "prio" } },
	[KNOWN_WAKEUP_NEW] = { "sched:sched_wakeup_new",
			       1,
			       { "pid", "comm", "target_cpu", "prio" } },
	[KNOWN_ISSUE] = { "block:block_rq_issue",
			  3,
			  { "dev", "sector", "nr_sector", "rwbs", "comm" } },
	[KNOWN_REQUEUE] = { "block:block_rq_requeue", 3, { "dev", "sector", "nr_sector" } },
	[KNOWN_COMPLETE] = { "block:block_rq_complete", 3, { "dev", "sector", "nr_sector" } },
	[KNOWN_STACK] = { "ftrace:kernel_stack", 1, { "caller" } },
};

/* Places in those lists of fields. */
enum {
	PREVIOUS_PID,
	NEXT_PID,
	PREVIOUS_STATE,
	PREVIOUS_NAME,
	NEXT_NAME,
	PREVIOUS_PRIORITY,
	NEXT_PRIORITY
};
enum { WOKEN_PID, WOKEN_NAME, TARGET_CPU, WOKEN_PRIORITY };
enum { DEVICE, SECTOR, SECTORS, OPERATION, ISSUER };

void known_events_find(struct known_events *known, const struct trace_set *set)
{
	for (enum known_kind kind = KNOWN_SWITCH; kind < KNOWN_KINDS; kind++) {
		const struct event_type *type = trace_set_find_type(set, kinds[kind].name);

		known->has[kind] = type;
		for (size_t i = 0; i < KNOWN_FIELDS && kinds[kind].fields[i]; i++) {
			known->fields[kind][i] = event_type_field(type, kinds[kind].fields[i]);
			known->has[kind] &= known->fields[kind][i] || i >= kinds[kind].needed;
		}
		if (type && known->has[kind])
			known->kinds[type->id] = (uint8_t)kind;
	}
}

enum known_kind known_kind_named(const char *name)
{
	for (enum known_kind kind = KNOWN_SWITCH; kind < KNOWN_KINDS; kind++)
		if (strcmp(kinds[kind].name, name) == 0)
			return kind;
	return KNOWN_NONE;
}

static enum departure departure_of(uint64_t state)
{
	if (!(state & STATE_NOT_RUNNABLE))
		return LEAVES_RUNNABLE;
	if (state & STATE_DEAD_OR_ZOMBIE)
		return LEAVES_DEAD;
	if ((state & (STATE_UNINTERRUPTIBLE | STATE_NO_LOAD)) == STATE_UNINTERRUPTIBLE)
		return LEAVES_BLOCKED;
	return LEAVES_ASLEEP;
}

static int16_t priority_in(const struct event_field *field, const struct trace_event *event)
{
	return (int16_t)(field ? field_integer(field, event) : DEFAULT_PRIORITY);
}

void known_event_read(const struct known_events *known, const struct trace_event *event,
		      struct known_event *out)
{
	enum known_kind kind = out->kind = known_kind_of(known, event);
	const struct event_field *const *fields = known->fields[kind];

	if (kind == KNOWN_SWITCH) {
		uint64_t state = field_integer(fields[PREVIOUS_STATE], event);

		out->pid = (int32_t)field_integer(fields[PREVIOUS_PID], event);
		out->name = field_string(fields[PREVIOUS_NAME], event);
		out->state = state;
		out->departure = departure_of(state);
		out->is_stopped = state & STATE_STOPPED_OR_TRACED;
		out->priority = priority_in(fields[PREVIOUS_PRIORITY], event);
		out->next_priority = priority_in(fields[NEXT_PRIORITY], event);
		out->next_pid = (int32_t)field_integer(fields[NEXT_PID], event);
		out->next_name = field_string(fields[NEXT_NAME], event);
	} else if (known_is_wakeup(kind)) {
		out->pid = (int32_t)field_integer(fields[WOKEN_PID], event);
		out->name = field_string(fields[WOKEN_NAME], event);
		out->priority = priority_in(fields[WOKEN_PRIORITY], event);
		out->target_cpu = fields[TARGET_CPU] ?
					  (uint32_t)field_integer(fields[TARGET_CPU], event) :
					  NO_CPU;
	} else if (kind == KNOWN_STACK) {
		out->stack = field_array(fields[0], event);
	} else if (kind != KNOWN_NONE) {
		out->pid = event->pid;
		out->name = field_string(fields[ISSUER], event);
		out->operation = field_string(fields[OPERATION], event);
		out->sectors = (uint32_t)field_integer(fields[SECTORS], event);
		out->request = request_key_of(field_integer(fields[DEVICE], event),
					      field_integer(fields[SECTOR], event), out->sectors);
	}
}
