/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/functions.h"

#include <errno.h>
#include <fcntl.h>
#include <regex.h>
#include <string.h>

#include "base/io.h"
#include "base/mistakes.h"
#include "base/text.h"
#include "kernel/catalog.h"
#include "kernel/controls.h"

#define LONGEST_LINE 1024

struct list_writer {
	struct instance *instance;
	const char *file;
	const char *module;
	struct mistakes *unmatched;
	int matched;
	int fd;
	struct strlist functions; /* read when a regular expression needs them */
};

bool function_pattern_is_command(const char *pattern)
{
	const char *colon = strchr(pattern, ':');

	return colon && !text_starts_with(colon, ":mod:");
}

static bool is_regex(const char *pattern)
{
	return !strchr(pattern, ':') && strpbrk(pattern, "^$[\\");
}

static int write_entry(const struct list_writer *writer, const char *entry)
{
	bool add_module = writer->module && !strchr(entry, ':');
	char line[LONGEST_LINE];

	errno = ENAMETOOLONG;
	if (!text_format(line, sizeof(line), "%s%s%s\n", entry, add_module ? ":mod:" : "",
			 add_module ? writer->module : ""))
		return -1;
	return io_write(writer->fd, line, strlen(line));
}

/* Returns the number of functions that were added. */
static int write_matches(struct list_writer *writer, const char *pattern, struct error *error)
{
	char anchored[LONGEST_LINE];
	regex_t regex;
	int added = 0;

	text_format(anchored, sizeof(anchored), "%s%s%s", pattern[0] == '^' ? "" : "^", pattern,
		    text_ends_with(pattern, "$") ? "" : "$");
	if (!writer->functions.count &&
	    catalog_list(writer->instance->tracing, "functions", &writer->functions, error) < 0)
		return -1;
	if (regcomp(&regex, anchored, REG_ICASE | REG_NOSUB) != 0)
		return error_usage(error, "'%s' is not a regular expression", pattern);

	for (size_t i = 0; i < writer->functions.count; i++) {
		char *name = writer->functions.items[i];

		/* A module's name follows a space. */
		name[strcspn(name, " ")] = '\0';
		added += regexec(&regex, name, 0, NULL, 0) == 0 && write_entry(writer, name) == 0;
	}

	regfree(&regex);
	return added;
}

static int note_command(const struct list_writer *writer, const char *pattern, struct error *error)
{
	struct formatted path = text_printf("%s%s", writer->instance->path, writer->file);
	char removal[LONGEST_LINE];

	text_format(removal, sizeof(removal), "!%s\n", pattern);
	return undo_note(writer->instance->undo, UNDO_ENTRY, path.text, removal, error);
}

static int write_pattern(struct list_writer *writer, const char *pattern, struct error *error)
{
	int added;

	if (function_pattern_is_command(pattern) && note_command(writer, pattern, error) < 0)
		return -1;

	if (is_regex(pattern))
		added = write_matches(writer, pattern, error);
	else if (write_entry(writer, pattern) == 0)
		added = 1;
	else if (errno == EINVAL)
		added = 0;
	else
		return error_errno(error, "cannot write '%s' to %s in tracefs", pattern,
				   writer->file);

	if (added) {
		writer->matched += !function_pattern_is_command(pattern);
		return MIN(added, 0);
	}

	error_usage(error, "no function matches '%s'%s%s; `flyrec list functions` shows them",
		    pattern, writer->module ? " in module " : "",
		    writer->module ? writer->module : "");
	if (function_pattern_is_command(pattern))
		return -1;

	mistakes_note(writer->unmatched, -1, error);
	return 0;
}

int functions_set(struct instance *instance, const char *file, const struct strlist *patterns,
		  const char *module, struct mistakes *unmatched, struct error *error)
{
	struct list_writer writer = { instance, file, module, .unmatched = unmatched };
	struct mistakes mistakes = { 0 };

	if (instance->borrowed && instance_has(instance, file) &&
	    control_note(instance, file, error) < 0)
		return -1;
	if (!patterns->count && !instance->borrowed)
		return 0;

	writer.fd = instance_open(instance, file, O_WRONLY | O_TRUNC);
	if (writer.fd < 0 && errno == ENOENT && !patterns->count)
		return 0;
	if (writer.fd < 0)
		return error_errno(error, "cannot open %s%s in tracefs", instance->path, file);

	for (size_t i = 0; i < patterns->count; i++)
		mistakes_note(&mistakes, write_pattern(&writer, patterns->items[i], error), error);

	io_close(&writer.fd);
	strlist_clear(&writer.functions);
	return mistakes_report(&mistakes, error) < 0 ? -1 : writer.matched;
}
