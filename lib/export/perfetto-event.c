/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "export/perfetto-event.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "convert/fields.h"

#define MOST_ARGUMENTS 6
#define HEAD_FIELDS 3
#define KERNEL_MINOR_BITS 20

/* One of the kernel's fields, and where its value goes. */
struct route {
	const struct tep_format_field *from;
	enum field_kind kind;
	const ProtobufCFieldDescriptor *to; /* of a typed event */
	bool is_device;			    /* Perfetto wants it as stat(2) gives it */
	struct buffer text;		    /* of a generic one */
};

struct translation {
	struct packets *packets;
	struct tep_event *type;
	const struct tep_format_field *flags;
	struct route *routes;
	size_t route_count;

	/* protobuf-c visits each field that a message could have, so it is shown only one body. */
	ProtobufCMessageDescriptor descriptor;
	ProtobufCFieldDescriptor fields[HEAD_FIELDS + 1];
	Flyrec__Event event;

	ProtobufCMessage *typed;
	uint64_t arguments[MOST_ARGUMENTS];
	Flyrec__Generic generic;
	Flyrec__Generic__Field *generic_fields;
};

static void *member(void *message, unsigned int offset)
{
	return (char *)message + offset;
}

static const ProtobufCFieldDescriptor *find_body(const char *name)
{
	return protobuf_c_message_descriptor_get_field_by_name(&flyrec__event__descriptor, name);
}

static bool is_named_call(const struct tep_event *type)
{
	return strcmp(type->system, "syscalls") == 0;
}

/* A probe can have any name, so the system counts too. */
static const ProtobufCFieldDescriptor *find_typed_body(const struct tep_event *type)
{
	static const char *const systems[] = { "ftrace", "sched", "task",	  "irq",
					       "power",	 "block", "raw_syscalls", "workqueue" };
	const ProtobufCFieldDescriptor *body = find_body(type->name);

	if (is_named_call(type))
		return find_body(text_starts_with(type->name, "sys_enter") ? "sys_enter" :
									     "sys_exit");

	for (size_t i = 0; i < ARRAY_SIZE(systems) && body; i++)
		if (strcmp(systems[i], type->system) == 0 &&
		    (body->flags & PROTOBUF_C_FIELD_FLAG_ONEOF))
			return body;
	return NULL;
}

static const struct tep_format_field *find_origin(struct tep_event *type, const char *name)
{
	struct tep_format_field *first = type->format.fields;

	if (is_named_call(type) && first && strcmp(name, "id") == 0)
		return first;
	if (is_named_call(type) && first && strcmp(name, "args") == 0)
		return first->next;
	/* Linux 6.14 dropped it from task_rename, for a while. */
	if (strcmp(name, "pid") == 0 && !tep_find_field(type, name))
		return tep_find_common_field(type, "common_pid");
	return tep_find_field(type, name);
}

static void choose_body(struct translation *translation, const ProtobufCFieldDescriptor *body,
			void *message)
{
	static const char *const head[HEAD_FIELDS] = { "timestamp", "pid", "flags" };

	for (size_t i = 0; i < HEAD_FIELDS; i++)
		translation->fields[i] = *find_body(head[i]);
	translation->fields[HEAD_FIELDS] = *body;
	translation->descriptor = flyrec__event__descriptor;
	translation->descriptor.fields = translation->fields;
	translation->descriptor.n_fields = HEAD_FIELDS + 1;

	flyrec__event__init(&translation->event);
	translation->event.base.descriptor = &translation->descriptor;
	translation->event.body_case = body->id;
	memcpy(member(&translation->event, body->offset), &message, sizeof(message));
}

static int plan_typed(struct translation *translation, const ProtobufCFieldDescriptor *body)
{
	const ProtobufCMessageDescriptor *descriptor = body->descriptor;

	translation->typed = malloc(descriptor->sizeof_message);
	translation->routes = calloc(descriptor->n_fields, sizeof(*translation->routes));
	if (!translation->typed || !translation->routes)
		return -1;

	protobuf_c_message_init(descriptor, translation->typed);
	choose_body(translation, body, translation->typed);
	if (descriptor == &flyrec__wakeup__descriptor)
		translation->flags = tep_find_common_field(translation->type, "common_flags");

	for (unsigned int i = 0; i < descriptor->n_fields; i++) {
		const ProtobufCFieldDescriptor *to = &descriptor->fields[i];
		const struct tep_format_field *from = find_origin(translation->type, to->name);

		/* Older kernels have a workqueue's address where later ones have its name. */
		if (from && (to->type != PROTOBUF_C_TYPE_BYTES || field_kind(from) == FIELD_STRING))
			translation->routes[translation->route_count++] =
				(struct route){ from, field_kind(from), to,
						.is_device = strcmp(to->name, "dev") == 0 };
	}
	return 0;
}

static int plan_generic(struct translation *translation)
{
	static char unknown[] = "unknown";
	Flyrec__Generic *generic = &translation->generic;
	const struct tep_event *type = translation->type;
	size_t most = 1 + (type ? (size_t)type->format.nr_fields : 0);

	flyrec__generic__init(generic);
	choose_body(translation, find_body("generic"), generic);
	generic->name = type ? type->name : unknown;
	generic->field = calloc(most, sizeof(Flyrec__Generic__Field *));
	translation->generic_fields = calloc(most, sizeof(*translation->generic_fields));
	translation->routes = calloc(most, sizeof(*translation->routes));
	if (!generic->field || !translation->generic_fields || !translation->routes)
		return -1;

	for (struct tep_format_field *from = type ? type->format.fields : NULL;
	     from && generic->n_field < most; from = from->next) {
		Flyrec__Generic__Field *field = &translation->generic_fields[generic->n_field];

		flyrec__generic__field__init(field);
		field->name = from->name;
		generic->field[generic->n_field++] = field;
		translation->routes[translation->route_count++] =
			(struct route){ from, .kind = field_kind(from) };
	}
	return 0;
}

struct translation *translation_new(struct packets *packets, struct tep_event *type,
				    bool may_be_typed)
{
	struct translation *translation = calloc(1, sizeof(*translation));
	const ProtobufCFieldDescriptor *body = type && may_be_typed ? find_typed_body(type) : NULL;

	if (!translation)
		return NULL;

	translation->packets = packets;
	translation->type = type;
	if ((body ? plan_typed(translation, body) : plan_generic(translation)) < 0) {
		translation_free(translation);
		return NULL;
	}
	return translation;
}

void translation_free(struct translation *translation)
{
	if (!translation)
		return;

	for (size_t i = 0; i < translation->route_count; i++)
		buffer_clear(&translation->routes[i].text);
	free(translation->routes);
	free(translation->typed);
	free(translation->generic.field);
	free(translation->generic_fields);
	free(translation);
}

static ProtobufCBinaryData as_bytes(struct line text)
{
	return (ProtobufCBinaryData){ (size_t)text.length, without_const(text.start) };
}

/* raw_syscalls has an array of them, and a named call a field for each. */
static void fill_arguments(struct translation *translation, const struct route *route,
			   const struct trace_event *event)
{
	Flyrec__Call *call = (Flyrec__Call *)translation->typed;
	struct field_array array = field_array(route->from, event);

	call->args = translation->arguments;
	call->n_args = 0;
	if (route->kind == FIELD_ARRAY) {
		for (; call->n_args < MIN(array.count, MOST_ARGUMENTS); call->n_args++)
			call->args[call->n_args] = field_element(&array, call->n_args);
		return;
	}

	for (const struct tep_format_field *field = route->from;
	     field && !(field->flags & TEP_FIELD_IS_ARRAY) && call->n_args < MOST_ARGUMENTS;
	     field = field->next)
		call->args[call->n_args++] = field_integer(field, event);
}

static void fill_typed(struct translation *translation, const struct route *route,
		       const struct trace_event *event)
{
	void *value = member(translation->typed, route->to->offset);
	uint64_t number;

	if (route->to->label == PROTOBUF_C_LABEL_REPEATED) {
		fill_arguments(translation, route, event);
		return;
	}

	*(protobuf_c_boolean *)member(translation->typed, route->to->quantifier_offset) = true;
	if (route->to->type == PROTOBUF_C_TYPE_BYTES) {
		*(ProtobufCBinaryData *)value = as_bytes(field_string(route->from, event));
		return;
	}

	number = field_integer(route->from, event);
	if (route->kind == FIELD_CODE)
		number = packets_symbol(translation->packets, number);
	else if (route->is_device)
		number = makedev((uint32_t)number >> KERNEL_MINOR_BITS,
				 (uint32_t)number % (1U << KERNEL_MINOR_BITS));
	if (route->to->type == PROTOBUF_C_TYPE_INT32 || route->to->type == PROTOBUF_C_TYPE_UINT32)
		*(uint32_t *)value = (uint32_t)number;
	else
		*(uint64_t *)value = number;
}

/* A generic field has one value, so an array becomes text. */
static struct line join(struct decoder *decoder, struct route *route,
			const struct trace_event *event)
{
	bool is_stack = route->kind == FIELD_STACK;
	struct field_array array = (is_stack ? field_stack : field_array)(route->from, event);

	buffer_truncate(&route->text, 0);
	for (size_t i = 0; i < array.count; i++) {
		uint64_t value = field_element(&array, i);
		const char *name = is_stack ? decoder_symbol(decoder, value) : NULL;
		char number[24];

		if (!name)
			text_format(number, sizeof(number), "0x%" PRIx64, value);
		buffer_add_text(&route->text, i ? " " : "");
		buffer_add_text(&route->text, name ? name : number);
	}
	return (struct line){ buffer_text(&route->text), (int)route->text.size };
}

/* Gives no text for a number. */
static struct line find_text(struct translation *translation, struct route *route,
			     const struct trace_event *event)
{
	struct decoder *decoder = translation->packets->excerpt->decoder;
	const char *name = NULL;

	if (route->kind == FIELD_STRING)
		return field_string(route->from, event);
	if (route->kind == FIELD_ARRAY && (translation->type->flags & TEP_EVENT_FL_ISBPRINT))
		return decoder_print(decoder, event, false);
	if (route->kind == FIELD_ARRAY || route->kind == FIELD_STACK)
		return join(decoder, route, event);

	if (route->kind == FIELD_CODE)
		name = decoder_symbol(decoder, field_integer(route->from, event));
	else if (route->kind == FIELD_CONSTANT)
		name = decoder_constant(decoder, field_integer(route->from, event));
	return (struct line){ name, name ? (int)strlen(name) : 0 };
}

static void fill_generic(struct translation *translation, size_t index,
			 const struct trace_event *event)
{
	struct route *route = &translation->routes[index];
	Flyrec__Generic__Field *field = &translation->generic_fields[index];
	struct line text = find_text(translation, route, event);

	field->has_text = text.start != NULL;
	field->has_with_sign = route->kind == FIELD_SIGNED;
	field->has_without_sign = !field->has_text && !field->has_with_sign;
	field->text = as_bytes(text);
	field->without_sign = field_integer(route->from, event);
	field->with_sign = (int64_t)field->without_sign;
}

void translation_pack(struct translation *translation, const struct trace_event *event,
		      struct buffer *out)
{
	Flyrec__Bundle bundle = FLYREC__BUNDLE__INIT;
	Flyrec__Event *own = &translation->event;

	for (size_t i = 0; i < translation->route_count; i++) {
		if (translation->typed)
			fill_typed(translation, &translation->routes[i], event);
		else
			fill_generic(translation, i, event);
	}

	own->timestamp = header_shown_time(&translation->packets->excerpt->header, event->time);
	own->pid = (uint32_t)event->pid;
	own->has_flags = translation->flags != NULL;
	own->flags = (uint32_t)field_integer(translation->flags, event);

	bundle.n_event = 1;
	bundle.event = &own;
	bundle.has_follows_loss = bundle.follows_loss = event->loss.happened;
	pack_message(&bundle, out);
}
