/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "inspect.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "cli/progress-line.h"
#include "print.h"

int inspect_file(const char *path, struct survey *survey, struct error *error)
{
	CLEANUP(io_close) int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct progress_line progress;
	struct stat status;
	struct error cause;
	int result;

	*survey = (struct survey){ 0 };
	if (fd < 0 || fstat(fd, &status) < 0)
		return error_errno(error, "cannot open %s", path);
	if (!S_ISREG(status.st_mode))
		return error_set(error, "%s is not a regular file", path);

	progress_line_begin(&progress);
	result = survey_file(survey, fd, progress_line_show, &progress, &cause);
	progress_line_end(&progress);
	return result < 0 ? error_set(error, "%s: %s", path, cause.message) : 0;
}
