/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/tracing.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/mount.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <tracefs.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"

#define USUAL_PLACE "/sys/kernel/tracing"
#define LOCKDOWN_FILE "/sys/kernel/security/lockdown"

/* The C library has had wrappers for these calls only since glibc 2.36. */
static int mount_detached(void)
{
	CLEANUP(io_close) int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);

	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
		return -1;
	return (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
}

uint64_t machine_memory(void)
{
	return (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
}

/* Returns whether it has added lockdown as the cause. Without securityfs, @likely decides. */
static bool blame_lockdown(struct error *error, bool likely)
{
	CLEANUP(buffer_clear) struct buffer modes = { 0 };
	bool known = io_read_file(AT_FDCWD, LOCKDOWN_FILE, &modes, KIB) == 0;
	bool locked = known ? strstr(buffer_text(&modes), "[confidentiality]") != NULL : likely;

	if (locked)
		error_append(
			error,
			"; the kernel is %sin lockdown (confidentiality), which forbids tracing "
			"even to root; boot with lockdown=integrity",
			known ? "" : "probably ");
	return locked;
}

int tracing_explain_refusal(struct error *error)
{
	if (error->code != EACCES && error->code != EPERM)
		return -1;

	/* Missing permissions give EACCES, so EPERM for root suggests lockdown. */
	if (!blame_lockdown(error, error->code == EPERM && geteuid() == 0))
		error_append(error, "; run as root, or start the flyrecd service and join the "
				    "flyrec group");
	return -1;
}

/* A kernel that boots in lockdown has a tracefs, and puts nothing into it. */
static int refuse_if_empty(struct tracing *tracing, struct error *error)
{
	if (tracing_has(tracing, "instances") || errno != ENOENT)
		return 0;

	tracing_close(tracing);
	error_set(error, "tracefs is empty");
	blame_lockdown(error, true);
	return -1;
}

int tracing_open(struct tracing *tracing, const char *directory, struct error *error)
{
	const char *place = directory ? directory : USUAL_PLACE;
	struct stat status;

	text_format(tracing->path, sizeof(tracing->path), "%s", place);
	tracing->fd = open(place, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (tracing->fd >= 0 && fstatat(tracing->fd, "instances", &status, 0) == 0)
		return 0;

	io_close(&tracing->fd);
	if (errno != ENOENT) {
		error_errno(error, "cannot open tracefs at %s", place);
		return tracing_explain_refusal(error);
	}

	if (!directory)
		tracing->fd = mount_detached();
	if (tracing->fd >= 0) {
		text_format(tracing->path, sizeof(tracing->path), "/proc/self/fd/%d", tracing->fd);
		return refuse_if_empty(tracing, error);
	}

	if (errno == ENODEV)
		return error_set(error, "this kernel has no tracefs; it needs CONFIG_FTRACE");
	return error_set(error,
			 "tracefs is not mounted at %s; as root, run `mount -t tracefs nodev %s`",
			 place, place);
}

bool tracing_has(const struct tracing *tracing, const char *file)
{
	return faccessat(tracing->fd, file, F_OK, 0) == 0;
}

int tracing_write(const struct tracing *tracing, const char *file, const char *text, bool append)
{
	CLEANUP(io_close) int fd =
		openat(tracing->fd, file, O_WRONLY | O_CLOEXEC | (append ? O_APPEND : O_TRUNC));

	return fd < 0 ? -1 : io_write(fd, text, strlen(text));
}

int tracing_add_explanation(const struct tracing *tracing, struct tracefs_instance *instance,
			    const char *subject, struct error *error)
{
	const char *colon = strchr(subject, ':'), *text;
	struct tracefs_instance *top = NULL;
	char *entry;

	if (!instance)
		instance = top = tracefs_instance_alloc(tracing->path, NULL);
	if (!instance)
		return -1;

	/* An entry begins with a time in brackets, and omits a trigger's kind, such as "hist:". */
	entry = tracefs_error_last(instance);
	text = entry ? strchr(entry, ']') : NULL;
	if (text && strstr(entry, colon ? colon + 1 : subject))
		error_add_lines(error, "  ", text + strspn(text, "] "));
	free(entry);
	tracefs_instance_free(top);
	return -1;
}

void tracing_close(struct tracing *tracing)
{
	io_close(&tracing->fd);
}

int tracing_read(const struct tracing *tracing, const char *file, struct buffer *out,
		 struct error *error)
{
	if (io_read_file(tracing->fd, file, out, KERNEL_TEXT_LIMIT) == 0)
		return 0;

	error_errno(error, "cannot read %s in tracefs", file);
	return tracing_explain_refusal(error);
}

int read_boot_id(char boot_id[BOOT_ID_SIZE], struct error *error)
{
	static const char path[] = "/proc/sys/kernel/random/boot_id";
	CLEANUP(buffer_clear) struct buffer text = { 0 };

	if (io_read_file(AT_FDCWD, path, &text, KIB) < 0)
		return error_errno(error, "cannot read %s", path);

	text_format(boot_id, BOOT_ID_SIZE, "%.36s", buffer_text(&text));
	return 0;
}
