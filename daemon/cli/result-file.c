/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/result-file.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"

static char unfinished[PATH_MAX];

static void remove_and_die(int number)
{
	unlink(unfinished);
	signal(number, SIG_DFL);
	raise(number);
}

static void remove_on_signals(void)
{
	static const int numbers[] = { SIGHUP, SIGINT, SIGTERM };

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		if (signal(numbers[i], remove_and_die) == SIG_IGN)
			signal(numbers[i], SIG_IGN);
}

/* Traces hold kernel addresses, so the result is no more open than its sources. */
static mode_t mode_for(const struct sources *sources)
{
	mode_t mask = umask(0), mode = 0666 & ~mask;

	umask(mask);
	for (size_t i = 0; i < sources->count; i++)
		mode &= sources->files[i]->status.st_mode | 0600;
	return mode;
}

static int open_beside(struct result_file *file, const char *path, const struct sources *sources,
		       struct error *error)
{
	int fd;

	if (!realpath(path, file->path))
		text_format(file->path, sizeof(file->path), "%s", path);
	text_format(unfinished, sizeof(unfinished), "%.*s.flyrec-XXXXXX",
		    (int)(path_name(file->path) - file->path), file->path);

	fd = mkostemp(unfinished, O_CLOEXEC);
	if (fd < 0) {
		unfinished[0] = '\0';
		return error_errno(error, "cannot write %s", path);
	}

	remove_on_signals();
	fchmod(fd, mode_for(sources));
	file->stream = fdopen(fd, "w+");
	if (!file->stream)
		io_close(&fd);
	return file->stream ? 0 : error_errno(error, "cannot write %s", path);
}

static int open_standard_output(struct result_file *file, enum result_kind kind,
				const struct sources *sources, struct error *error)
{
	if (kind == RESULT_TRACE)
		return piped_output_prepare(&file->piped, error) < 0 ?
			       -1 :
			       open_beside(file, file->piped.file, sources, error);
	if (kind == RESULT_BINARY && isatty(STDOUT_FILENO))
		return error_usage(error,
				   "this format is not for a terminal; redirect standard output");

	file->stream = stdout;
	return 0;
}

int result_file_open(struct result_file *file, const char *path, enum result_kind kind,
		     const struct sources *sources, struct error *error)
{
	bool is_standard = strcmp(path, "-") == 0;
	const struct source_file *source =
		sources_find(sources, is_standard ? "/proc/self/fd/1" : path);
	struct stat status;

	if (source)
		return error_usage(error, "the output is the source %s; choose another with -o",
				   source->name);
	if (is_standard)
		return open_standard_output(file, kind, sources, error);
	if (stat(path, &status) < 0 || S_ISREG(status.st_mode))
		return open_beside(file, path, sources, error);
	if (kind == RESULT_TRACE && !S_ISDIR(status.st_mode))
		return error_usage(error, "%s is not a regular file; use `-o -` and redirect it",
				   path);

	file->stream = fopen(path, "we");
	return file->stream ? 0 : error_errno(error, "cannot write %s", path);
}

int result_file_finish(struct result_file *file, struct error *error)
{
	FILE *stream = file->stream;

	if (stream == stdout)
		return 0;
	if (fflush(stream) != 0 || (*file->path && io_size(fileno(stream), &file->size) < 0))
		return error_errno(error, "cannot write %s",
				   *file->path ? file->path : "the output");

	file->stream = NULL;
	if (fclose(stream) != 0 || (*file->path && rename(unfinished, file->path) < 0))
		return error_errno(error, "cannot write %s",
				   *file->path ? file->path : "the output");

	unfinished[0] = '\0';
	return *file->piped.directory ? piped_output_send(&file->piped, error) : 0;
}

void result_file_clear(struct result_file *file)
{
	if (file->stream && file->stream != stdout)
		fclose(file->stream);
	if (*unfinished)
		unlink(unfinished);
	unfinished[0] = '\0';
	piped_output_clear(&file->piped);
}
