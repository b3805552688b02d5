/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/uprobes.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "kernel/elf-symbol.h"
#include "kernel/function-name.h"

#define RETURN_SUFFIX "%return"

/* Both a path and a name may have colons, so the path is the longest that exists. */
static const char *find_end_of_path(const char *place)
{
	const char *first = NULL;

	for (size_t length = strcspn(place, " \t"); length--;) {
		if (place[length] != ':')
			continue;
		first = place + length;
		if (access(text_printf("%.*s", (int)length, place).text, F_OK) == 0)
			break;
	}
	return first;
}

/* Cuts a last "BEFORE NUMBER AFTER" off @text, and returns the number or 0. */
static uint64_t cut_number(char *text, char before, const char *after)
{
	char *start = strrchr(text, before), *end;
	uint64_t number;

	if (!start || !isdigit((unsigned char)start[1]))
		return 0;

	number = strtoull(start + 1, &end, 0);
	if (strcmp(end, after) != 0)
		return 0;
	*start = '\0';
	return number;
}

/* nm pads an address with zeros, and the kernel would take that for an octal number. */
static bool is_as_nm_prints(const char *text)
{
	size_t digits = strspn(text, "0123456789abcdef");

	return text[0] == '0' && !text[digits] && (digits == 8 || digits == 16);
}

static int find_offset(const char *path, char *target, uint64_t *offset, struct error *error)
{
	bool padded = is_as_nm_prints(target);
	uint64_t within;
	char *end;

	if (isdigit((unsigned char)*target)) {
		*offset = strtoull(target, &end, padded ? 16 : 0);
		if (*end)
			return error_usage(error, "'%.64s' is not an offset, such as 0x1a40",
					   target);
		return elf_check_offset(path, *offset, padded, error);
	}

	within = cut_number(target, '+', "");
	if (elf_symbol_offset(path, target, offset, error) < 0)
		return -1;
	*offset += within;
	return 0;
}

int uprobe_resolve(const char *place, bool on_return, struct formatted *resolved,
		   struct error *error)
{
	const char *colon = find_end_of_path(place), *rest;
	struct formatted path, target;
	uint64_t offset;

	if (!colon)
		return error_usage(error, "expected /PATH:SYMBOL or /PATH:OFFSET, not '%.200s'",
				   place);

	path = text_printf("%.*s", (int)(colon - place), place);
	target = text_printf("%.*s", (int)function_name_length(colon + 1), colon + 1);

	/* The kernel's own suffixes, "%return" and a semaphore's "(OFFSET)", are passed on. */
	cut_number(target.text, '(', ")");
	if (text_ends_with(target.text, RETURN_SUFFIX)) {
		target.text[strlen(target.text) - strlen(RETURN_SUFFIX)] = '\0';
		on_return = true;
	}
	rest = colon + 1 + strlen(target.text);

	if (find_offset(path.text, target.text, &offset, error) < 0 ||
	    (on_return && elf_check_return_probe(path.text, error) < 0))
		return -1;

	*resolved = text_printf("%s:0x%" PRIx64 "%s", path.text, offset, rest);
	return 0;
}
