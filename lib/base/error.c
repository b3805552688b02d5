/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

__attribute__((format(printf, 2, 0))) static void append(struct error *error, const char *format,
							 va_list args)
{
	size_t used = strlen(error->message);
	size_t room = sizeof(error->message) - used;

	if ((size_t)vsnprintf(error->message + used, room, format, args) >= room)
		memcpy(error->message + sizeof(error->message) - sizeof("..."), "...",
		       sizeof("..."));

	text_make_printable(error->message + used);
	text_repair_utf8(error->message);
}

static void end_line(struct error *error)
{
	size_t used = strlen(error->message);

	if (used && used < sizeof(error->message) - 1)
		memcpy(error->message + used, "\n", sizeof("\n"));
}

int error_begin(struct error *error, int code, bool usage, const char *format, ...)
{
	va_list args;

	*error = (struct error){ .code = code, .usage = usage };
	va_start(args, format);
	append(error, format, args);
	va_end(args);
	return -1;
}

int error_errno(struct error *error, const char *format, ...)
{
	int code = errno;
	va_list args;

	*error = (struct error){ .code = code };
	va_start(args, format);
	append(error, format, args);
	va_end(args);
	return error_append(error, ": %s", strerror(code));
}

int error_no_memory(struct error *error)
{
	return error_with_code(error, ENOMEM, "out of memory");
}

void *alloc_zeroed(size_t size, struct error *error)
{
	void *object = calloc(1, size);

	if (!object)
		error_no_memory(error);
	return object;
}

int alloc_replace(char **text, const char *with, struct error *error)
{
	char *copy = strdup(with);

	if (!copy)
		return error_no_memory(error);
	free(*text);
	*text = copy;
	return 0;
}

int error_extend(struct error *error, bool on_new_line, const char *format, ...)
{
	va_list args;

	if (on_new_line)
		end_line(error);
	va_start(args, format);
	append(error, format, args);
	va_end(args);
	return -1;
}

int error_add_lines(struct error *error, const char *prefix, const char *message)
{
	for (struct line line = { 0 }; text_next_line(message, &line);)
		if (line.length)
			error_add_line(error, "%s%.*s", prefix, line.length, line.start);
	return -1;
}
