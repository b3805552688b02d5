/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/print-guard.h"

#include "render/conversion.h"
#include "format/event-syntax.h"

#define LONGEST_INSTRUCTION 15

/* A print function is given no context. */
static _Thread_local struct {
	uint64_t longest;
	uint64_t unspent; /* of all lengths in the event together */
	bool is_refused;
} printing;

// NOLINTNEXTLINE(readability-non-const-parameter): libtraceevent gives the type
static unsigned long long pass_divisor(UNUSED struct trace_seq *text, unsigned long long *values)
{
	printing.is_refused |= !*values;
	return *values ? *values : 1;
}

// NOLINTNEXTLINE(readability-non-const-parameter): libtraceevent gives the type
static unsigned long long pass_length(UNUSED struct trace_seq *text, unsigned long long *values)
{
	printing.is_refused |= *values > MIN(printing.longest, printing.unspent);
	if (printing.is_refused)
		return 0;

	printing.unspent -= *values;
	return *values;
}

static bool has_failed(const struct tep_event *event)
{
	return (unsigned int)event->flags & TEP_EVENT_FL_FAILED;
}

/* Only a parsed call leads to a registered function. No event has this id. */
int print_guard_init(struct print_guard *guard, struct tep_handle *tep)
{
	static const char format[] = "name: guards\nID: 65536\nformat:\n"
				     "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\n\n\n"
				     "print fmt: \"\", flyrec_divisor(1), flyrec_length(1)\n";
	struct tep_event *event = NULL;
	struct tep_print_arg *calls;

	tep_register_print_function(tep, pass_divisor, TEP_FUNC_ARG_LONG,
				    without_const("flyrec_divisor"), TEP_FUNC_ARG_LONG,
				    TEP_FUNC_ARG_VOID);
	tep_register_print_function(tep, pass_length, TEP_FUNC_ARG_LONG,
				    without_const("flyrec_length"), TEP_FUNC_ARG_LONG,
				    TEP_FUNC_ARG_VOID);
	tep_parse_format(tep, &event, format, strlen(format), "flyrec");
	if (!event || has_failed(event))
		return -1;

	calls = event->print_fmt.args;
	*guard = (struct print_guard){ tep, calls->func.func, calls->next->func.func };
	return 0;
}

struct check {
	const struct print_guard *guard;
	struct guarded_type *type;
};

static bool check_value(const struct check *check, struct tep_print_arg *value);

// NOLINTBEGIN(misc-no-recursion): event-syntax.c has bounded the depth

/* Turns @value into a call of @function in its place, since others point to it. */
static bool pass_through(const struct check *check, struct tep_print_arg *value,
			 struct tep_function_handler *function)
{
	struct tep_print_arg *inner;

	if (!check_value(check, value))
		return false;

	/* Most are small constants, which need not cost a call. A 0 could become a symbol. */
	if (value->type == TEP_PRINT_ATOM &&
	    strtoull(value->atom.atom, NULL, 0) - 1 < WIDEST_CONVERSION)
		return true;

	inner = malloc(sizeof(*inner));
	if (!inner)
		return false;

	*inner = *value;
	inner->next = NULL;
	value->type = TEP_PRINT_FUNC;
	value->func = (struct tep_print_arg_func){ function, inner };
	return true;
}

static bool check_length(const struct check *check, struct tep_print_arg *value)
{
	return pass_through(check, value, check->guard->length);
}

/* Two bytes are taken for an offset alone, and its length is then found without any check. */
static bool holds_place(const struct tep_format_field *field)
{
	return field && field->size != sizeof(uint16_t);
}

static bool check_array(const struct check *check, struct tep_print_arg *array)
{
	return check_value(check, array) &&
	       (array->type == TEP_PRINT_FIELD || array->type == TEP_PRINT_DYNAMIC_ARRAY);
}

static bool check_operation(const struct check *check, const struct tep_print_arg_op *operation)
{
	if (!operation->op || !check_value(check, operation->left))
		return false;

	switch (operation->op[0]) {
	case '/':
	case '%':
		return pass_through(check, operation->right, check->guard->divisor);
	case '[':
		return check_length(check, operation->right);
	case '?':
		return check_value(check, operation->right) &&
		       operation->right->type == TEP_PRINT_OP;
	default:
		return check_value(check, operation->right);
	}
}

static bool check_cpumask(struct guarded_type *type, const char *name)
{
	struct tep_format_field *field = tep_find_any_field(type->parsed, name);

	if (!field || field->size != sizeof(uint32_t) || (type->cpumask && type->cpumask != field))
		return false;

	type->cpumask = field;
	return true;
}

static bool check_values(const struct check *check, struct tep_print_arg *values)
{
	for (; values; values = values->next)
		if (!check_value(check, values))
			return false;
	return true;
}

static bool check_value(const struct check *check, struct tep_print_arg *value)
{
	struct tep_event *event = check->type->parsed;

	if (!value)
		return false;

	switch (value->type) {
	case TEP_PRINT_NULL:
	case TEP_PRINT_ATOM:
		return true;
	case TEP_PRINT_FIELD:
		return value->field.field;
	case TEP_PRINT_FLAGS:
		return check_value(check, value->flags.field);
	case TEP_PRINT_SYMBOL:
		return check_value(check, value->symbol.field);
	case TEP_PRINT_TYPE:
		return check_value(check, value->typecast.item);
	case TEP_PRINT_HEX:
	case TEP_PRINT_HEX_STR:
		return check_array(check, value->hex.field) && check_length(check, value->hex.size);
	case TEP_PRINT_INT_ARRAY:
		return check_array(check, value->int_array.field) &&
		       check_length(check, value->int_array.count) &&
		       check_value(check, value->int_array.el_size);
	case TEP_PRINT_STRING:
		return holds_place(tep_find_any_field(event, value->string.string));
	case TEP_PRINT_BITMASK:
		return holds_place(tep_find_any_field(event, value->bitmask.bitmask));
	case TEP_PRINT_CPUMASK:
		return check_cpumask(check->type, value->bitmask.bitmask);
	case TEP_PRINT_DYNAMIC_ARRAY:
	case TEP_PRINT_DYNAMIC_ARRAY_LEN:
		return holds_place(value->dynarray.field);
	case TEP_PRINT_OP:
		return check_operation(check, &value->op);
	case TEP_PRINT_FUNC:
		return check_values(check, value->func.args);
	default:
		return false;
	}
}

// NOLINTEND(misc-no-recursion)

/* A format with too few values has already failed, and is never printed. */
static bool check_conversions(const struct check *check, const struct tep_print_fmt *print)
{
	struct tep_print_arg *value = print->args;
	const char *format = print->format;
	struct conversion conversion;
	int found;

	while ((found = conversion_next(&format, &conversion)) > 0 && value) {
		if (conversion.stars && conversion.letter != 'p' && !check_length(check, value))
			return false;
		if (conversion.stars)
			value = value->next;
		if (conversion.takes_argument && value)
			value = value->next;
	}
	return found >= 0;
}

static bool check_fields(struct guarded_type *type, const struct tep_format_field *field)
{
	int page_size = tep_get_page_size(type->parsed->tep), room = page_size;

	for (; field; field = field->next) {
		if (field->offset < 0 || field->offset > page_size || field->size < 0 ||
		    field->size > room ||
		    (field->flags & TEP_FIELD_IS_DYNAMIC && !holds_place(field)))
			return false;

		room -= field->size;
		if (!field->size)
			type->least_size = MAX(type->least_size, (uint32_t)field->offset);
	}
	return true;
}

static const char *parse(const struct print_guard *guard, const struct event_type *type,
			 struct tep_event **parsed)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };
	const char *damage = event_syntax_find_damage(type);

	if (damage)
		return damage;

	event_syntax_make_safe(type, &text);
	if (text.failed)
		return "there is no memory";

	tep_parse_format(guard->tep, parsed, text.data, text.size, type->format->system);
	return NULL;
}

const char *print_guard_parse(const struct print_guard *guard, const struct event_type *type,
			      struct guarded_type *guarded)
{
	const struct check check = { guard, guarded };
	const char *damage = parse(guard, type, &guarded->parsed);
	struct tep_event *event = guarded->parsed;

	if (!event)
		return damage;
	if (!check_fields(guarded, event->format.common_fields) ||
	    !check_fields(guarded, event->format.fields))
		return "a field has an impossible offset or size";

	/* The plugin for kvm has room for one instruction of x86. */
	if (event->handler && strcmp(event->name, "kvm_emulate_insn") == 0)
		guarded->instruction_length = tep_find_field(event, "len");

	if (has_failed(event) || (unsigned int)event->flags & TEP_EVENT_FL_ISBPRINT ||
	    (check_values(&check, event->print_fmt.args) &&
	     check_conversions(&check, &event->print_fmt)))
		return NULL;
	return "its print fmt cannot be followed safely";
}

static bool has_cpus(struct tep_format_field *cpumask, const struct tep_record *record)
{
	unsigned long long place = 0, size = (unsigned int)record->size;

	tep_read_number_field(cpumask, record->data, &place);
	return cpumask->offset + cpumask->size <= record->size && place >> 16 &&
	       (place >> 16) + (place & 0xffff) <= size;
}

bool print_guard_print(const struct print_guard *guard, const struct guarded_type *guarded,
		       struct tep_record *record, bool raw, struct trace_seq *text)
{
	unsigned long long length = 1;

	if (guarded->instruction_length && !raw)
		tep_read_number_field(guarded->instruction_length, record->data, &length);
	if ((uint32_t)record->size < guarded->least_size || !length ||
	    length > LONGEST_INSTRUCTION ||
	    (guarded->cpumask && !has_cpus(guarded->cpumask, record)))
		return false;

	printing.longest = (uint64_t)MAX(record->size, WIDEST_CONVERSION);
	printing.unspent = 16 * printing.longest;
	printing.is_refused = false;
	tep_print_event(guard->tep, text, record, "%s", raw ? TEP_PRINT_INFO_RAW : TEP_PRINT_INFO);
	return !printing.is_refused;
}
