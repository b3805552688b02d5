/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "query/filter.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* The results of the steps so far are the bits of one word. */
#define DEEPEST 60
#define BLANKS " \t\r\n"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* The logical ones come by rising precedence. */
enum operation { OPEN, OR, AND, NOT, EQUAL, UNEQUAL, AT_MOST, AT_LEAST, BELOW, ABOVE, BITS, GLOB };

static const char *const spellings[] = { "(",  "||", "&&", "!", "==", "!=",
					 "<=", ">=", "<",  ">", "&",  "~" };

enum subject { OF_NUMBER, OF_STRING, OF_CONSTANT, OF_TASK, OF_CPU };

struct step {
	enum operation operation;
	enum subject subject;
	const struct event_field *field;
	uint64_t number;
	char text[256];
};

struct filter {
	const struct trace_set *set;
	struct step *steps; /* in postfix order */
	size_t count;
};

struct parser {
	struct filter *filter;
	const struct event_type *type;
	const char *at;
	enum operation waiting[DEEPEST];
	size_t depth;
};

static bool take(struct parser *parser, const char *spelling)
{
	bool found;

	parser->at += strspn(parser->at, BLANKS);
	found = text_starts_with(parser->at, spelling);
	parser->at += found ? strlen(spelling) : 0;
	return found;
}

static int expected(const struct parser *parser, const char *what, struct error *error)
{
	if (!*parser->at)
		return error_usage(error, "%s is missing at the end", what);
	return error_usage(error, "%s is expected at '%.32s'", what, parser->at);
}

static int add_step(struct filter *filter, const struct step *step, struct error *error)
{
	struct step *steps = array_make_room(filter->steps, filter->count, sizeof(*steps));

	if (!steps)
		return error_no_memory(error);
	steps[filter->count++] = *step;
	filter->steps = steps;
	return 0;
}

static int parse_subject(struct parser *parser, struct step *step, struct error *error)
{
	int length = (int)strspn(parser->at, NAME_CHARACTERS);
	char name[128];

	if (!length)
		return expected(parser, "a field's name", error);

	text_format(name, sizeof(name), "%.*s", length, parser->at);
	parser->at += length;
	step->field = event_type_field(parser->type, name);

	if (step->field && step->field->kind == FIELD_STRING)
		step->subject = OF_STRING;
	else if (step->field && step->field->kind == FIELD_CONSTANT)
		step->subject = OF_CONSTANT;
	else if (step->field &&
		 (step->field->kind == FIELD_ARRAY || step->field->kind == FIELD_STACK))
		return error_usage(error, "%s is an array, and cannot be compared", name);
	else if (step->field)
		step->subject = OF_NUMBER;
	else if (strcasecmp(name, "comm") == 0)
		step->subject = OF_TASK;
	else if (strcasecmp(name, "cpu") == 0 || strcmp(name, "common_cpu") == 0)
		step->subject = OF_CPU;
	else
		return error_with_code(error, ENOENT, "there is no field %s", name);
	return 0;
}

static int parse_text(struct parser *parser, struct step *step, struct error *error)
{
	bool quoted = *parser->at == '"' || *parser->at == '\'';
	const char quote[] = { *parser->at, '\0' };
	const char *start = parser->at + quoted;
	size_t length = strcspn(start, quoted ? quote : BLANKS "()&|");

	if (step->operation != EQUAL && step->operation != UNEQUAL && step->operation != GLOB)
		return error_usage(error, "text is compared with ==, != or ~");
	if (quoted ? !start[length] : !length)
		return expected(parser, "a text in quotes", error);
	if (!text_format(step->text, sizeof(step->text), "%.*s", (int)length, start))
		return error_usage(error, "a text is longer than %zu bytes",
				   sizeof(step->text) - 1);

	parser->at = start + length + quoted;
	return 0;
}

static int parse_number(struct parser *parser, struct step *step, struct error *error)
{
	char *end;

	if (step->operation == GLOB)
		return error_usage(error, "~ is for text, and not for numbers");

	errno = 0;
	step->number = strtoull(parser->at, &end, 0);
	if (errno || end == parser->at || strspn(end, NAME_CHARACTERS))
		return expected(parser, "a number", error);

	parser->at = end;
	return 0;
}

static int parse_comparison(struct parser *parser, struct error *error)
{
	struct step step = { .operation = EQUAL };
	bool of_number;

	if (parse_subject(parser, &step, error) < 0)
		return -1;

	while (!take(parser, spellings[step.operation]))
		if (step.operation++ == GLOB)
			return expected(parser, "a comparison such as ==", error);

	parser->at += strspn(parser->at, BLANKS);
	of_number = step.subject == OF_NUMBER || step.subject == OF_CPU;
	if ((of_number ? parse_number : parse_text)(parser, &step, error) < 0)
		return -1;
	return add_step(parser->filter, &step, error);
}

static int hold(struct parser *parser, enum operation operation, struct error *error)
{
	if (parser->depth == DEEPEST)
		return error_usage(error, "it is nested more than %d deep", DEEPEST);
	parser->waiting[parser->depth++] = operation;
	return 0;
}

/* Turns the waiting operations that bind at least as tightly as @least into steps. */
static int release(struct parser *parser, enum operation least, struct error *error)
{
	while (parser->depth && parser->waiting[parser->depth - 1] >= least)
		if (add_step(parser->filter,
			     &(struct step){ .operation = parser->waiting[--parser->depth] },
			     error) < 0)
			return -1;
	return 0;
}

static int parse_operand(struct parser *parser, struct error *error)
{
	for (bool opens; (opens = take(parser, "(")) || take(parser, "!");)
		if (hold(parser, opens ? OPEN : NOT, error) < 0)
			return -1;
	if (parse_comparison(parser, error) < 0)
		return -1;

	while (take(parser, ")")) {
		if (release(parser, OR, error) < 0)
			return -1;
		if (!parser->depth--)
			return error_usage(error, "a ')' has no '('");
	}
	return 0;
}

static int parse(struct parser *parser, struct error *error)
{
	for (;;) {
		enum operation joint;

		if (parse_operand(parser, error) < 0)
			return -1;
		if (!*parser->at)
			break;

		joint = take(parser, "&&") ? AND : OR;
		if (joint == OR && !take(parser, "||"))
			return expected(parser, "&& or ||", error);
		if (release(parser, joint, error) < 0 || hold(parser, joint, error) < 0)
			return -1;
	}

	if (release(parser, OR, error) < 0)
		return -1;
	return parser->depth ? expected(parser, "a ')'", error) : 0;
}

struct filter *filter_new(const char *text, const struct trace_set *set,
			  const struct event_type *type, struct error *error)
{
	struct filter *filter = alloc_zeroed(sizeof(*filter), error);
	struct parser parser = { .filter = filter, .type = type, .at = text };

	if (!filter || parse(&parser, error) < 0) {
		filter_free(filter);
		return NULL;
	}

	filter->set = set;
	return filter;
}

void filter_free(struct filter *filter)
{
	if (filter)
		free(filter->steps);
	free(filter);
}

static bool compare_number(const struct step *step, uint64_t value)
{
	bool is_signed = step->field && step->field->is_signed;
	bool below = is_signed ? (int64_t)value < (int64_t)step->number : value < step->number;
	bool equal = value == step->number;

	switch (step->operation) {
	case EQUAL:
		return equal;
	case UNEQUAL:
		return !equal;
	case AT_MOST:
		return below || equal;
	case AT_LEAST:
		return !below;
	case BELOW:
		return below;
	case ABOVE:
		return !below && !equal;
	default:
		return value & step->number;
	}
}

/* As in the kernel, a glob that begins with '!' is negated. */
static bool compare_text(const struct step *step, struct line line)
{
	bool negates = step->operation == GLOB ? step->text[0] == '!' : step->operation == UNEQUAL;
	char *text = line.start ? strndup(line.start, (size_t)line.length) : NULL;
	bool matches = text && (step->operation == GLOB ? fnmatch(step->text + negates, text, 0) :
							  strcmp(step->text, text)) == 0;

	free(text);
	return matches != negates;
}

static bool compare(const struct filter *filter, const struct step *step,
		    const struct trace_event *event)
{
	switch (step->subject) {
	case OF_STRING:
		return compare_text(step, field_string(step->field, event));
	case OF_CONSTANT:
		return compare_text(
			step, trace_set_constant(filter->set, field_integer(step->field, event)));
	case OF_TASK:
		return compare_text(step, line_of(trace_set_task_name(filter->set, event)));
	case OF_CPU:
		return compare_number(step, event->cpu);
	default:
		return compare_number(step, field_integer(step->field, event));
	}
}

bool filter_matches(const struct filter *filter, const struct trace_event *event)
{
	uint64_t results = 0;

	for (const struct step *step = filter->steps; step < filter->steps + filter->count;
	     step++) {
		if (step->operation == NOT)
			results ^= 1;
		else if (step->operation == OR)
			results = results >> 1 | (results & 1);
		else if (step->operation == AND)
			results = results >> 1 & (results | ~UINT64_C(1));
		else
			results = results << 1 | compare(filter, step, event);
	}
	return results & 1;
}
