/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/membership.h"

#include <inttypes.h>

#include "base/io.h"
#include "base/mistakes.h"
#include "kernel/cgroup.h"
#include "kernel/controls.h"
#include "kernel/task-lists.h"

struct members {
	struct strlist paths;
	struct strlist threads; /* sorted */
};

/* How a pair of pid lists differs from the cgroups. */
struct corrections {
	struct strlist joined;
	struct strlist left;
	struct strlist still_out; /* the new contents of the notrace list */
	bool returned;		  /* a task of the notrace list is a member again */
};

static void members_clear(struct members *members)
{
	strlist_clear(&members->paths);
	strlist_clear(&members->threads);
}

static void corrections_clear(struct corrections *corrections)
{
	strlist_clear(&corrections->joined);
	strlist_clear(&corrections->left);
	strlist_clear(&corrections->still_out);
}

static int check_unit(int root_fd, const char *unit, struct progress *progress, struct error *error)
{
	CLEANUP(strlist_clear) struct strlist paths = { 0 };

	if (cgroup_find_unit(root_fd, -1, unit, &paths, error) < 0)
		return -1;
	if (paths.count)
		return 0;
	if (cgroup_check_unit_file(unit, error) < 0)
		return -1;

	if (progress)
		progress_warn(progress, "%s is not running; it is traced once it starts", unit);
	return 0;
}

int membership_check(const struct buffer_settings *buffer, struct progress *progress,
		     struct error *error)
{
	CLEANUP(io_close) int root_fd = -1;
	struct mistakes mistakes = { 0 };

	if (!buffer_follows_cgroups(buffer))
		return 0;

	root_fd = cgroup_open_root(error);
	if (root_fd < 0)
		return -1;

	for (size_t i = 0; i < buffer->cgroups.count; i++)
		mistakes_note(&mistakes, cgroup_check(root_fd, buffer->cgroups.items[i], error),
			      error);
	for (size_t i = 0; i < buffer->units.count; i++)
		mistakes_note(&mistakes,
			      check_unit(root_fd, buffer->units.items[i], progress, error), error);
	return mistakes_report(&mistakes, error);
}

static int leave_recorder_out(const struct settings *settings, struct strlist *threads,
			      struct error *error)
{
	CLEANUP(strlist_clear) struct strlist own = { 0 };

	if (tasks_list_own(settings->client_pid, &own, error) < 0)
		return -1;

	strlist_sort_unique(&own);
	strlist_remove_all(threads, &own);
	return 0;
}

static int read_members(const struct settings *settings, const struct buffer_settings *buffer,
			int watch_fd, struct members *members, struct error *error)
{
	CLEANUP(io_close) int root_fd = cgroup_open_root(error);

	if (root_fd < 0)
		return -1;
	if (strlist_add_all(&members->paths, &buffer->cgroups) < 0)
		return error_no_memory(error);

	for (size_t i = 0; i < buffer->units.count; i++)
		if (cgroup_find_unit(root_fd, watch_fd, buffer->units.items[i], &members->paths,
				     error) < 0)
			return -1;
	for (size_t i = 0; i < members->paths.count; i++)
		if (cgroup_add_threads(root_fd, watch_fd, members->paths.items[i],
				       &members->threads, error) < 0)
			return -1;

	strlist_sort_unique(&members->threads);
	if (settings->trace_recorder || !buffer_traces_functions(buffer))
		return 0;
	return leave_recorder_out(settings, &members->threads, error);
}

int membership_list(const struct settings *settings, const struct buffer_settings *buffer,
		    struct strlist *threads, struct error *error)
{
	CLEANUP(members_clear) struct members members = { 0 };

	if (read_members(settings, buffer, -1, &members, error) < 0)
		return -1;
	if (strlist_add_all(threads, &members.threads) < 0 ||
	    strlist_add(threads, text_printf("%" PRIu32, task_list_placeholder()).text) < 0)
		return error_no_memory(error);
	return 0;
}

bool membership_is_followed(const struct settings *settings)
{
	for (size_t i = 0; i < settings->buffer_count; i++)
		if (buffer_follows_cgroups(&settings->buffers[i]))
			return true;
	return false;
}

static bool has_ended(const char *thread, UNUSED const void *context)
{
	return !tasks_pid_lives((uint32_t)strtoul(thread, NULL, 10));
}

static bool has_not_left(const char *thread, const void *paths)
{
	return !cgroup_task_is_outside(thread, paths);
}

/* Tasks are born and end while the lists are read, so each difference is checked in /proc. */
static int find_corrections(const struct instance *instance, const struct task_lists *lists,
			    const struct members *members, struct corrections *found,
			    struct error *error)
{
	size_t shut_out;

	if (task_list_read(instance, lists->only, &found->left, error) < 0 ||
	    task_list_read(instance, lists->never, &found->still_out, error) < 0)
		return -1;
	if (strlist_add_all(&found->joined, &members->threads) < 0)
		return error_no_memory(error);

	strlist_remove_all(&found->joined, &found->left);
	strlist_remove_if(&found->joined, has_ended, NULL);

	strlist_remove_all(&found->left, &members->threads);
	strlist_remove_all(&found->left, &found->still_out);
	strlist_remove_if(&found->left, has_not_left, &members->paths);

	shut_out = found->still_out.count;
	strlist_remove_all(&found->still_out, &members->threads);
	found->returned = found->still_out.count < shut_out;
	return 0;
}

/*
 * A pid can be taken from a list only by emptying it, and every task would be traced meanwhile. So
 * a task that leaves stays listed, and is added to the list that overrules the other.
 */
static int correct(struct instance *instance, const struct task_lists *lists,
		   const struct corrections *found, struct error *error)
{
	if (task_list_append(instance, lists->only, &found->joined, error) < 0 ||
	    (found->returned &&
	     controls_set_list(instance, lists->never, &found->still_out, error) < 0))
		return -1;
	return task_list_append(instance, lists->never, &found->left, error);
}

static int update_lists(struct instance *instance, const struct task_lists *lists,
			const struct members *members, struct monitor *monitor, struct error *error)
{
	CLEANUP(corrections_clear) struct corrections found = { 0 };
	int result;

	if (find_corrections(instance, lists, members, &found, error) < 0)
		return -1;
	if (!found.joined.count && !found.left.count && !found.returned)
		return 0;

	monitor_begin_change(monitor, false);
	result = correct(instance, lists, &found, error);
	monitor_end_change(monitor);
	return result;
}

static int update_buffer(const struct capture *capture, const struct settings *settings,
			 size_t index, int watch_fd, struct monitor *monitor, struct error *error)
{
	const struct buffer_settings *buffer = &settings->buffers[index];
	struct instance *alarm = index == 0 ? capture_find(capture, ROLE_ALARM) : NULL;
	CLEANUP(members_clear) struct members members = { 0 };

	if (read_members(settings, buffer, watch_fd, &members, error) < 0 ||
	    update_lists(capture->buffers[index], &event_task_lists, &members, monitor, error) < 0)
		return -1;
	if (buffer_traces_functions(buffer) &&
	    update_lists(capture->buffers[index], &function_task_lists, &members, monitor, error) <
		    0)
		return -1;
	return alarm ? update_lists(alarm, &event_task_lists, &members, monitor, error) : 0;
}

int membership_follow(const struct capture *capture, const struct settings *settings, int watch_fd,
		      struct monitor *monitor, struct error *error)
{
	int result = 0;

	for (size_t i = 0; i < settings->buffer_count; i++)
		if (buffer_follows_cgroups(&settings->buffers[i]))
			result |= update_buffer(capture, settings, i, watch_fd, monitor, error);
	return result;
}
