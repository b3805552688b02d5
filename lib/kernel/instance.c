/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/instance.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <tracefs.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "base/thread.h"
#include "format/bytes.h"

/* Any process that reads an instance's files makes rmdir fail with EBUSY for a moment. */
#define REMOVE_PATIENCE_MS 2000
#define REMOVE_RETRY_MS 20

static int refuse_name(const char *name, struct error *error)
{
	return error_with_code(
		error, EEXIST,
		"the tracefs instance %s exists already; choose another session name, or remove "
		"it with rmdir if nothing uses it",
		name);
}

int instance_check_absent(const struct tracing *tracing, const char *name, struct error *error)
{
	struct stat status;

	if (fstatat(tracing->fd, text_printf("instances/%s", name).text, &status, 0) == 0)
		return refuse_name(name, error);
	if (errno == ENOENT)
		return 0;

	error_errno(error, "cannot look for the tracefs instance %s", name);
	return tracing_explain_refusal(error);
}

static struct instance *allocate(const struct tracing *tracing, const char *name, struct undo *undo,
				 struct error *error)
{
	struct instance *instance = alloc_zeroed(sizeof(*instance), error);

	if (!instance)
		return NULL;

	/* Marked as borrowed, and so never removed, until it is known to be the session's. */
	*instance =
		(struct instance){ .tracing = tracing, .fd = -1, .borrowed = true, .undo = undo };
	if (*name)
		text_format(instance->path, sizeof(instance->path), "instances/%s/", name);
	return instance;
}

static int attach(struct instance *instance, const char *name, struct error *error)
{
	const char *shown = *name ? name : "of the top level";
	struct stat status;

	instance->fd = openat(instance->tracing->fd, *name ? instance->path : ".",
			      O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (instance->fd < 0 || fstat(instance->fd, &status) < 0 ||
	    flock(instance->fd, LOCK_EX | LOCK_NB) < 0) {
		if (errno == EWOULDBLOCK)
			return error_with_code(error, EWOULDBLOCK,
					       "another flyrec session holds the tracefs buffer %s",
					       shown);
		return error_errno(error, "cannot take the tracefs buffer %s", shown);
	}

	instance->id = status.st_ino;
	instance->handle = tracefs_instance_alloc(instance->tracing->path, *name ? name : NULL);
	return instance->handle ? 0 : error_no_memory(error);
}

struct instance *instance_create(const struct tracing *tracing, const char *name, struct undo *undo,
				 struct error *error)
{
	struct instance *instance = allocate(tracing, name, undo, error);

	if (!instance)
		return NULL;

	/* tracefs_instance_create() would silently adopt someone else's instance. */
	instance->borrowed = mkdirat(tracing->fd, instance->path, 0750) < 0;
	if (!instance->borrowed && attach(instance, name, error) == 0)
		return instance;

	if (instance->borrowed && errno == EEXIST) {
		refuse_name(name, error);
	} else if (instance->borrowed) {
		error_errno(error, "cannot create the tracefs instance %s", name);
		tracing_explain_refusal(error);
	}
	instance_release(instance, IGNORE_ERROR);
	return NULL;
}

struct instance *instance_take(const struct tracing *tracing, const char *name, uint64_t id,
			       bool borrowed, struct undo *undo, struct error *error)
{
	struct instance *instance = allocate(tracing, name, undo, error);

	if (instance && attach(instance, name, error) == 0) {
		if (id == 0 || id == instance->id) {
			instance->borrowed = borrowed;
			instance->may_have_filters = true;
			return instance;
		}

		error_with_code(error, ENOENT, "the tracefs instance %s is someone else's by now",
				name);
	}

	instance_release(instance, IGNORE_ERROR);
	return NULL;
}

static int remove_directory(const struct instance *instance, struct error *error)
{
	uint64_t deadline = monotonic_ms() + REMOVE_PATIENCE_MS;

	while (unlinkat(instance->tracing->fd, instance->path, AT_REMOVEDIR) < 0 &&
	       errno != ENOENT) {
		if (monotonic_ms() >= deadline)
			return error_errno(error, "cannot remove %s from tracefs", instance->path);
		sleep_ms(REMOVE_RETRY_MS);
	}

	return 0;
}

int instance_release(struct instance *instance, struct error *error)
{
	int result;

	if (!instance)
		return 0;

	result = instance->borrowed ? 0 : remove_directory(instance, error);
	tracefs_instance_free(instance->handle);
	io_close(&instance->fd);
	free(instance);
	return result;
}

bool instance_has(const struct instance *instance, const char *file)
{
	return faccessat(instance->fd, file, F_OK, 0) == 0;
}

/* libtracefs does not count nop as a tracer. */
bool instance_offers_tracer(const struct instance *instance, const char *tracer)
{
	struct formatted directory = text_printf("%s/%s", instance->tracing->path, instance->path);

	return strcmp(tracer, "nop") == 0 || tracefs_tracer_available(directory.text, tracer);
}

int instance_open(const struct instance *instance, const char *file, int flags)
{
	return openat(instance->fd, file, flags | O_CLOEXEC);
}

int instance_read(const struct instance *instance, const char *file, struct buffer *out,
		  struct error *error)
{
	if (io_read_file(instance->fd, file, out, KERNEL_TEXT_LIMIT) < 0)
		return error_errno(error, "cannot read %s%s in tracefs", instance->path, file);
	return 0;
}

int instance_read_layout(const struct instance *instance, struct buffer *text,
			 struct page_layout *layout, struct error *error)
{
	if (instance_read(instance, "events/header_page", text, error) < 0)
		return -1;
	if (!page_layout_parse(buffer_text(text), HOST_IS_BIG_ENDIAN, layout))
		return error_set(error, "cannot understand events/header_page in tracefs");
	return 0;
}

bool instance_is_persistent(const struct instance *instance)
{
	return instance_has(instance, "last_boot_info");
}

int instance_count_cpus(const struct instance *instance, uint32_t *count, struct error *error)
{
	CLEANUP(strlist_clear) struct strlist entries = { 0 };
	uint64_t cpu;

	*count = 1;
	if (io_list_directory(instance->fd, "per_cpu", &entries) < 0)
		return error_errno(error, "cannot list %sper_cpu in tracefs", instance->path);
	for (size_t i = 0; i < entries.count; i++)
		if (text_find_number(entries.items[i], "cpu", &cpu))
			*count = MAX(*count, (uint32_t)cpu + 1);
	return 0;
}
