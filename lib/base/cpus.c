/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/cpus.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>

#include "base/io.h"
#include "base/text.h"

static void add(struct cpus *cpus, size_t cpu)
{
	cpus->words[cpu / CPUS_PER_WORD] |= 1UL << (cpu % CPUS_PER_WORD);
}

bool cpus_has(const struct cpus *cpus, size_t cpu)
{
	return cpu < CPUS_MAX && cpus->words[cpu / CPUS_PER_WORD] >> (cpu % CPUS_PER_WORD) & 1;
}

static bool take_number(const char **text, unsigned long *number)
{
	char *end;

	if (!isdigit((unsigned char)**text))
		return false;

	*number = strtoul(*text, &end, 10);
	*text = end;
	return *number < CPUS_MAX;
}

bool cpus_parse_list(const char *text, struct cpus *cpus)
{
	*cpus = (struct cpus){ 0 };
	while (*text && strcmp(text, "\n") != 0) {
		unsigned long first, last;

		if (!take_number(&text, &first))
			return false;

		last = first;
		if (*text == '-') {
			text++;
			if (!take_number(&text, &last) || last < first)
				return false;
		}

		while (first <= last)
			add(cpus, first++);
		text += strspn(text, ", ");
	}

	return true;
}

bool cpus_parse_mask(const char *text, struct cpus *cpus)
{
	size_t cpu = 0;

	memset(cpus, strcmp(text, "-1") == 0 ? 0xff : 0, sizeof(*cpus));
	if (!cpus_is_empty(cpus))
		return true;
	if (text_starts_with(text, "0x"))
		text += 2;

	for (const char *at = strchr(text, '\0'); at-- > text;) {
		unsigned long digit;

		/* A comma ends a group of 32, however few digits the group has. */
		if (*at == ',') {
			cpu = (size_t)round_up(cpu, 32);
			continue;
		}
		if (!isxdigit((unsigned char)*at) || cpu >= CPUS_MAX)
			return false;

		digit = strtoul((char[]){ *at, '\0' }, NULL, 16);
		cpus->words[cpu / CPUS_PER_WORD] |= digit << (cpu % CPUS_PER_WORD);
		cpu += 4;
	}

	return cpu > 0;
}

bool cpus_format_mask(const struct cpus *cpus, uint32_t count, struct buffer *out)
{
	bool any = false;

	for (size_t digit = (MIN(count, CPUS_MAX) + 3) / 4; digit--;) {
		unsigned int value = 0;

		for (unsigned int bit = 0; bit < 4; bit++)
			if (4 * digit + bit < count && cpus_has(cpus, 4 * digit + bit))
				value |= 1U << bit;

		any |= value != 0;
		buffer_add(out, &"0123456789abcdef"[value], 1);
		if (digit && digit % 8 == 0)
			buffer_add_text(out, ",");
	}

	return any;
}

void cpus_format_list(const struct cpus *cpus, struct buffer *out)
{
	const char *separator = "";

	for (size_t first = 0, end; first < CPUS_MAX; first = end + 1) {
		for (end = first; end < CPUS_MAX && cpus_has(cpus, end);)
			end++;
		if (end == first)
			continue;
		buffer_printf(out, "%s%zu", separator, first);
		if (end > first + 1)
			buffer_printf(out, "-%zu", end - 1);
		separator = ",";
	}
}

void cpus_read(const char *list, struct cpus *cpus)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };

	io_read_file(AT_FDCWD, text_printf("/sys/devices/system/cpu/%s", list).text, &text, MIB);
	cpus_parse_list(buffer_text(&text), cpus);
}

bool cpus_is_empty(const struct cpus *cpus)
{
	for (size_t i = 0; i < ARRAY_SIZE(cpus->words); i++)
		if (cpus->words[i])
			return false;

	return true;
}

void cpus_subtract(struct cpus *cpus, const struct cpus *unwanted)
{
	for (size_t i = 0; i < ARRAY_SIZE(cpus->words); i++)
		cpus->words[i] &= ~unwanted->words[i];
}
