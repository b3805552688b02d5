/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/instance.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <tracefs.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "base/thread.h"
#include "base/units.h"

/* Someone who merely looks at an instance holds it busy for a moment. */
#define REMOVE_PATIENCE_MS 2000
#define REMOVE_RETRY_MS 20

struct instance {
	const struct tracing *tracing;
	struct tracefs_instance *handle;
	int fd;
	uint64_t id;
	char path[NAME_MAX + sizeof("instances/")];
};

/* A new instance inherits the top level's options. Not every kernel has all of these. */
static const struct {
	const char *file;
	const char *value;
} fixed_settings[] = {
	{ "options/overwrite", "1" },
	{ "options/markers", "1" },
	{ "options/block", "0" },
	{ "options/pause-on-trace", "0" },
	{ "options/stacktrace", "0" },
	{ "options/userstacktrace", "0" },
	{ "options/disable_on_free", "0" },
	{ "options/event-fork", "0" },
	{ "options/copy_trace_marker", "0" },
	{ "buffer_percent", "25" },
};

static int refuse_name(const char *name, struct error *error)
{
	error_set(error,
		  "the tracefs instance %s exists already; choose another session name, or remove "
		  "it with rmdir if nothing uses it",
		  name);
	error->code = EEXIST;
	return -1;
}

int instance_check_absent(const struct tracing *tracing, const char *name, struct error *error)
{
	char path[PATH_MAX];
	struct stat status;

	text_format(path, sizeof(path), "instances/%s", name);
	if (fstatat(tracing->fd, path, &status, 0) == 0)
		return refuse_name(name, error);
	if (errno == ENOENT)
		return 0;

	error_errno(error, "cannot look for the tracefs instance %s", name);
	return tracing_explain_refusal(error);
}

static struct instance *allocate(const struct tracing *tracing, const char *name)
{
	struct instance *instance = calloc(1, sizeof(*instance));

	if (instance) {
		instance->tracing = tracing;
		instance->fd = -1;
		text_format(instance->path, sizeof(instance->path), "instances/%s", name);
	}
	return instance;
}

static void release(struct instance *instance)
{
	tracefs_instance_free(instance->handle);
	io_close(&instance->fd);
	free(instance);
}

static int attach(struct instance *instance, const char *name, struct error *error)
{
	struct stat status;

	instance->fd =
		openat(instance->tracing->fd, instance->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (instance->fd < 0 || flock(instance->fd, LOCK_EX | LOCK_NB) < 0 ||
	    fstat(instance->fd, &status) < 0)
		return error_errno(error, "cannot take the tracefs instance %s", name);

	instance->id = status.st_ino;
	instance->handle = tracefs_instance_alloc(instance->tracing->path, name);
	return instance->handle ? 0 : error_no_memory(error);
}

static int write_setting(struct instance *instance, const char *file, const char *value,
			 struct error *error)
{
	if (tracefs_instance_file_write(instance->handle, file, value) < 0)
		return error_errno(error, "cannot write %s to %s/%s", value, instance->path, file);
	return 0;
}

static int apply_fixed_settings(struct instance *instance, struct error *error)
{
	for (size_t i = 0; i < ARRAY_SIZE(fixed_settings); i++) {
		const char *file = fixed_settings[i].file, *value = fixed_settings[i].value;

		if (tracefs_file_exists(instance->handle, file) &&
		    write_setting(instance, file, value, error) < 0)
			return -1;
	}

	return 0;
}

struct instance *instance_create(const struct tracing *tracing, const char *name,
				 struct error *error)
{
	struct instance *instance = allocate(tracing, name);
	struct error ignored;

	if (!instance) {
		error_no_memory(error);
		return NULL;
	}

	/* tracefs_instance_create() would silently adopt someone else's instance. */
	if (mkdirat(tracing->fd, instance->path, 0750) < 0) {
		error_errno(error, "cannot create the tracefs instance %s", name);
		tracing_explain_refusal(error);
		if (error->code == EEXIST)
			refuse_name(name, error);
		release(instance);
		return NULL;
	}

	if (attach(instance, name, error) < 0 || instance_set_tracing(instance, false, error) < 0 ||
	    apply_fixed_settings(instance, error) < 0) {
		instance_remove(instance, &ignored);
		return NULL;
	}

	return instance;
}

struct instance *instance_adopt(const struct tracing *tracing, const char *name, uint64_t id,
				struct error *error)
{
	struct instance *instance = allocate(tracing, name);
	int result;

	if (!instance) {
		error_no_memory(error);
		return NULL;
	}

	result = attach(instance, name, error);
	if (result == 0 && (id == 0 || id == instance->id))
		return instance;

	if (result == 0 || error->code == EWOULDBLOCK) {
		error_set(error, "the tracefs instance %s is someone else's by now", name);
		error->code = ENOENT;
	}
	release(instance);
	return NULL;
}

int instance_remove(struct instance *instance, struct error *error)
{
	uint64_t deadline = monotonic_ms() + REMOVE_PATIENCE_MS;
	int result;

	if (!instance)
		return 0;

	while ((result = unlinkat(instance->tracing->fd, instance->path, AT_REMOVEDIR)) < 0 &&
	       errno != ENOENT && monotonic_ms() < deadline)
		sleep_ms(REMOVE_RETRY_MS);

	if (result < 0 && errno == ENOENT)
		result = 0;
	if (result < 0)
		error_errno(error, "cannot remove %s from tracefs", instance->path);

	release(instance);
	return result;
}

uint64_t instance_id(const struct instance *instance)
{
	return instance->id;
}

int instance_open(const struct instance *instance, const char *file, int flags)
{
	return openat(instance->fd, file, flags | O_CLOEXEC);
}

int instance_read(const struct instance *instance, const char *file, struct buffer *out,
		  struct error *error)
{
	if (io_read_file(instance->fd, file, out, KERNEL_TEXT_LIMIT) < 0)
		return error_errno(error, "cannot read %s/%s", instance->path, file);
	return 0;
}

int instance_set_buffer_size(struct instance *instance, uint64_t size, struct error *error)
{
	if (tracefs_instance_set_buffer_size(instance->handle, (size_t)(round_up(size, KIB) / KIB),
					     -1) == 0)
		return 0;

	error_errno(error, "cannot make a buffer of %s for each CPU", units_size(size).text);
	return error_append(error, "; choose a smaller --buffer-size");
}

int instance_get_buffer_size(struct instance *instance, uint64_t *size, struct error *error)
{
	long long kib;

	if (tracefs_instance_file_read_number(instance->handle, "per_cpu/cpu0/buffer_size_kb",
					      &kib) < 0)
		return error_errno(error, "cannot read the buffer size of %s", instance->path);

	*size = (uint64_t)kib * KIB;
	return 0;
}

int instance_set_subbuffer_size(struct instance *instance, uint64_t size, struct error *error)
{
	static const char file[] = "buffer_subbuf_size_kb";
	char kib[32];

	if (!tracefs_file_exists(instance->handle, file))
		return error_usage(error, "this kernel cannot change the size of sub-buffers; "
					  "leave out --subbuf-size");

	text_format(kib, sizeof(kib), "%" PRIu64, round_up(size, KIB) / KIB);
	return write_setting(instance, file, kib, error);
}

int instance_set_clock(struct instance *instance, const char *clock, struct error *error)
{
	return write_setting(instance, "trace_clock", clock, error);
}

int instance_set_tracing(struct instance *instance, bool on, struct error *error)
{
	return write_setting(instance, "tracing_on", on ? "1" : "0", error);
}

int instance_enable_events(struct instance *instance, const struct strlist *events,
			   struct error *error)
{
	int fd = instance_open(instance, "set_event", O_WRONLY | O_APPEND);
	int result = fd < 0 ? error_errno(error, "cannot open %s/set_event", instance->path) : 0;

	for (size_t i = 0; i < events->count && result == 0; i++) {
		char line[2 * NAME_MAX + 3];

		text_format(line, sizeof(line), "%s\n", events->items[i]);
		if (io_write(fd, line, strlen(line)) < 0)
			result = error_errno(error, "cannot enable %s", events->items[i]);
	}

	io_close(&fd);
	return result;
}

int instance_get_events(const struct instance *instance, struct strlist *events,
			struct error *error)
{
	struct buffer text = { 0 };
	int result = instance_read(instance, "set_event", &text, error);

	if (result == 0 && strlist_add_split(events, buffer_text(&text), "\n") < 0)
		result = error_no_memory(error);

	strlist_sort_unique(events);
	buffer_clear(&text);
	return result;
}

int instance_count_cpus(const struct instance *instance, uint32_t *count, struct error *error)
{
	struct strlist entries = { 0 };
	int result = io_list_directory(instance->fd, "per_cpu", &entries);
	uint64_t cpu;

	if (result < 0)
		error_errno(error, "cannot list %s/per_cpu", instance->path);

	*count = 1;
	for (size_t i = 0; i < entries.count; i++)
		if (text_find_number(entries.items[i], "cpu", &cpu))
			*count = MAX(*count, (uint32_t)cpu + 1);

	strlist_clear(&entries);
	return result;
}
