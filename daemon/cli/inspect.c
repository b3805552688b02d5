/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "inspect.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "base/thread.h"
#include "print.h"

#define PROGRESS_INTERVAL_MS 250

static void show_progress(void *context, uint64_t done, uint64_t total)
{
	uint64_t *next = context;

	if (monotonic_ms() < *next)
		return;

	*next = monotonic_ms() + PROGRESS_INTERVAL_MS;
	fprintf(stderr, ERASE_LINE "%s of %s\r", units_size(done).text, units_size(total).text);
}

int inspect_file(const char *path, struct survey *survey, struct error *error)
{
	CLEANUP(io_close) int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	uint64_t first = monotonic_ms() + PROGRESS_INTERVAL_MS, next = first;
	struct stat status;
	struct error cause;
	int result;

	*survey = (struct survey){ 0 };
	if (fd < 0 || fstat(fd, &status) < 0)
		return error_errno(error, "cannot open %s", path);
	if (!S_ISREG(status.st_mode))
		return error_set(error, "%s is not a regular file", path);

	result = survey_file(survey, fd, isatty(STDERR_FILENO) ? show_progress : NULL, &next,
			     &cause);
	if (next != first)
		fputs(ERASE_LINE, stderr);
	return result < 0 ? error_set(error, "%s: %s", path, cause.message) : 0;
}
