/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/html.h"

#include <strings.h>

#include "base/text.h"

#define HEXADECIMAL "0123456789abcdefABCDEF"

/* Returns its length, or 0. Without "0x", only a 64-bit kernel's can be told. */
static size_t find_address(const char *text)
{
	size_t prefix = text_starts_with(text, "0x") ? 2 : 0,
	       digits = strspn(text + prefix, HEXADECIMAL);

	if ((prefix && digits >= 8) || (digits == 16 && strncasecmp(text, "ff", 2) == 0))
		return prefix + digits;
	return 0;
}

void html_add_text(struct buffer *out, const char *text)
{
	CLEANUP(buffer_clear) struct buffer printable = { 0 };

	text_escape(text, &printable);
	out->failed |= printable.failed;
	for (const char *at = buffer_text(&printable); *at;) {
		size_t address = find_address(at);

		if (address)
			buffer_add_text(out, "(address)");
		else if (strchr("<>&\"'", *at))
			buffer_printf(out, "&#%d;", *at);
		else
			buffer_add(out, at, 1);
		at += MAX(address, 1);
	}
}

void html_add_element(struct buffer *out, const char *element, const char *text)
{
	buffer_printf(out, "<%s>", element);
	html_add_text(out, text);
	buffer_printf(out, "</%.*s>", (int)strcspn(element, " "), element);
}
