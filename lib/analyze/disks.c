/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/disks.h"

/* A bio that is merged into another's request is never looked up, so the oldest are dropped. */
#define MOST_MEMORY (32 * MIB)

/* What any request costs a disk besides its data. */
#define OVERHEAD_SECTORS 64

/* Of a long wait, the end tells enough. */
#define MOST_REQUESTS 20000

/* Owners that are no pid. */
#define NOBODY 0
#define THE_WAITER (-1)

struct origin {
	int32_t owner;
	uint32_t sectors;
	uint64_t released;
};

struct job {
	int32_t owner;
	bool releases_throttled;
};

struct inode_key {
	uint64_t number;
	uint64_t device; /* a checksum of its name */
};

void disks_init(struct disks *disks, const struct trace_set *set)
{
	*disks = (struct disks){ set, .devices.value_size = sizeof(struct intervals),
				 .origins.value_size = sizeof(struct origin),
				 .dirtiers.value_size = sizeof(int32_t),
				 .jobs.value_size = sizeof(struct job) };
}

void disks_clear(struct disks *disks)
{
	for (struct intervals *list = table_first(&disks->devices); list; list = table_next(list))
		intervals_clear(list);
	table_clear(&disks->devices);
	table_clear(&disks->origins);
	table_clear(&disks->dirtiers);
	table_clear(&disks->jobs);
}

static bool remember(struct table *table, const void *key, size_t key_size, const void *value)
{
	void *kept;

	if (table->memory > MOST_MEMORY)
		table_remove(table, table_first(table));
	kept = table_add(table, key, key_size);
	return kept && memcpy(kept, value, table->value_size);
}

static struct job job_of(const struct disks *disks, int32_t pid, enum task_kind kind)
{
	const struct job *job =
		kind == TASK_WORKER ? table_find(&disks->jobs, &pid, sizeof(pid)) : NULL;

	if (job)
		return *job;
	if (kind == TASK_OF_A_PROGRAM || kind == TASK_OF_FLYREC)
		return (struct job){ .owner = pid };
	return (struct job){ .owner = kind == TASK_JOURNAL ? THE_WAITER : NOBODY };
}

/* The flusher writes anyone's files. Other workers only pass requests on, as device-mapper's do. */
static bool take_work(struct disks *disks, int32_t pid, uint64_t function)
{
	struct line symbol = trace_set_symbol(disks->set, function);
	char name[32];
	struct job job;

	text_format(name, sizeof(name), "%.*s", symbol.length, symbol.start ? symbol.start : "");
	job = (struct job){ !*name || text_starts_with(name, "wb_workfn") ? NOBODY : THE_WAITER,
			    text_starts_with(name, "blk_throtl_dispatch") };
	return remember(&disks->jobs, &pid, sizeof(pid), &job);
}

static bool take_inode(struct disks *disks, int32_t pid, const struct clue *clue,
		       enum task_kind kind)
{
	const struct inode_key key = { clue->numbers[0],
				       checksum(clue->text.start, (size_t)clue->text.length) };
	const int32_t *dirtier;

	if (clue->kind == CLUE_INODE_DIRTIED)
		return job_of(disks, pid, kind).owner != pid || kind == TASK_WORKER ||
		       remember(&disks->dirtiers, &key, sizeof(key), &pid);

	dirtier = table_find(&disks->dirtiers, &key, sizeof(key));
	return kind != TASK_WORKER ||
	       remember(&disks->jobs, &pid, sizeof(pid),
			&(struct job){ .owner = dirtier ? *dirtier : NOBODY });
}

static bool take_bio(struct disks *disks, const struct trace_event *event, const struct clue *clue,
		     enum task_kind kind)
{
	struct job job = job_of(disks, event->pid, kind);
	const struct origin origin = { job.owner, (uint32_t)clue->numbers[2],
				       job.releases_throttled ? event->time : 0 };
	const struct request_key key =
		request_key_of(clue->numbers[0], clue->numbers[1], origin.sectors);

	return remember(&disks->origins, &key, sizeof(key), &origin);
}

bool disks_add_clue(struct disks *disks, const struct trace_event *event, const struct clue *clue,
		    enum task_kind kind)
{
	if (clue->kind == CLUE_WORK)
		return take_work(disks, event->pid, clue->numbers[0]);
	if (clue->kind == CLUE_BIO)
		return take_bio(disks, event, clue, kind);
	return take_inode(disks, event->pid, clue, kind);
}

/* A large bio is split into several requests. */
static bool take_origin(struct disks *disks, const struct span *span, struct origin *origin)
{
	struct origin *queued = table_find(&disks->origins, &span->request, sizeof(span->request));
	const struct request_key next = { span->request.device,
					  span->request.sector + span->sectors };
	struct origin rest;

	if (!queued)
		return true;

	rest = *origin = *queued;
	table_remove(&disks->origins, queued);
	rest.sectors -= MIN(rest.sectors, span->sectors);
	return !rest.sectors || remember(&disks->origins, &next, sizeof(next), &rest);
}

bool disks_add_request(struct disks *disks, const struct span *span, enum task_kind kind,
		       uint64_t *released)
{
	struct intervals *list =
		table_add(&disks->devices, &span->request.device, sizeof(uint64_t));
	struct origin origin = { .owner = kind == TASK_WORKER ?
						  NOBODY :
						  job_of(disks, span->pid, kind).owner };
	struct disk_request request = { { span->end, span->end },
					span->end - span->start,
					.sectors = span->sectors };

	if (!list || !take_origin(disks, span, &origin))
		return false;

	/* A flush is issued by whoever comes by, for all who asked for one. */
	request.owner = span->sectors ? origin.owner : THE_WAITER;
	*released = origin.released;
	return intervals_add(list, &request, sizeof(request));
}

const struct intervals *disks_requests(const struct disks *disks, uint64_t device)
{
	return table_find(&disks->devices, &device, sizeof(device));
}

static const struct intervals *find_last_to_end(const struct disks *disks, struct interval wait)
{
	const struct intervals *found = NULL;
	uint64_t latest = wait.start;

	for (const struct intervals *list = table_first(&disks->devices); list;
	     list = table_next(list)) {
		const struct disk_request *last = intervals_until(list, wait.end + 1);

		if (last && last->end.start > latest) {
			latest = last->end.start;
			found = list;
		}
	}
	return found;
}

struct disk_load disks_find_load(const struct disks *disks, uint64_t device, struct interval wait,
				 int32_t waiter)
{
	const struct intervals *list =
		device ? disks_requests(disks, device) : find_last_to_end(disks, wait);
	CLEANUP(table_clear) struct table shares = { .value_size = sizeof(uint64_t) };
	struct disk_load load = { .device = device };
	uint64_t largest = 0;

	if (!list)
		return load;

	memcpy(&load.device, table_key(list), sizeof(load.device));
	for (const struct disk_request *request = intervals_until(list, wait.end + 1);
	     request && request->end.start > wait.start && load.requests < MOST_REQUESTS;
	     request = intervals_before(list, request)) {
		int32_t owner = request->owner == THE_WAITER ? waiter : request->owner;
		uint64_t *share = table_add(&shares, &owner, sizeof(owner));

		load.requests++;
		load.slowest = MAX(load.slowest, request->duration);
		if (share && (*share += request->sectors + OVERHEAD_SECTORS) > largest) {
			largest = *share;
			load.owner = owner;
		}
	}
	return load;
}
