/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/system-calls.h"

#include <asm/unistd.h>
#include <ctype.h>
#include <pthread.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/text.h"

#define BLANKS " \t"
#define QUOTES "\"'"
#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

static const struct system_call {
	const char *name;
	int number;
} calls[] = {
#include "format/system-calls.inc"
};

static const struct system_call *by_number[1024];

/* A 32-bit build has other numbers than the 64-bit kernel that it runs on. */
bool system_calls_are_known(const struct event_field *id, const char *uname_text)
{
	struct utsname own;

	if (!id || id->size != sizeof(long))
		return false;
	return !uname_text || (uname(&own) == 0 &&
			       text_ends_with(uname_text, text_printf(" %s", own.machine).text));
}

static void index_calls(void)
{
	for (size_t i = ARRAY_SIZE(calls); i--;)
		by_number[(size_t)calls[i].number % ARRAY_SIZE(by_number)] = &calls[i];
}

/* A few architectures have private calls with high numbers, which can take another's place. */
const char *system_call_name(int64_t number)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const struct system_call *likely;

	pthread_once(&once, index_calls);
	likely = by_number[(uint64_t)number % ARRAY_SIZE(by_number)];
	if (!likely || likely->number == number)
		return likely ? likely->name : NULL;

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		if (calls[i].number == number)
			return calls[i].name;
	return NULL;
}

const struct event_field *system_call_field(const struct event_type *type, const char *uname_text)
{
	const struct event_field *id = event_type_field(type, "id");

	return id && strcmp(type->system, "raw_syscalls") == 0 &&
			       system_calls_are_known(id, uname_text) ?
		       id :
		       NULL;
}

static int add_number(const char *name, bool are_known, struct buffer *out, struct error *error)
{
	struct suggestion suggestion = { .typed = name };

	if (!are_known)
		return error_usage(
			error,
			"this build of flyrec is not for the kernel's own ABI, so give the number of '%.64s'",
			name);

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		if (strcmp(calls[i].name, name) == 0) {
			buffer_printf(out, "%d", calls[i].number);
			return 0;
		}
		suggestion_offer(&suggestion, calls[i].name);
	}

	error_usage(error, "unknown system call '%.64s'", name);
	if (suggestion.best)
		return error_append(error, " (did you mean %s?)", suggestion.best);
	return error_append(error, "; give the number of one that is newer than this build");
}

/* A token is a word, a quoted string, or any other character. */
static size_t token_length(const char *text)
{
	const char *closing = strchr(QUOTES, *text) ? strchr(text + 1, *text) : NULL;

	return closing ? (size_t)(closing + 1 - text) : MAX(strspn(text, WORD), 1);
}

int system_calls_translate(const char *filter, bool are_known, struct buffer *out,
			   struct error *error)
{
	bool follows_id = false;
	size_t length;

	for (const char *at = filter; *at; at += length) {
		bool is_quoted, is_name;

		length = token_length(at);
		is_quoted = length > 1 && strchr(QUOTES, *at);
		is_name = follows_id && (is_quoted || isalpha((unsigned char)*at) || *at == '_');
		if (!is_name)
			buffer_add(out, at, length);
		else if (add_number(text_printf("%.*s", (int)length - 2 * is_quoted, at + is_quoted)
					    .text,
				    are_known, out, error) < 0)
			return -1;

		if (!strchr(BLANKS "=!<>", *at))
			follows_id = length == strlen("id") && text_starts_with(at, "id");
	}
	return out->failed ? error_no_memory(error) : 0;
}
