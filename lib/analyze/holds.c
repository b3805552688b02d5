/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/holds.h"

/* As on all architectures but Alpha, MIPS, PA-RISC and SPARC. */
enum { CONTINUE = 18, FIRST_STOP = 19, LAST_STOP = 22 };

#define MOST_SEARCHED_SIGNALS 4096
#define MOST_FREEZES 4096

/* Between an event and the wakeups that go with it. */
#define SAME_CALL (5 * MILLISECOND)

struct sent_signal {
	struct interval time;
	uint64_t number;
	int32_t sender;
	int32_t target;
};

struct freeze {
	struct interval time;
	int32_t freezer;
	int32_t thawer;
	char *path;
};

static struct freeze *add_freeze(struct holds *holds, struct line path)
{
	struct freeze *all = array_make_room(holds->freezes, holds->freeze_count, sizeof(*all));

	if (!all)
		return NULL;

	holds->freezes = all;
	all[holds->freeze_count] =
		(struct freeze){ .time.end = UINT64_MAX,
				 .path = strndup(path.start, (size_t)path.length) };
	return all[holds->freeze_count].path ? &all[holds->freeze_count++] : NULL;
}

static bool take_freeze(struct holds *holds, uint64_t time, int32_t by, const struct clue *clue)
{
	struct freeze *freeze = NULL;

	for (struct freeze *open = holds->freezes;
	     open && open < holds->freezes + holds->freeze_count; open++)
		if (open->time.end == UINT64_MAX &&
		    strlen(open->path) == (size_t)clue->text.length &&
		    memcmp(open->path, clue->text.start, strlen(open->path)) == 0)
			freeze = open;
	if (!freeze && holds->freeze_count == MOST_FREEZES)
		return true;
	if (!freeze && !(freeze = add_freeze(holds, clue->text)))
		return false;

	if (clue->kind == CLUE_THAW) {
		freeze->time.end = time;
		freeze->thawer = by;
	} else if (!freeze->time.start) {
		freeze->time.start = time;
		freeze->freezer = by;
	}
	return true;
}

bool holds_add(struct holds *holds, uint64_t time, int32_t by, const struct clue *clue)
{
	const struct sent_signal sent = {
		{ time, time }, clue->numbers[0], by, (int32_t)clue->numbers[1]
	};

	if (clue->kind != CLUE_SIGNAL)
		return !clue->text.length || take_freeze(holds, time, by, clue);
	return sent.number < CONTINUE || sent.number > LAST_STOP ||
	       intervals_add(&holds->signals, &sent, sizeof(sent));
}

void holds_clear(struct holds *holds)
{
	for (size_t i = 0; i < holds->freeze_count; i++)
		free(holds->freezes[i].path);
	free(holds->freezes);
	intervals_clear(&holds->signals);
}

/* A signal stops all threads of a process, whichever it was sent to. */
static const struct sent_signal *find_last_signal(const struct holds *holds,
						  const struct task_table *tasks, int32_t pid,
						  uint64_t time)
{
	const struct sent_signal *sent = intervals_until(&holds->signals, time);
	int32_t process = task_table_process(tasks, pid, time);

	for (size_t i = 0; sent && i < MOST_SEARCHED_SIGNALS; i++) {
		if (task_table_process(tasks, sent->target, sent->time.start) == process)
			return sent;
		sent = intervals_before(&holds->signals, sent);
	}
	return NULL;
}

/* The event follows the wakeup, so a task can have stopped before it. */
struct hold holds_find_stop(const struct holds *holds, const struct task_table *tasks, int32_t pid,
			    struct interval sleep)
{
	static const char *const names[] = { "SIGSTOP", "SIGTSTP", "SIGTTIN", "SIGTTOU" };
	const struct sent_signal *sent = find_last_signal(holds, tasks, pid, sleep.start + 1);

	if (!sent || sent->number == CONTINUE)
		sent = find_last_signal(holds, tasks, pid, sleep.end);
	if (!sent || sent->number == CONTINUE)
		return (struct hold){ 0 };
	return (struct hold){ sent->sender, names[sent->number - FIRST_STOP] };
}

bool holds_was_continued(const struct holds *holds, const struct task_table *tasks, int32_t pid,
			 struct interval sleep, int32_t waker)
{
	const struct sent_signal *sent = find_last_signal(holds, tasks, pid, sleep.end + SAME_CALL);

	return sent && sent->number == CONTINUE && sent->sender == waker &&
	       sent->time.start >= sleep.end;
}

static bool is_below(const char *cgroup, const char *path)
{
	return text_starts_with(cgroup, path) && strchr("/", cgroup[strlen(path)]);
}

/* Freezing wakes the sleepers, so a sleep in the freezer begins after it. */
bool holds_find_freeze(const struct holds *holds, const struct task_table *tasks, int32_t pid,
		       struct interval sleep, int32_t waker, struct hold *hold)
{
	const char *cgroup = holds->freeze_count ? task_table_cgroup(tasks, pid, sleep.start) : "";

	for (size_t i = 0; i < holds->freeze_count; i++) {
		const struct freeze *freeze = &holds->freezes[i];

		if (sleep.start < freeze->time.start || sleep.start >= freeze->time.end)
			continue;
		if (*cgroup ? is_below(cgroup, freeze->path) :
			      waker && waker == freeze->thawer &&
				      sleep.end - freeze->time.end < SAME_CALL) {
			*hold = (struct hold){ freeze->freezer, freeze->path };
			return true;
		}
	}
	return false;
}
