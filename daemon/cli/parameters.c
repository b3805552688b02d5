/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "parameters.h"

#include <fcntl.h>
#include <string.h>

#include "base/text.h"
#include "options/options.h"

static int check_text(const char *what, const char *text, struct error *error)
{
	if (!text || text_is_utf8(text))
		return 0;
	return error_usage(error, "%s: '%.64s' is not UTF-8", what, text);
}

json_t *parameters_of_texts(const char *key, const char *text, const char *other_key,
			    const char *other_text, struct error *error)
{
	json_t *parameters;

	if (check_text(key, text, error) < 0 || check_text(other_key, other_text, error) < 0)
		return NULL;

	parameters = json_pack("{s:s*, s:s*}", key, text, other_key, other_text);
	if (!parameters)
		error_no_memory(error);
	return parameters;
}

json_t *parameters_of_name(const char *name, struct error *error)
{
	return parameters_of_texts("name", name, "", NULL, error);
}

int parameters_open_directory(const char *path, struct error *error)
{
	int length = (int)(path_name(path) - path), fd;
	char directory[PATH_MAX] = ".";

	if (length)
		text_format(directory, sizeof(directory), "%.*s", length, path);

	fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0) {
		error_errno(error, "cannot write %s: %s", path, directory);
		error_append(error, "; choose another place with -o");
	}
	return fd;
}

static int add_options(json_t *list, const struct strlist *options, struct error *error)
{
	for (size_t i = 0; i + 1 < options->count; i += 2) {
		const char *key = options->items[i], *value = options->items[i + 1];

		if (strcmp(key, "output") == 0)
			value = path_name(value);
		if (check_text(key, value, error) < 0)
			return -1;
		if (json_array_append_new(list,
					  json_pack("{s:s, s:s}", "key", key, "value", value)) < 0)
			return error_no_memory(error);
	}

	return 0;
}

json_t *parameters_for_session(const char *name, const struct strlist *options, int *dir_fd,
			       struct error *error)
{
	const char *output = options_last(options, "output");
	json_auto_t *parameters = NULL;

	*dir_fd = -1;
	if (settings_check_name("session", name, error) < 0)
		return NULL;

	parameters = json_pack("{s:s, s:[]}", "name", name, "options");
	if (add_options(json_object_get(parameters, "options"), options, error) == 0 && output)
		*dir_fd = parameters_open_directory(output, error);

	return error_is_set(error) ? NULL : json_incref(parameters);
}

json_t *parameters_for_change(const char *name, const struct strlist *options, struct error *error)
{
	json_auto_t *parameters = parameters_of_name(name, error);

	if (parameters && options->count) {
		json_object_set_new(parameters, "options", json_array());
		add_options(json_object_get(parameters, "options"), options, error);
	}
	return error_is_set(error) ? NULL : json_incref(parameters);
}
