/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "record/sequence.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"

#define COUNTER_FORMAT "version: 1\nlast: %020" PRIu64 "\n"

/* The text keeps its length and fits a sector, so it is never found half written. */
static int advance(int fd, uint64_t *number)
{
	char text[64] = "";

	if (flock(fd, LOCK_EX) < 0 || pread(fd, text, sizeof(text) - 1, 0) < 0)
		return -1;

	*number = 0;
	text_find_number(text, "last: ", number);
	text_format(text, sizeof(text), COUNTER_FORMAT, ++*number);
	return io_write_at(fd, text, strlen(text), 0) < 0 ? -1 : fdatasync(fd);
}

int sequence_next_path(int ledger_dir_fd, const char *state_dir, const char *name,
		       char path[PATH_MAX], struct error *error)
{
	char counter[NAME_MAX + 1], moment[32];
	time_t now = time(NULL);
	struct utsname machine;
	uint64_t number;
	struct tm utc;
	int fd, result;

	text_format(counter, sizeof(counter), "%s.sequence", name);
	fd = openat(ledger_dir_fd, counter, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	result = fd < 0 ? -1 : advance(fd, &number);
	io_close(&fd);
	if (result < 0)
		return error_errno(error, "cannot update %s in the state directory", counter);

	uname(&machine);
	for (char *at = machine.nodename; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr("-.", *at))
			*at = '_';

	strftime(moment, sizeof(moment), "%Y%m%dT%H%M%SZ", gmtime_r(&now, &utc));
	text_format(path, PATH_MAX, "%s/%s-%08" PRIu64 "-%s-%s.dat", state_dir, name, number,
		    machine.nodename, moment);
	return 0;
}
