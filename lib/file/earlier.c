/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "file/earlier.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/text.h"

/* So that the suffix is no longer than a location has room for. */
#define LARGEST_NUMBER 99999999

static bool exists(const struct location *location, const char *suffix)
{
	struct stat status;

	return fstatat(location->dir_fd, text_printf("%s%s", location->name, suffix).text, &status,
		       AT_SYMLINK_NOFOLLOW) == 0;
}

static int find_highest_number(const struct location *location)
{
	struct formatted prefix = text_printf("%s" SUFFIX_OLD ".", location->name);
	CLEANUP(strlist_clear) struct strlist names = { 0 };
	uint64_t highest = 0, number;

	io_list_directory(location->dir_fd, ".", &names);
	for (size_t i = 0; i < names.count; i++)
		if (text_find_number(names.items[i], prefix.text, &number) &&
		    number < LARGEST_NUMBER)
			highest = MAX(highest, number);
	return (int)highest;
}

int earlier_file_keep(const struct location *location, struct error *error)
{
	struct formatted suffix;
	int number;

	if (!exists(location, "") || !exists(location, SUFFIX_OLD))
		return 0;

	/* A directory may be writable and not readable. */
	number = find_highest_number(location);
	do
		suffix = text_printf(SUFFIX_OLD ".%d", ++number);
	while (exists(location, suffix.text));

	if (location_rename_file(location, SUFFIX_OLD, suffix.text) < 0)
		return error_errno(error, "cannot keep the earlier %s" SUFFIX_OLD, location->path);
	return number;
}
