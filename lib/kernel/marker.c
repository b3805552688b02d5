/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/marker.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>

#include "base/io.h"
#include "base/text.h"
#include "kernel/controls.h"

void marker_open(struct marker_file *file, const struct instance *instance)
{
	struct buffer mask = { 0 };
	struct error ignored;

	file->fd = instance_open(instance, "trace_marker", O_WRONLY);
	control_get(instance, "tracing_cpumask", &mask, &ignored);
	if (!cpus_parse_mask(buffer_text(&mask), &file->cpus))
		cpus_parse_mask("-1", &file->cpus);
	buffer_clear(&mask);
}

static int write_line(const struct marker_file *file, const char *session,
		      const struct buffer *line, struct error *error)
{
	if (io_write(file->fd, line->data, line->size) == 0)
		return 0;
	if (errno != EBADF)
		return error_errno(error, "cannot mark session %s", session);

	error_set(error, "cannot mark session %s: its tracing is off", session);
	error->code = EBADF;
	return -1;
}

static int write_on_traced_cpu(const struct marker_file *file, const char *session,
			       const struct buffer *line, struct error *error)
{
	struct cpus own = { 0 };
	int result;

	if (sched_getaffinity(0, sizeof(own), (cpu_set_t *)&own) < 0 ||
	    sched_setaffinity(0, sizeof(file->cpus), (const cpu_set_t *)&file->cpus) < 0)
		return error_set(
			error,
			"cannot mark session %s: its CPUs are offline, or outside the recorder's cpuset",
			session);

	result = write_line(file, session, line, error);
	sched_setaffinity(0, sizeof(own), (const cpu_set_t *)&own);
	return result;
}

int marker_write(const struct marker_file *file, const char *session, const char *text,
		 struct error *error)
{
	struct buffer line = { 0 };
	int result;

	text_escape(text, &line);
	if (line.failed)
		result = error_no_memory(error);
	else if (!line.size || line.size > MARKER_MAX)
		result = error_usage(error, "a marker takes from 1 to %d bytes", MARKER_MAX);
	else
		result = write_line(file, session, &line, error);

	/* A CPU outside the buffer's mask refuses a marker just as a stopped buffer does. */
	if (result < 0 && error->code == EBADF)
		result = write_on_traced_cpu(file, session, &line, error);

	buffer_clear(&line);
	return result;
}
