/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/function-name.h"

#include <string.h>

#ifdef HAVE_LIBIBERTY
#include <libiberty/demangle.h>
#endif

#include "base/text.h"

#define BLANKS " \t"
#define OPENING "(<[{"
#define CLOSING ")>]}"
#define OPERATOR "operator"
#define CONST " const"
#define ANONYMOUS "(anonymous namespace)::"

/* What an optimizer adds to a symbol. */
static const struct suffix {
	const char *text;
	enum name_match best;
} suffixes[] = {
	{ ".cold", MATCH_VARIANT },  { ".part.", MATCH_VARIANT },
	{ ".isra.", MATCH_VARIANT }, { ".constprop.", MATCH_VARIANT },
	{ ".llvm.", MATCH_SHORT },   { ".lto_priv.", MATCH_SHORT },
};

/* Returns what follows the bracket that closes @depth open ones, or NULL. */
static const char *close_brackets(const char *text, size_t depth)
{
	for (; *text; text++) {
		if (text_starts_with(text, "->"))
			text++;
		else if (strchr(OPENING, *text))
			depth++;
		else if (strchr(CLOSING, *text) && --depth == 0)
			return text + 1;
	}
	return NULL;
}

static const char *skip_brackets(const char *text)
{
	return *text && strchr(OPENING, *text) ? close_brackets(text + 1, 1) : NULL;
}

static bool starts_with_word(const char *text, const char *word)
{
	return text_starts_with(text, word) && strchr(BLANKS "+%(", text[strlen(word)]);
}

size_t function_name_length(const char *text)
{
	const char *at = text;

	while (*at && (!strchr(BLANKS, *at) || starts_with_word(at, CONST))) {
		const char *after = skip_brackets(at);

		if (starts_with_word(at, OPERATOR " new") ||
		    starts_with_word(at, OPERATOR " delete"))
			at += strlen(OPERATOR " ");
		else if (text_starts_with(at, OPERATOR))
			at += strlen(OPERATOR) + strspn(at + strlen(OPERATOR), "<");
		else
			at = after ? after : at + 1;
	}
	return (size_t)(at - text);
}

#ifdef HAVE_LIBIBERTY

static void add_piece(const char *piece, size_t length, void *name)
{
	buffer_add(name, piece, length);
}

/* Rust's older symbols are valid in C++ too, where they would keep their hash. */
static bool demangle(const char *symbol, struct buffer *name)
{
	size_t size = name->size;

	if (rust_demangle_callback(symbol, 0, add_piece, name))
		return true;

	buffer_truncate(name, size);
	if (cplus_demangle_v3_callback(symbol, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP, add_piece,
				       name))
		return true;

	buffer_truncate(name, size);
	return false;
}

#else

static bool demangle(UNUSED const char *symbol, UNUSED struct buffer *name)
{
	return false;
}

#endif

void function_name_of(const char *symbol, struct buffer *name)
{
	if (symbol[0] != '_' || !demangle(symbol, name))
		buffer_add_text(name, symbol);
}

/* Returns what follows the part of @known that a short name may leave out here, or NULL. */
static const char *skip_optional(const char *known, bool *in_impl)
{
	/* Rust has <Type>::method, and <Type as Trait>::method. */
	if (*in_impl && (*known == '>' || text_starts_with(known, " as "))) {
		*in_impl = false;
		return close_brackets(known, 1);
	}
	if (text_starts_with(known, ANONYMOUS))
		return known + strlen(ANONYMOUS);
	if (text_starts_with(known, CONST))
		return known + strlen(CONST);
	return skip_brackets(text_starts_with(known, "::<") ? known + strlen("::") : known);
}

static enum name_match compare(const char *known, const char *name)
{
	bool in_impl = *known == '<' && *name != '<';
	enum name_match match = in_impl ? MATCH_SHORT : MATCH_WHOLE;

	for (known += in_impl; *known || *name;) {
		const char *after;

		if (*known == *name) {
			known++;
			name++;
		} else if (*name == ' ') {
			name++;
		} else if (*name == '.' && text_starts_with(known, "%2e")) { /* in Go's paths */
			known += strlen("%2e");
			name++;
		} else if (*known == ' ' && known[1] == *name) {
			known++;
		} else if ((after = skip_optional(known, &in_impl))) {
			known = after;
			match = MATCH_SHORT;
		} else {
			return MATCH_NONE;
		}
	}
	return match;
}

static enum name_match compare_symbol(const char *symbol, const char *name)
{
	CLEANUP(buffer_clear) struct buffer known = { 0 };
	const char *slash = memrchr(symbol, '/', strcspn(symbol, OPENING));

	if (slash && compare(slash + 1, name))
		return MATCH_SHORT;

	function_name_of(symbol, &known);
	return compare(buffer_text(&known), name);
}

enum name_match function_name_match(const char *symbol, const char *name)
{
	if (strcmp(symbol, name) == 0)
		return MATCH_SYMBOL;

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		const char *suffix = strstr(symbol, suffixes[i].text);

		if (suffix &&
		    compare_symbol(text_printf("%.*s", (int)(suffix - symbol), symbol).text, name))
			return suffixes[i].best;
	}
	return compare_symbol(symbol, name);
}
