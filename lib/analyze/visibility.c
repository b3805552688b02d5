/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/visibility.h"

#include "analyze/inference.h"

struct visibility {
	const struct trace_set *set;
	struct periods periods;
	struct inference inference;
	bool has_inferred;
	const uint32_t *buffers;

	uint32_t period;
	size_t next_loss;
	uint64_t next_change; /* until then, only a hole can change the sight */
	bool is_watching;     /* something may be known, which a break must end */
	struct sight sight;
	struct known_events known;
};

static bool needs_inference(const struct visibility *visibility)
{
	const struct periods *periods = &visibility->periods;
	bool is_limited = !periods->is_stated, has_waits = false;

	for (size_t i = 0; i < periods->count; i++)
		is_limited |= periods->all[i].task_limits || periods->all[i].excludes_tasks;

	/* A file can have wakeups but no format for switches, if none was in its scope. */
	for (enum known_kind kind = KNOWN_SWITCH; kind <= KNOWN_ISSUE; kind++)
		has_waits |= known_events_have(&visibility->known, kind);
	return is_limited && has_waits;
}

/* The flyrec that wrote no scope left its own threads out, with the interrupts that landed on them.
 */
static bool hides_recorder(const struct visibility *visibility)
{
	size_t count;
	const struct task *tasks = task_table_all(trace_set_tasks(visibility->set), &count);

	if (visibility->periods.is_stated || !header_is_flyrecs(trace_set_header(visibility->set)))
		return false;
	for (size_t i = 0; i < count; i++)
		if (text_starts_with(tasks[i].name, PACKAGE_NAME))
			return true;
	return false;
}

struct visibility *visibility_new(const struct trace_set *set, const struct meter *meter,
				  struct error *error)
{
	struct visibility *visibility = alloc_zeroed(sizeof(*visibility), error);
	int result;

	if (!visibility)
		return NULL;

	visibility->set = set;
	visibility->sight.blind_until = trace_set_coverage(set)->complete_from;
	known_events_find(&visibility->known, set);
	result = periods_read(&visibility->periods, set) < 0 ? error_no_memory(error) : 0;
	visibility->has_inferred = result == 0 && needs_inference(visibility);
	if (visibility->has_inferred)
		result = inference_run(&visibility->inference, set, &visibility->known,
				       &visibility->periods, meter, error);
	if (result < 0) {
		visibility_free(visibility);
		return NULL;
	}

	visibility->buffers = visibility->has_inferred ? visibility->inference.buffers :
							 visibility->periods.buffers;
	visibility->sight.hides_recorder = hides_recorder(visibility);
	return visibility;
}

void visibility_free(struct visibility *visibility)
{
	if (!visibility)
		return;

	inference_clear(&visibility->inference);
	periods_clear(&visibility->periods);
	free(visibility);
}

static bool records(const struct visibility *visibility, enum known_kind kind)
{
	return visibility->periods.all[visibility->period].records[kind] &&
	       (visibility->periods.is_stated || visibility->inference.has_events[kind]);
}

static void update_sight(struct visibility *visibility)
{
	const struct period *period = &visibility->periods.all[visibility->period];
	struct sight *sight = &visibility->sight;

	sight->since = MAX(visibility->sight.blind_until, period->from);
	sight->holds_until = visibility->is_watching ? visibility->next_change : 0;
	sight->has_switches = visibility->is_watching && records(visibility, KNOWN_SWITCH);
	sight->has_all_cpus = !period->lacks_cpus && !visibility->inference.lacks_cpus;
	sight->has_all_tasks = !period->task_limits && !visibility->inference.limits_tasks;
	sight->has_wakings = records(visibility, KNOWN_WAKING);
	sight->has_wakeups = sight->has_wakings || records(visibility, KNOWN_WAKEUP);
	/* A filter on pids also hides the interrupts that land on other tasks. */
	sight->has_requests = visibility->is_watching && records(visibility, KNOWN_ISSUE) &&
			      records(visibility, KNOWN_COMPLETE) && sight->has_all_cpus &&
			      sight->has_all_tasks;
	sight->has_every_completion = !period->excludes_tasks && !sight->hides_recorder;
	sight->follows_cgroup = period->follows_cgroup;
}

static bool matters(const struct visibility *visibility, uint32_t stream)
{
	uint32_t buffer = stream / trace_set_header(visibility->set)->cpu_count;

	for (enum known_kind kind = KNOWN_SWITCH; kind < KNOWN_STACK; kind++)
		if (visibility->buffers[kind] == buffer)
			return true;
	return stream == EVERY_STREAM;
}

/* The last time that is still as the present: before a new period, a loss, or the end. */
static uint64_t find_next_change(const struct visibility *visibility)
{
	const struct coverage *losses = &visibility->inference.losses;
	uint64_t time = trace_set_coverage(visibility->set)->complete_until;

	if (visibility->period + 1 < visibility->periods.count)
		time = MIN(time, visibility->periods.all[visibility->period + 1].from - 1);
	if (visibility->next_loss < losses->hole_count)
		time = MIN(time, losses->holes[visibility->next_loss].from);
	return time;
}

static void move_to(struct visibility *visibility, uint64_t time)
{
	const struct coverage *losses = &visibility->inference.losses;

	periods_advance(&visibility->periods, &visibility->period, time);
	for (; visibility->next_loss < losses->hole_count &&
	       losses->holes[visibility->next_loss].from < time;
	     visibility->next_loss++)
		visibility->sight.blind_until =
			MAX(visibility->sight.blind_until, losses->holes[visibility->next_loss].to);
	if (time > trace_set_coverage(visibility->set)->complete_until)
		visibility->sight.blind_until = UINT64_MAX;

	visibility->next_change = find_next_change(visibility);
	visibility->is_watching = time >= visibility->sight.blind_until;
	update_sight(visibility);
}

/* A cut's context held up to its first event, whatever the scope says of earlier times. */
static uint64_t time_of(const struct visibility *visibility, const struct item *item)
{
	return item->kind == ITEM_CONTEXT ? trace_set_parts(visibility->set)->files[0]->first :
					    item->time;
}

bool visibility_breaks(struct visibility *visibility, const struct item *item, uint64_t *time)
{
	bool is_hole = item->kind == ITEM_HOLE_BEGINS && matters(visibility, item->stream);
	uint64_t now = time_of(visibility, item);

	if (item_is_hole(item) && !is_hole)
		return false;

	if (visibility->is_watching) {
		if (!is_hole && now <= visibility->next_change)
			return false;
		visibility->is_watching = false;
		visibility->sight.holds_until = 0;
		*time = MIN(now, visibility->next_change);
		return true;
	}

	if (is_hole)
		visibility->sight.blind_until = MAX(visibility->sight.blind_until, item->hole.to);
	else
		move_to(visibility, now);
	return false;
}

bool visibility_read(const struct visibility *visibility, const struct item *item,
		     struct known_event *known)
{
	enum known_kind kind;

	known->kind = KNOWN_NONE;
	if (item_is_hole(item))
		return false;

	kind = known_kind_of(&visibility->known, &item->event);
	if (!kind || !visibility->periods.all[visibility->period].records[kind] ||
	    (kind != KNOWN_STACK && item->kind != ITEM_CONTEXT &&
	     item->stream / trace_set_header(visibility->set)->cpu_count !=
		     visibility->buffers[kind]))
		return false;

	known_event_read(&visibility->known, &item->event, known);
	return true;
}

const struct sight *visibility_sight(const struct visibility *visibility)
{
	return &visibility->sight;
}

bool visibility_has_task(const struct visibility *visibility, int32_t pid)
{
	const struct period *period = &visibility->periods.all[visibility->period];
	const struct task_key key = { pid, visibility->period };
	const struct inferred_task *task;
	const struct listing *listing;

	if (!pid || !visibility->has_inferred)
		return pid != 0;

	task = inference_task(&visibility->inference, key);
	if (visibility->sight.has_all_tasks)
		return !task->is_absent ||
		       (visibility->periods.is_stated && !period->excludes_tasks);

	listing = table_find(&visibility->periods.listings, &key, sizeof(key));
	if ((listing ? listing->exact_lists : 0) < period->exact_lists)
		return false;
	/* A cut has a list of its own for a source that seemed to lack tasks. */
	return task->is_traced ||
	       (listing && listing->lists >= period->task_limits && !task->is_in_break &&
		(visibility->periods.is_stated || !task->is_absent));
}

struct hidden_limits visibility_hidden_limits(const struct visibility *visibility)
{
	const struct inference *inference = &visibility->inference;

	return (struct hidden_limits){ visibility->periods.is_stated, inference->limits_tasks,
				       inference->lacks_cpus,
				       inference->losses.hole_count ? inference->break_count : 0 };
}
