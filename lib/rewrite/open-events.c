/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "rewrite/open-events.h"

#include "analyze/graph.h"
#include "base/table.h"
#include "read/cursor.h"

/* Past this, the oldest are dropped. It is enough for tens of thousands of sleeping tasks. */
#define MOST_MEMORY (32 * MIB)
#define LARGEST_EVENT 256

enum role { LEFT_CPU, STACK, USER_STACK, WOKEN, WOKEN_PROPER, ISSUED, REQUEUED, CALLED };

struct key {
	uint64_t role;
	uint64_t subject; /* a pid or a device */
	uint64_t detail;  /* a depth or a sector */
};

struct kept_event {
	struct trace_event event;
	uint8_t data[LARGEST_EVENT];
};

struct finder {
	const struct trace_set *set;
	struct visibility *visibility;
	struct graph graph;
	struct table events; /* of struct kept_event */
	/* Likewise. They outlast a hole, since they show that a later issue is not the first. */
	struct table requeues;
	uint32_t cpu_count;
	int32_t *running; /* on each CPU, as far as is known */
	bool failed;
};

static struct table *table_for(struct finder *finder, struct key key)
{
	return key.role == REQUEUED ? &finder->requeues : &finder->events;
}

static bool has(struct finder *finder, struct key key)
{
	return table_find(table_for(finder, key), &key, sizeof(key));
}

static void drop(struct finder *finder, struct key key)
{
	void *kept = table_find(table_for(finder, key), &key, sizeof(key));

	if (kept)
		table_remove(table_for(finder, key), kept);
}

/* A deep stack keeps its inner frames. */
static void keep(struct finder *finder, struct key key, const struct trace_event *event)
{
	struct table *table = table_for(finder, key);
	struct kept_event *kept;

	drop(finder, key);
	if (table->memory > MOST_MEMORY)
		table_remove(table, table_first(table));

	kept = table_add(table, &key, sizeof(key));
	finder->failed |= !kept;
	if (!kept)
		return;

	kept->event = *event;
	kept->event.size = MIN(event->size, LARGEST_EVENT);
	kept->event.data = memcpy(kept->data, event->data, kept->event.size);
}

static struct key key_of(enum role role, int32_t pid)
{
	return (struct key){ role, (uint32_t)pid, 0 };
}

static void drop_task(struct finder *finder, int32_t pid)
{
	for (enum role role = LEFT_CPU; role <= WOKEN_PROPER; role++)
		drop(finder, key_of(role, pid));
}

static bool follows(const struct finder *finder, int32_t pid)
{
	const struct sight *sight = visibility_sight(finder->visibility);

	return sight->has_switches && sight->has_all_cpus &&
	       visibility_has_task(finder->visibility, pid);
}

static void take_switch(struct finder *finder, const struct item *item,
			const struct known_event *known)
{
	if (item->kind != ITEM_CONTEXT) {
		drop_task(finder, known->next_pid);
		finder->running[item->event.cpu] = known->next_pid;
	}
	/* Its user stack is in another buffer, and can come first. */
	drop(finder, key_of(LEFT_CPU, known->pid));
	drop(finder, key_of(STACK, known->pid));
	drop(finder, key_of(WOKEN, known->pid));
	drop(finder, key_of(WOKEN_PROPER, known->pid));
	if (known->departure == LEAVES_DEAD)
		drop_task(finder, known->pid);
	if (known->departure != LEAVES_DEAD && follows(finder, known->pid))
		keep(finder, key_of(LEFT_CPU, known->pid), &item->event);
}

/* A task can be woken while it runs, and then does not wait. */
static void take_wakeup(struct finder *finder, const struct trace_event *event,
			const struct known_event *known)
{
	bool is_second =
		known->kind == KNOWN_WAKEUP && visibility_sight(finder->visibility)->has_wakings;
	bool is_running = known->target_cpu < finder->cpu_count &&
			  finder->running[known->target_cpu] == known->pid;

	/* A cut that leaves sched_waking out needs this one to end the sleep. */
	if (is_second && has(finder, key_of(WOKEN, known->pid)))
		keep(finder, key_of(WOKEN_PROPER, known->pid), event);
	else if (has(finder, key_of(LEFT_CPU, known->pid)) ?
			 !has(finder, key_of(WOKEN, known->pid)) :
			 !is_second && !is_running && follows(finder, known->pid))
		keep(finder, key_of(WOKEN, known->pid), event);
}

static void take_request(struct finder *finder, const struct trace_event *event,
			 const struct known_event *known)
{
	const struct sight *sight = visibility_sight(finder->visibility);
	struct key key = { ISSUED, known->request.device, known->request.sector };
	struct key requeue = { REQUEUED, key.subject, key.detail };

	if (known->kind == KNOWN_COMPLETE) {
		drop(finder, key);
		drop(finder, requeue);
	} else if (known->kind == KNOWN_REQUEUE) {
		keep(finder, requeue, event);
	} else if (sight->has_requests && sight->has_every_completion && !has(finder, key) &&
		   !has(finder, requeue)) {
		keep(finder, key, event);
	}
}

static void take_call(struct finder *finder, const struct trace_event *event,
		      struct graph_call call)
{
	/* Each CPU has an idle task of its own. */
	struct key key = { CALLED,
			   event->pid ? (uint32_t)event->pid : (uint64_t)(event->cpu + 1) << 32,
			   call.depth };

	if (call.returns)
		drop(finder, key);
	else
		keep(finder, key, event);
}

static void take_user_stack(struct finder *finder, const struct trace_event *event,
			    const struct user_stack *stack)
{
	if (stack->depth && follows(finder, event->pid))
		keep(finder, key_of(USER_STACK, event->pid), event);
}

static void take_item(struct finder *finder, const struct item *item)
{
	const struct trace_event *event = &item->event;
	struct known_event known;
	struct user_stack stack;
	struct graph_call call;
	uint64_t time;

	while (visibility_breaks(finder->visibility, item, &time))
		table_clear(&finder->events);
	if (item->kind == ITEM_HOLE_ENDS && item->stream != EVERY_STREAM && finder->graph.entry)
		table_clear(&finder->events);
	if (item_is_hole(item))
		return;

	if (graph_read(&finder->graph, event, &call))
		take_call(finder, event, call);
	else if (trace_set_user_stack(finder->set, event, &stack))
		take_user_stack(finder, event, &stack);
	else if (!visibility_read(finder->visibility, item, &known))
		return;
	else if (known.kind == KNOWN_SWITCH)
		take_switch(finder, item, &known);
	else if (known_is_wakeup(known.kind))
		take_wakeup(finder, event, &known);
	else if (known.kind != KNOWN_STACK)
		take_request(finder, event, &known);
	else if (has(finder, key_of(LEFT_CPU, event->pid)) &&
		 !has(finder, key_of(STACK, event->pid)))
		keep(finder, key_of(STACK, event->pid), event);
}

static int read_lead_in(struct finder *finder, const struct trace_set *set, struct error *error)
{
	struct read_options options = read_options_of(set);
	uint64_t start = trace_set_times(set)->first, time;
	const struct item *item;
	struct cursor *cursor;
	int found = -1;

	options.with_lead_in = true;
	cursor = cursor_new(set, options, NULL, error);
	while (cursor && (found = cursor_next(cursor, &item, error)) > 0 && item->time < start)
		take_item(finder, item);
	cursor_free(cursor);

	while (visibility_breaks(finder->visibility, &(struct item){ ITEM_EVENT, .time = start },
				 &time))
		table_clear(&finder->events);
	return found < 0 ? -1 : finder->failed ? error_no_memory(error) : 0;
}

static int hand_over(const struct table *table, open_event_fn *take, void *context,
		     struct error *error)
{
	for (const struct kept_event *kept = table_first(table); kept; kept = table_next(kept))
		if (take(context, &kept->event, error) < 0)
			return -1;
	return 0;
}

int open_events_find(const struct trace_set *set, struct visibility *visibility,
		     open_event_fn *take, void *context, struct error *error)
{
	struct finder finder = { set, visibility, .events.value_size = sizeof(struct kept_event),
				 .requeues.value_size = sizeof(struct kept_event) };
	int result;

	graph_init(&finder.graph, set);
	finder.cpu_count = trace_set_header(set)->cpu_count;
	finder.running = calloc(finder.cpu_count, sizeof(*finder.running));
	result = finder.running ? read_lead_in(&finder, set, error) : error_no_memory(error);
	if (result == 0)
		result = hand_over(&finder.events, take, context, error);
	if (result == 0)
		result = hand_over(&finder.requeues, take, context, error);
	table_clear(&finder.requeues);
	table_clear(&finder.events);
	free(finder.running);
	return result;
}
