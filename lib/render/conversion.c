/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/conversion.h"

#include <ctype.h>

#include "format/bytes.h"

#define LENGTH_LETTERS "hlLzZ"
#define LONGEST_FLAGS 16
#define LONGEST_PRINTK (16 * KIB)

/* Stops at a number that is too large. */
static const char *skip_width(const char *at)
{
	if (*at == '*')
		return at + 1;
	if (isdigit((unsigned char)*at) && strtoul(at, NULL, 10) <= WIDEST_CONVERSION)
		return at + strspn(at, "0123456789");
	return at;
}

static bool is_well_formed(const struct conversion *conversion)
{
	const char *at = conversion->flags.start, *end = at + conversion->flags.length;

	at = skip_width(at + strspn(at, "-#0"));
	if (*at == '.')
		at = skip_width(at + 1);
	if (conversion->letter != 's')
		at += MIN(strspn(at, LENGTH_LETTERS), 2);
	return at == end && conversion->flags.length <= LONGEST_FLAGS;
}

int conversion_next(const char **format, struct conversion *conversion)
{
	const char *at = *format;
	size_t length;

	for (; *at != '%' || at[1] == '%'; at++) {
		if (!*at)
			return 0;

		at += *at == '\\' || *at == '%';
		if (!*at)
			return -1;
	}

	length = strspn(++at, "-#.*0123456789" LENGTH_LETTERS);
	*conversion = (struct conversion){ { at, (int)length }, .letter = at[length] };
	if (!conversion->letter)
		return -1;

	for (size_t i = 0; i < length; i++)
		conversion->stars += at[i] == '*';
	conversion->takes_argument = strchr("diuxXosp", conversion->letter);
	*format = at + length + 1;
	return is_well_formed(conversion) ? 1 : -1;
}

/* Returns 0 where libtraceevent would lose its place among the arguments. @rest follows it. */
static size_t number_size(const struct conversion *conversion, const char *rest, size_t long_size)
{
	const char *length =
		conversion->flags.start + strspn(conversion->flags.start, "#.*0123456789");
	size_t letters = strspn(length, LENGTH_LETTERS);

	if (conversion->letter == 'p' && !letters)
		return isalnum((unsigned char)*rest) && !strchr("sSx", *rest) ? 0 : long_size;
	if (!strchr("diuxXo", conversion->letter) || *length == 'h')
		return 0;
	if (letters == 2)
		return text_starts_with(length, "ll") ? 8 : 0;
	if (letters == 1)
		return *length == 'L' ? 8 : long_size;
	return 4;
}

/* The arguments need to be looked at only for the widths among them. */
static bool widths_fit(const char *format, const struct field_array *arguments, size_t long_size)
{
	struct conversion conversion;
	size_t at = 0, size;

	while (conversion_next(&format, &conversion) > 0) {
		if (conversion.stars > 1 ||
		    memchr(conversion.flags.start, '-', (size_t)conversion.flags.length))
			return false;

		if (conversion.stars) {
			at = (size_t)round_up(at, 4) + 4;
			if (at > arguments->count ||
			    bytes_load(arguments->data + at - 4, 4, arguments->big_endian) >
				    MAX(arguments->count, WIDEST_CONVERSION))
				return false;
		}

		if (conversion.letter == 's' && at < arguments->count)
			at += strnlen((const char *)arguments->data + at, arguments->count - at) +
			      1;
		else if (conversion.letter != 's' &&
			 (size = number_size(&conversion, format, long_size)))
			at = (size_t)round_up(at, 4) + size;
		else
			return false;
	}
	return true;
}

bool conversions_fit(const char *format, const struct field_array *arguments, size_t long_size)
{
	struct conversion conversion;
	const char *rest = format;
	bool has_stars = false;
	int found;

	if (strlen(format) > LONGEST_PRINTK)
		return false;

	while ((found = conversion_next(&rest, &conversion)) > 0)
		has_stars |= conversion.stars;

	/* libtraceevent reads the format twice, and only once does a backslash hide a '%'. */
	return found == 0 && !strstr(format, "\\%") &&
	       (!has_stars || widths_fit(format, arguments, long_size));
}
