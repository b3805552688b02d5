/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "piped-output.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"

int piped_output_make_directory(struct piped_output *output, struct error *error)
{
	/* /tmp is often memory, and a trace can be large. */
	const char *place =
		environment_or("TMPDIR", access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp");

	text_format(output->directory, sizeof(output->directory), "%s/flyrec-XXXXXX", place);
	if (!mkdtemp(output->directory)) {
		output->directory[0] = '\0';
		error_errno(error, "cannot make a directory in %s", place);
		return error_append(error, "; set TMPDIR to a writable one");
	}

	text_format(output->file, sizeof(output->file), "%s/trace.dat", output->directory);
	return 0;
}

int piped_output_prepare(struct piped_output *output, struct error *error)
{
	if (!output->discards && isatty(STDOUT_FILENO))
		return error_usage(error,
				   "a trace is not for a terminal; redirect standard output");
	return piped_output_make_directory(output, error);
}

int piped_output_send(struct piped_output *output, struct error *error)
{
	int fd = output->discards ? -1 : open(output->file, O_RDONLY | O_CLOEXEC);
	char chunk[64 * KIB];
	ssize_t got = output->discards ? 0 : -1;

	signal(SIGPIPE, SIG_IGN);
	while (fd >= 0 && (got = read(fd, chunk, sizeof(chunk))) > 0 &&
	       io_write(STDOUT_FILENO, chunk, (size_t)got) == 0)
		continue;

	io_close(&fd);
	if (got != 0) {
		error_errno(error, "cannot send the trace");
		return error_append(error, "; it is saved as %s", output->file);
	}

	unlink(output->file);
	return 0;
}

void piped_output_clear(struct piped_output *output)
{
	if (output->directory[0])
		rmdir(output->directory);
}
