/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/event-syntax.h"

#include <inttypes.h>

#define DIGITS "0123456789"
#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS
#define FIRST_FIELD "\tfield:unsigned short common_type;\toffset:0;\tsize:2;"
#define SIZE_OF_INT "sizeof(unsigned int)"
#define MOST_BRACKETS 1024

/* These are several times what kernels have. libtraceevent takes quadratic time over a string. */
#define LONGEST_FORMAT (256 * KIB)
#define MOST_ARGUMENTS 256

/* In one argument or one entry of a table. This bounds every recursion, libtraceevent's too. */
#define MOST_OPERANDS 1024

enum token { TOKEN_END, TOKEN_WORD, TOKEN_STRING, TOKEN_SIGN, TOKEN_BAD };

struct scanner {
	const char *start; /* of the current token */
	size_t length;
	const char *end;
	enum token token;
	const struct event_type *type; /* these two are for is_simple() */
	unsigned int operands;
};

static bool is_printable(char character)
{
	return character >= ' ' && character <= '~';
}

/* Returns 0 if the string does not end. */
static size_t string_length(const char *start, const char *end)
{
	for (const char *at = start + 1; at < end; at += *at == '\\' ? 2 : 1)
		if (*at == *start)
			return (size_t)(at + 1 - start);
	return 0;
}

static size_t sign_length(const char *start)
{
	bool is_doubled = start[0] == start[1] && strchr("<>&|+-=", start[0]);
	bool compares = start[1] == '=' && strchr("<>!", start[0]);

	return is_doubled || compares || (start[0] == '-' && start[1] == '>') ? 2 : 1;
}

static void advance(struct scanner *scanner)
{
	const char *start = scanner->start + scanner->length;

	while (start < scanner->end && *start == ' ')
		start++;

	scanner->start = start;
	scanner->length = 0;
	if (start >= scanner->end) {
		scanner->token = TOKEN_END;
	} else if (*start == '"' || *start == '\'') {
		scanner->length = string_length(start, scanner->end);
		scanner->token = scanner->length ? TOKEN_STRING : TOKEN_BAD;
	} else if ((scanner->length = strspn(start, WORD_CHARACTERS))) {
		scanner->token = TOKEN_WORD;
	} else {
		scanner->length = sign_length(start);
		scanner->token =
			is_printable(*start) || strchr("\t\n", *start) ? TOKEN_SIGN : TOKEN_BAD;
	}
}

static struct scanner scan(const char *start, size_t length)
{
	struct scanner scanner = { start, .end = start + length };

	while (scanner.end > start && scanner.end[-1] == '\n')
		scanner.end--;
	advance(&scanner);
	return scanner;
}

static bool is_at(const struct scanner *scanner, const char *text)
{
	return scanner->length == strlen(text) && !memcmp(scanner->start, text, scanner->length);
}

static bool take(struct scanner *scanner, const char *text)
{
	if (!is_at(scanner, text))
		return false;

	advance(scanner);
	return true;
}

/* @words has a space after each. */
static bool is_at_any(const struct scanner *scanner, const char *words)
{
	for (size_t length; *words; words += length + 1) {
		length = strcspn(words, " ");
		if (length == scanner->length && !memcmp(words, scanner->start, length))
			return true;
	}
	return false;
}

static bool is_balanced(struct scanner scanner)
{
	char closers[MOST_BRACKETS];
	size_t depth = 0;

	for (; scanner.token != TOKEN_END; advance(&scanner)) {
		char first = *scanner.start;

		if (scanner.token == TOKEN_BAD || depth == MOST_BRACKETS)
			return false;
		if (strchr("([{", first))
			closers[depth++] = strchr("()[]{}", first)[1];
		else if (depth && first == closers[depth - 1])
			depth--;
		else if (strchr(")]}", first))
			return false;
	}
	return !depth;
}

static bool skip_property(const char **text, const char *label)
{
	const char *number;
	size_t digits;

	if (!text_starts_with(*text, label))
		return false;

	number = *text + strlen(label);
	digits = strspn(number, DIGITS);
	if (!digits || number[digits] != ';')
		return false;

	*text = number + digits + 1;
	return true;
}

/* event.c has found a type, a name, an offset and a size in it. */
static bool is_field(struct line line)
{
	const char *start = strchr(line.start, ':') + 1, *end = strchr(start, ';');
	struct scanner declaration = scan(start, (size_t)(end++ - start));

	for (const char *at = start; at < end; at++)
		if (!is_printable(*at) || *at == '\\')
			return false;
	if (declaration.token != TOKEN_WORD || is_at(&declaration, "__attribute__") ||
	    !is_balanced(declaration) || !skip_property(&end, "\toffset:") ||
	    !skip_property(&end, "\tsize:"))
		return false;

	skip_property(&end, "\tsigned:");
	return *end == '\n';
}

static bool has_sound_fields(const struct event_type *type, const char *lines)
{
	for (struct line line = { 0 };
	     text_next_line(lines, &line) && !text_starts_with(line.start, "print fmt: ");)
		if (line.length && !is_field(line))
			return false;
	return !type->is_damaged;
}

/* Returns the lines after the name, the id and "format:", or NULL. */
static const char *skip_heading(const struct event_type *type)
{
	const char *text = buffer_text(&type->format->text) + strlen("name: ");
	char rest[32];

	while (is_printable(*text) && !strchr(" \"'", *text))
		text++;
	text_format(rest, sizeof(rest), "\nID: %" PRIu32 "\nformat:\n", type->id);
	return *type->name && text_starts_with(text, rest) ? text + strlen(rest) : NULL;
}

static bool is_at_field(const struct scanner *scanner, const struct event_type *type)
{
	/* A name that fills its array may have been cut. */
	for (size_t i = 0; i < type->field_count; i++)
		if (is_at(scanner, type->fields[i].name))
			return scanner->length + 1 < sizeof(type->fields[i].name);
	return false;
}

/* Passes "REC->" or "(REC)->". */
static bool take_record(struct scanner *scanner)
{
	struct scanner next = *scanner;
	int depth = 0;

	while (depth < 2 && take(&next, "("))
		depth++;
	if (!take(&next, "REC"))
		return false;
	while (depth && take(&next, ")"))
		depth--;
	if (depth || !take(&next, "->"))
		return false;

	*scanner = next;
	return true;
}

static bool take_getter(struct scanner *scanner)
{
	if (!is_at_any(scanner, "__get_str __get_rel_str __get_bitmask __get_rel_bitmask "
				"__get_cpumask __get_rel_cpumask __get_sockaddr "
				"__get_dynamic_array __get_rel_dynamic_array "
				"__get_dynamic_array_len __get_rel_dynamic_array_len "))
		return false;

	advance(scanner);
	return take(scanner, "(");
}

/* The kernel's struct has some members that the format does not list under that name. */
static bool is_at_hidden_member(const struct scanner *scanner)
{
	return scanner->start[scanner->length] == '.' ||
	       text_starts_with(scanner->start, "__data") ||
	       text_starts_with(scanner->start, "__rel_loc_");
}

static const char *check_arguments(const struct event_type *type, struct scanner scanner)
{
	while (scanner.token != TOKEN_END) {
		bool names_field = take_record(&scanner) || take_getter(&scanner);

		if (names_field && !is_at_field(&scanner, type) && !is_at_hidden_member(&scanner))
			return "its print fmt names a field that is not there";
		if (scanner.token != TOKEN_END)
			advance(&scanner);
		if (names_field && (scanner.token == TOKEN_WORD || scanner.token == TOKEN_STRING))
			return "its print fmt is not well-formed";
	}
	return NULL;
}

const char *event_syntax_find_damage(const struct event_type *type)
{
	const char *fields = skip_heading(type);
	struct scanner print;

	if (type->format->text.size > LONGEST_FORMAT)
		return "it is too long";
	if (!fields)
		return "its heading is malformed";
	if (type->is_damaged || !text_starts_with(fields, FIRST_FIELD) ||
	    !has_sound_fields(type, fields))
		return "a field is malformed";
	if (!type->print)
		return "it has no print fmt";

	print = scan(type->print, strlen(type->print));
	if (*print.start != '"' || !is_balanced(print))
		return "its print fmt is not well-formed";
	return check_arguments(type, print);
}

/* The parser divides constants as it goes, so this is what must be known of an operand. */
enum operand {
	OPERAND_REFUSED,
	OPERAND_VARIABLE, /* it begins with a field or a cast, and so is never computed early */
	OPERAND_NOT_ZERO,
	OPERAND_OTHER,
};

static enum operand take_expression(struct scanner *scanner);
static enum operand take_operand(struct scanner *scanner);

/* libtraceevent ends a string at a control character, and never after a backslash. */
static bool take_strings(struct scanner *scanner)
{
	do {
		for (size_t i = 0; i < scanner->length; i++)
			if (!is_printable(scanner->start[i]) && scanner->start[i] != '\n')
				return false;
		if (scanner->start[scanner->length - 2] == '\\')
			return false;
		advance(scanner);
	} while (scanner->token == TOKEN_STRING);
	return true;
}

// NOLINTBEGIN(misc-no-recursion): MOST_OPERANDS bounds it

/* As in { 1 << 2, "NAME" }. */
static bool take_table_entry(struct scanner *scanner)
{
	unsigned int operands = scanner->operands;
	bool is_taken = take_expression(scanner) && take(scanner, ",") && take_operand(scanner) &&
			take(scanner, "}");

	scanner->operands = operands;
	return is_taken;
}

/* For a plugin's function that reads where its argument points. */
static bool take_pointer(struct scanner *scanner)
{
	if (take(scanner, "(") &&
	    !(take(scanner, "__le16") && take(scanner, "*") && take(scanner, ")")))
		return false;
	if (!take(scanner, "__get_dynamic_array") || !take(scanner, "("))
		return false;

	advance(scanner);
	return take(scanner, ")");
}

static bool take_arguments(struct scanner *scanner, const struct scanner *function)
{
	if (is_at(function, "__le16_to_cpup"))
		return take_pointer(scanner);
	if (is_at(function, "scsi_trace_parse_cdb"))
		return take(scanner, "p") && take(scanner, ",") && take_pointer(scanner) &&
		       take(scanner, ",") && take_expression(scanner);

	/* For any size but a long's, the parser uses a token that it has freed. */
	if (is_at(function, "sizeof")) {
		take(scanner, "unsigned");
		return take(scanner, "long") ||
		       (text_starts_with(function->start, SIZE_OF_INT) && take(scanner, "int"));
	}

	do
		if (take(scanner, "{") ? !take_table_entry(scanner) : !take_expression(scanner))
			return false;
	while (take(scanner, ","));
	return true;
}

/* A number, a constant, a type or a call. */
static enum operand take_words(struct scanner *scanner)
{
	struct scanner first = *scanner;

	if (is_at_any(scanner, "REC LOCAL_PR_FMT STA_PR_FMT VIF_PR_FMT "))
		return OPERAND_REFUSED;

	advance(scanner);
	if (take(scanner, "("))
		return take_arguments(scanner, &first) && take(scanner, ")") ? OPERAND_OTHER :
									       OPERAND_REFUSED;
	while (scanner->token == TOKEN_WORD)
		advance(scanner);
	return strtoull(first.start, NULL, 0) ? OPERAND_NOT_ZERO : OPERAND_OTHER;
}

static enum operand take_parentheses(struct scanner *scanner)
{
	enum operand inner = take_expression(scanner);

	if (!inner || !take(scanner, ")"))
		return OPERAND_REFUSED;
	if (scanner->token != TOKEN_WORD && scanner->token != TOKEN_STRING && !is_at(scanner, "("))
		return inner;
	return take_operand(scanner) ? OPERAND_VARIABLE : OPERAND_REFUSED;
}

static enum operand take_operand(struct scanner *scanner)
{
	if (++scanner->operands > MOST_OPERANDS)
		return OPERAND_REFUSED;

	if (take_record(scanner)) {
		if (!is_at_field(scanner, scanner->type))
			return OPERAND_REFUSED;
		advance(scanner);
		return OPERAND_VARIABLE;
	}
	if (is_at_any(scanner, "- + ! ~ ")) {
		advance(scanner);
		return take_operand(scanner) ? OPERAND_OTHER : OPERAND_REFUSED;
	}
	if (scanner->token == TOKEN_STRING)
		return take_strings(scanner) ? OPERAND_OTHER : OPERAND_REFUSED;
	if (scanner->token == TOKEN_WORD)
		return take_words(scanner);
	return take(scanner, "(") ? take_parentheses(scanner) : OPERAND_REFUSED;
}

static enum operand take_element(struct scanner *scanner)
{
	enum operand array = take_operand(scanner);

	if (!array || !take(scanner, "["))
		return array;
	if (!take_operand(scanner) || !take(scanner, "]"))
		return OPERAND_REFUSED;
	return array == OPERAND_VARIABLE ? array : OPERAND_OTHER;
}

/* The parser takes 8 / 4 / 8 for 8 / (4 / 8). */
static enum operand take_divisor(struct scanner *scanner, enum operand dividend)
{
	enum operand divisor = take_element(scanner);

	if (dividend == OPERAND_VARIABLE || divisor == OPERAND_VARIABLE ||
	    (divisor == OPERAND_NOT_ZERO && !is_at_any(scanner, "* / % ")))
		return divisor;
	return OPERAND_REFUSED;
}

static enum operand take_expression(struct scanner *scanner)
{
	enum operand first = take_element(scanner), last = first;

	while (last && is_at_any(scanner, "? * / % + - << >> < > <= >= == != & ^ | && || ")) {
		char sign = *scanner->start;

		advance(scanner);
		first = first == OPERAND_VARIABLE ? first : OPERAND_OTHER;
		if (sign == '*' && is_at(scanner, ")"))
			break;

		/* The parser crashes on an index after the colon. */
		if (sign == '?')
			last = take_expression(scanner) && take(scanner, ":") ?
				       take_operand(scanner) :
				       OPERAND_REFUSED;
		else if (sign == '/' || sign == '%')
			last = take_divisor(scanner, last);
		else
			last = take_element(scanner);
	}
	return last ? first : OPERAND_REFUSED;
}

// NOLINTEND(misc-no-recursion)

static bool is_simple(const struct event_type *type)
{
	struct scanner scanner = scan(type->print, strlen(type->print));

	scanner.type = type;
	if (!take_strings(&scanner))
		return false;

	for (int count = 0; count < MOST_ARGUMENTS && take(&scanner, ","); count++) {
		scanner.operands = 0;
		if (!take_expression(&scanner))
			return false;
	}
	return scanner.token == TOKEN_END;
}

void event_syntax_make_safe(const struct event_type *type, struct buffer *out)
{
	const char *text = buffer_text(&type->format->text), *size;

	if (!is_simple(type)) {
		buffer_add(out, text, (size_t)(type->print - text));
		return;
	}

	for (const char *rest = type->print; (size = strstr(rest, SIZE_OF_INT)); rest = text) {
		buffer_add(out, text, (size_t)(size - text));
		buffer_add_text(out, "4");
		text = size + strlen(SIZE_OF_INT);
	}
	buffer_add_text(out, text);
}
