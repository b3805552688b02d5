/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "varlink/request.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "options/options.h"
#include "protocol/protocol.h"

json_t *refusal_new(const char *name, const char *message)
{
	return json_pack("{s:s, s:{s:s}}", "error", name, "parameters", "message", message);
}

json_t *refusal_printf(const char *name, const char *format, ...)
{
	struct error error;
	char text[sizeof(error.message)];

	TEXT_FROM_ARGUMENTS(text, format);
	error_set(&error, "%s", text);
	return refusal_new(name, error.message);
}

json_t *refusal_standard(const char *name, const char *parameter, const char *value)
{
	return json_pack("{s:s+, s:{s:s}}", "error", VARLINK_SERVICE ".", name, "parameters",
			 parameter, value);
}

static int refuse(json_t **refusal, json_t *reply)
{
	*refusal = reply;
	return -1;
}

/* Checked before parsing, because jansson's parser recurses. */
static bool nests_too_deep(const char *text, size_t size)
{
	bool in_string = false;
	long depth = 0;

	for (size_t i = 0; i < size && depth <= REQUEST_MAX_DEPTH; i++) {
		if (in_string && text[i] == '\\')
			i++;
		else if (text[i] == '"')
			in_string = !in_string;
		else if (!in_string)
			depth += (text[i] == '[' || text[i] == '{') -
				 (text[i] == ']' || text[i] == '}');
	}

	return depth > REQUEST_MAX_DEPTH;
}

static const char *text_of(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static int take_options(struct request *request, json_t *options, json_t **refusal)
{
	struct error error = { 0 };

	for (size_t i = 0; i < json_array_size(options); i++) {
		const char *key = text_of(json_array_get(options, i), "key");
		const char *value = text_of(json_array_get(options, i), "value");

		if (json_object_size(json_array_get(options, i)) != 2 || !key || !value)
			return refuse(refusal,
				      refusal_standard("InvalidParameter", "parameter", "options"));
		if (options_add(&request->options, key, value, &error) < 0)
			return refuse(refusal,
				      refusal_new(error.usage ? REFUSAL_LIMIT : REFUSAL_FAILED,
						  error.message));
	}

	return 0;
}

static bool fits(const struct parameter *parameter, const json_t *value)
{
	if (!value || json_is_null(value))
		return !parameter->required;
	if (parameter->type == TYPE_TEXT)
		return json_is_string(value);
	return parameter->type == TYPE_FLAG ? json_is_boolean(value) : json_is_array(value);
}

/* Returns the name of a parameter that is unknown, missing or of the wrong type, or NULL. */
static const char *find_bad_parameter(const struct method *signature, json_t *given)
{
	const struct parameter *known = signature->parameters;
	size_t count = 0;

	for (; count < ARRAY_SIZE(signature->parameters) && known[count].name; count++)
		if (!fits(&known[count], json_object_get(given, known[count].name)))
			return known[count].name;

	for (void *at = json_object_iter(given); at; at = json_object_iter_next(given, at)) {
		size_t i = 0;

		while (i < count && strcmp(known[i].name, json_object_iter_key(at)) != 0)
			i++;
		if (i == count)
			return json_object_iter_key(at);
	}

	return NULL;
}

/* A method's name is its interface's, a dot, and its own. */
static json_t *refusal_for_unknown(const struct method *methods, const char *method)
{
	const char *dot = strrchr(method, '.');
	size_t length = dot ? (size_t)(dot - method) : 0;
	json_t *refusal;
	char *interface;

	for (; methods->name && dot; methods++)
		if (strncmp(methods->name, method, length + 1) == 0 &&
		    !strchr(methods->name + length + 1, '.'))
			return refusal_standard("MethodNotFound", "method", method);

	interface = strndup(method, dot ? length : strlen(method));
	refusal = interface ? refusal_standard("InterfaceNotFound", "interface", interface) : NULL;
	free(interface);
	return refusal;
}

static int take_call(struct request *request, const struct method *methods, const char *method,
		     json_t **refusal)
{
	const char *bad;

	request->method = methods;
	while (request->method->name && strcmp(request->method->name, method) != 0)
		request->method++;
	if (!request->method->name)
		return refuse(refusal, refusal_for_unknown(methods, method));

	if (request->parameters && !json_is_object(request->parameters) &&
	    !json_is_null(request->parameters))
		bad = "parameters";
	else
		bad = find_bad_parameter(request->method, request->parameters);
	if (bad)
		return refuse(refusal, refusal_standard("InvalidParameter", "parameter", bad));

	if (take_options(request, json_object_get(request->parameters, "options"), refusal) < 0)
		return -1;
	if (request->more || !request->method->needs_more)
		return 0;

	return refuse(refusal,
		      refusal_printf(REFUSAL_BAD_REQUEST, "%s must be called with \"more\"",
				     strrchr(method, '.') + 1));
}

int request_parse(struct request *request, const struct method *methods, const char *text,
		  size_t size, json_t **refusal)
{
	json_error_t problem;
	const char *method;

	*request = (struct request){ 0 };
	if (nests_too_deep(text, size))
		return refuse(refusal, refusal_printf(REFUSAL_LIMIT,
						      "the request nests deeper than %d levels",
						      REQUEST_MAX_DEPTH));

	/* jansson reports most failed allocations as syntax errors. */
	errno = 0;
	request->message = json_loadb(text, size, JSON_REJECT_DUPLICATES, &problem);
	if (errno == ENOMEM)
		return refuse(refusal, refusal_new(REFUSAL_FAILED, "out of memory"));

	method = text_of(request->message, "method");
	if (!method)
		return refuse(
			refusal,
			refusal_printf(REFUSAL_BAD_REQUEST, "the request is no Varlink call: %s",
				       request->message ? "it names no method" : problem.text));

	request->parameters = json_object_get(request->message, "parameters");
	request->more = json_is_true(json_object_get(request->message, "more"));
	request->oneway = json_is_true(json_object_get(request->message, "oneway"));
	return take_call(request, methods, method, refusal);
}

void request_clear(struct request *request)
{
	json_decref(request->message);
	strlist_clear(&request->options);
	*request = (struct request){ 0 };
}
