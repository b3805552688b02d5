/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/cgroup.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdalign.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"

#define UNIT_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789:-_.\\@"

/* The first is where a machine that also has version 1 mounts it. */
static const char *const mount_points[] = { "/sys/fs/cgroup/unified", "/sys/fs/cgroup" };

static const char *const unit_suffixes[] = { ".service", ".scope", ".slice",
					     ".socket",	 ".mount", ".swap" };

static const char *const unit_directories[] = {
	"/etc/systemd/system",	   "/run/systemd/system",	  "/run/systemd/transient",
	"/run/systemd/generator",  "/run/systemd/generator.late", "/usr/local/lib/systemd/system",
	"/usr/lib/systemd/system", "/lib/systemd/system",
};

static bool is_within(const char *path, const char *ancestor)
{
	size_t length = strcmp(ancestor, "/") == 0 ? 0 : strlen(ancestor);

	return strncmp(path, ancestor, length) == 0 && (!path[length] || path[length] == '/');
}

int cgroup_parse_path(const char *text, char path[PATH_MAX], struct error *error)
{
	CLEANUP(strlist_clear) struct strlist names = { 0 };
	CLEANUP(buffer_clear) struct buffer joined = { 0 };

	if (text_starts_with(text, "0::"))
		text += strlen("0::");
	for (size_t i = 0; i < ARRAY_SIZE(mount_points); i++)
		if (is_within(text, mount_points[i]))
			text += strlen(mount_points[i]);

	joined.failed = strlist_add_split(&names, text, "/") < 0;
	strlist_join(&names, "/", "", &joined);
	if (joined.failed)
		return error_no_memory(error);
	if (strlist_contains(&names, "..") || strlist_contains(&names, "."))
		return error_usage(error, "a cgroup's path cannot have '.' or '..' in it");
	if (!text_format(path, PATH_MAX, "%s", joined.size ? joined.data : "/"))
		return error_usage(error, "the path is longer than %d bytes", PATH_MAX - 1);
	return 0;
}

int cgroup_parse_unit(const char *text, char unit[NAME_MAX + 1], struct error *error)
{
	const char *suffix = unit_suffixes[0];

	for (size_t i = 0; i < ARRAY_SIZE(unit_suffixes); i++)
		if (text_ends_with(text, unit_suffixes[i]))
			suffix = "";

	if (text[strspn(text, UNIT_CHARACTERS)] || text[0] == '.' ||
	    !text_format(unit, NAME_MAX + 1, "%s%s", text, suffix))
		return error_usage(error, "'%.64s' is not the name of a unit", text);
	return 0;
}

int cgroup_open_root(struct error *error)
{
	for (size_t i = 0; i < ARRAY_SIZE(mount_points); i++) {
		int fd = open(mount_points[i], O_PATH | O_DIRECTORY | O_CLOEXEC);
		struct statfs status;

		if (fd < 0 && errno != ENOENT)
			return error_errno(error, "cannot open %s", mount_points[i]);
		if (fd >= 0 && fstatfs(fd, &status) == 0 && status.f_type == CGROUP2_SUPER_MAGIC)
			return fd;
		io_close(&fd);
	}

	return error_usage(error,
			   "cgroups of version 2 are not mounted at /sys/fs/cgroup; that needs "
			   "CONFIG_CGROUPS, and `mount -t cgroup2 none /sys/fs/cgroup`");
}

int cgroup_check(int root_fd, const char *path, struct error *error)
{
	if (faccessat(root_fd, text_printf(".%s/cgroup.threads", path).text, F_OK, 0) < 0)
		return error_usage(
			error, "there is no cgroup %.200s; /proc/PID/cgroup shows a task's", path);
	return 0;
}

int cgroup_read(int root_fd, const char *path, const char *file, struct buffer *text)
{
	return io_read_file(root_fd, text_printf(".%s/%s", path, file).text, text, 64 * MIB);
}

static bool is_gone(int code)
{
	return code == ENOENT || code == ENODEV;
}

int cgroup_open_watch(void)
{
	return inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
}

/* A task is moved by a write. One that is cloned into an empty cgroup changes cgroup.events. */
static bool may_tell_of_task(const struct inotify_event *event)
{
	return event->mask & (IN_CREATE | IN_Q_OVERFLOW) ||
	       (event->len && text_starts_with(event->name, "cgroup."));
}

bool cgroup_watch_has_news(int watch_fd)
{
	alignas(struct inotify_event) char events[16 * KIB];
	ssize_t size = read(watch_fd, events, sizeof(events));

	for (ssize_t at = 0; at < size;) {
		const struct inotify_event *event = (const void *)(events + at);

		if (may_tell_of_task(event))
			return true;
		at += (ssize_t)(sizeof(*event) + event->len);
	}
	return false;
}

static int watch(int root_fd, int watch_fd, const char *path, uint32_t events)
{
	if (watch_fd < 0)
		return 0;
	return inotify_add_watch(watch_fd, text_printf("/proc/self/fd/%d%s", root_fd, path).text,
				 events | IN_MASK_ADD);
}

/* If @path does not exist, its making is watched for, in the nearest ancestor that does. */
static void watch_tasks(int root_fd, int watch_fd, const char *path)
{
	struct formatted ancestor;

	if (watch(root_fd, watch_fd, path, IN_MODIFY | IN_CREATE) >= 0 || errno != ENOENT)
		return;

	ancestor = text_printf("%s", path);
	for (char *slash; (slash = strrchr(ancestor.text, '/'));) {
		*slash = '\0';
		if (watch(root_fd, watch_fd, ancestor.text, IN_CREATE) >= 0)
			break;
	}

	/* It may have been made meanwhile. */
	watch(root_fd, watch_fd, path, IN_MODIFY | IN_CREATE);
}

/* Adds the paths of the cgroups just below @path. */
static int add_children(int root_fd, const char *path, struct strlist *paths, struct error *error)
{
	int fd = openat(root_fd, text_printf(".%s", path).text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *directory = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;
	int result = 0;

	if (!directory) {
		io_close(&fd);
		return is_gone(errno) ? 0 : error_errno(error, "cannot list the cgroup %s", path);
	}

	while (result == 0 && (entry = readdir(directory))) {
		const char *name = entry->d_name;

		if (entry->d_type == DT_DIR && strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
			result = strlist_add(paths,
					     text_printf("%s/%s", path[1] ? path : "", name).text);
	}

	closedir(directory);
	return result < 0 ? error_no_memory(error) : 0;
}

int cgroup_add_threads(int root_fd, int watch_fd, const char *path, struct strlist *threads,
		       struct error *error)
{
	CLEANUP(strlist_clear) struct strlist paths = { 0 };

	if (strlist_add(&paths, path) < 0)
		return error_no_memory(error);

	for (size_t i = 0; i < paths.count; i++) {
		CLEANUP(buffer_clear) struct buffer text = { 0 };

		if (strlen(paths.items[i]) + NAME_MAX + 2 >= PATH_MAX)
			return error_set(error, "the cgroups below %.200s are nested too deeply",
					 path);

		watch_tasks(root_fd, watch_fd, paths.items[i]);
		if (cgroup_read(root_fd, paths.items[i], "cgroup.threads", &text) < 0 &&
		    !is_gone(errno))
			return error_errno(error, "cannot read the cgroup %s", paths.items[i]);
		if (strlist_add_split(threads, buffer_text(&text), "\n") < 0)
			return error_no_memory(error);
		if (add_children(root_fd, paths.items[i], &paths, error) < 0)
			return -1;
	}
	return 0;
}

/* Units lie in slices. systemd puts '_' before a name that could be taken for a control file. */
int cgroup_find_unit(int root_fd, int watch_fd, const char *unit, struct strlist *paths,
		     struct error *error)
{
	CLEANUP(strlist_clear) struct strlist found = { 0 };

	watch(root_fd, watch_fd, "/", IN_CREATE);
	if (add_children(root_fd, "/", &found, error) < 0)
		return -1;

	for (size_t i = 0; i < found.count; i++) {
		const char *name = path_name(found.items[i]);

		if (strcmp(name + (name[0] == '_'), unit) == 0)
			return strlist_add(paths, found.items[i]) < 0 ? error_no_memory(error) : 0;
		if (!text_ends_with(name, ".slice"))
			continue;

		watch(root_fd, watch_fd, found.items[i], IN_CREATE);
		if (add_children(root_fd, found.items[i], &found, error) < 0)
			return -1;
	}
	return 0;
}

int cgroup_check_unit_file(const char *unit, struct error *error)
{
	const char *at = strchr(unit, '@');
	struct formatted file =
		at ? text_printf("%.*s@%s", (int)(at - unit), unit, strrchr(unit, '.')) :
		     text_printf("%s", unit);

	for (size_t i = 0; i < ARRAY_SIZE(unit_directories); i++) {
		char target[PATH_MAX];

		if (!realpath(text_printf("%s/%s", unit_directories[i], file.text).text, target))
			continue;
		if (strcmp(path_name(target), file.text) == 0 || !strchr(path_name(target), '.'))
			return 0;
		return error_usage(error, "the unit %s is an alias; give its own name, %s", unit,
				   path_name(target));
	}

	return error_usage(error, "there is no unit %s; for a user's unit, give --cgroup", unit);
}

/* Until version 2 is first mounted, /proc leaves its line out, and all tasks are in its root. */
bool cgroup_of_task(const char *task, char path[PATH_MAX])
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };

	if (io_read_file(AT_FDCWD, text_printf("/proc/%s/cgroup", task).text, &text, MIB) < 0)
		return false;

	text_format(path, PATH_MAX, "/");
	for (struct line line = { 0 }; text_next_line(buffer_text(&text), &line);)
		if (text_starts_with(line.start, "0::"))
			text_format(path, PATH_MAX, "%.*s", line.length - 3, line.start + 3);
	return true;
}

bool cgroup_task_is_outside(const char *thread, const struct strlist *paths)
{
	char own[PATH_MAX];

	/* Only a task that has ended can be in a deleted cgroup. */
	if (!cgroup_of_task(thread, own) || text_ends_with(own, " (deleted)"))
		return false;

	for (size_t i = 0; i < paths->count; i++)
		if (is_within(own, paths->items[i]))
			return false;
	return true;
}
