/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "config.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/io.h"
#include "base/text.h"
#include "base/value.h"
#include "ini-file.h"
#include "record/options.h"

#define LARGEST_FILE MIB
#define MOST_SECTIONS 1024

enum section { SECTION_NONE, SECTION_DAEMON, SECTION_SESSION, SECTION_BAD };

struct parser {
	struct config *config;
	const struct catalog *catalog;
	enum section section;
	struct session_config *session;
};

void config_init(struct config *config)
{
	*config = (struct config){
		.stop_timeout_ms = 30000,
		.max_sessions = 32,
		.max_buffer_memory = machine_memory() / 2,
	};
}

void config_clear(struct config *config)
{
	for (size_t i = 0; i < config->session_count; i++)
		strlist_clear(&config->sessions[i].options);
	free(config->sessions);
	*config = (struct config){ 0 };
}

const struct session_config *config_find(const struct config *config, const char *name)
{
	for (size_t i = 0; i < config->session_count; i++)
		if (strcmp(config->sessions[i].name, name) == 0)
			return &config->sessions[i];

	return NULL;
}

static int open_session(struct parser *parser, const char *name, struct error *error)
{
	struct config *config = parser->config;
	const struct session_config *known = config_find(config, name);
	struct session_config *sessions;

	if (known) {
		parser->session = &config->sessions[known - config->sessions];
		return 0;
	}

	if (session_name_check(name, error) < 0)
		return -1;
	if (config->session_count >= MOST_SECTIONS)
		return error_usage(error, "more than %d sessions", MOST_SECTIONS);

	sessions = reallocarray(config->sessions, config->session_count + 1, sizeof(*sessions));
	if (!sessions)
		return error_no_memory(error);

	config->sessions = sessions;
	parser->session = &sessions[config->session_count++];
	*parser->session = (struct session_config){ 0 };
	text_format(parser->session->name, sizeof(parser->session->name), "%s", name);
	return 0;
}

static int take_section(void *context, const char *kind, const char *name, struct error *error)
{
	struct parser *parser = context;

	parser->section = SECTION_BAD;
	if (strcmp(kind, "daemon") == 0 && !*name)
		parser->section = SECTION_DAEMON;
	else if (strcmp(kind, "session") != 0 || !*name)
		return error_usage(error, "a section is [daemon] or [session NAME]");
	else if (open_session(parser, name, error) == 0)
		parser->section = SECTION_SESSION;

	return parser->section == SECTION_BAD ? -1 : 0;
}

static int take_daemon_key(struct config *config, const char *key, const char *value,
			   struct error *error)
{
	int64_t number;

	if (strcmp(key, "stop-timeout") == 0)
		return value_duration(value, 100, &config->stop_timeout_ms, error);
	if (strcmp(key, "max-buffer-memory") == 0)
		return value_size(value, 1, MIB, UINT64_MAX, &config->max_buffer_memory, error);
	if (strcmp(key, "max-sessions") != 0)
		return error_usage(error,
				   "unknown key '%.64s'; [daemon] takes stop-timeout, max-sessions "
				   "and max-buffer-memory",
				   key);

	if (value_number(value, 1, MOST_SECTIONS, &number, error) < 0)
		return -1;
	config->max_sessions = (size_t)number;
	return 0;
}

/* Tried by itself, so that a mistake is found on its own line. */
static int check_option(const struct parser *parser, const char *key, const char *value,
			struct error *error)
{
	struct strlist events = { 0 };
	struct settings settings;
	int result;

	settings_init(&settings);
	result = option_apply(&settings, key, value, error);
	if (result == 0 && settings.output && settings.output[0] != '/')
		result = error_usage(error, "output: the path must be absolute");
	if (result == 0 && parser->catalog && (settings.events.count || settings.clock))
		result = settings_resolve(&settings, parser->catalog, &events, error);

	strlist_clear(&events);
	settings_clear(&settings);
	return result;
}

static int take_session_key(struct parser *parser, const char *key, const char *value,
			    struct error *error)
{
	struct suggestion suggestion = { .typed = key };

	if (strcmp(key, "autostart") == 0)
		return value_switch(value, &parser->session->autostart, error);
	if (strcmp(key, "signals") == 0)
		return value_switch(value, &parser->session->signals, error);

	if (suggestion_offer(&suggestion, "autostart") || suggestion_offer(&suggestion, "signals"))
		return error_usage(error, "unknown option '%s' (did you mean %s?)", key,
				   suggestion.best);

	if (check_option(parser, key, value, error) < 0)
		return -1;
	return options_add(&parser->session->options, key, value, error);
}

static int take_key(void *context, const char *key, const char *value, struct error *error)
{
	struct parser *parser = context;

	switch (parser->section) {
	case SECTION_DAEMON:
		return take_daemon_key(parser->config, key, value, error);
	case SECTION_SESSION:
		return take_session_key(parser, key, value, error);
	case SECTION_NONE:
		return error_usage(error, "'%.64s' comes before any [daemon] or [session NAME]",
				   key);
	default:
		return 0;
	}
}

int config_parse(struct config *config, const char *file, const struct buffer *text,
		 const struct catalog *catalog, struct error *error)
{
	struct parser parser = { .config = config, .catalog = catalog };
	const struct ini_listener listener = { take_section, take_key, &parser };

	return ini_file_parse(file, text, &listener, error);
}

static int report_unreadable(const char *path, struct error *error)
{
	error->code = errno;
	if (error->code == EFBIG)
		return error_usage(error, "%s: larger than 1 MiB", path);
	return error_usage(error, "cannot read %s: %s", path, strerror(error->code));
}

static int load_file(struct config *config, const char *path, bool optional,
		     const struct catalog *catalog, struct error *error)
{
	struct buffer text = { 0 };
	int result = io_read_file(AT_FDCWD, path, &text, LARGEST_FILE);

	if (result == 0)
		result = config_parse(config, path, &text, catalog, error);
	else
		result = optional && errno == ENOENT ? 0 : report_unreadable(path, error);

	buffer_clear(&text);
	return result;
}

int config_load(struct config *config, const char *path, const struct catalog *catalog,
		struct error *error)
{
	const char *main_file = path ? path : CONFIG_DEFAULT_PATH;
	int result = load_file(config, main_file, !path, catalog, error);
	struct strlist names = { 0 };
	char directory[PATH_MAX], file[PATH_MAX];

	text_format(directory, sizeof(directory), "%.*sconf.d",
		    (int)(basename(main_file) - main_file), main_file);
	if (io_list_directory(AT_FDCWD, directory, &names) < 0 && errno != ENOENT)
		result = report_unreadable(directory, error);

	/* Editors keep locks and backups under names that begin with a dot. */
	strlist_sort_unique(&names);
	for (size_t i = 0; i < names.count; i++) {
		text_format(file, sizeof(file), "%s/%s", directory, names.items[i]);
		if (names.items[i][0] != '.' && text_ends_with(file, ".conf"))
			result |= load_file(config, file, false, catalog, error);
	}

	strlist_clear(&names);
	return result;
}

int config_load_for_kernel(struct config *config, const char *path, const char *tracefs,
			   struct error *error)
{
	struct catalog catalog = { 0 };
	struct error ignored = { 0 };
	struct tracing tracing;
	bool known = tracing_open(&tracing, tracefs, &ignored) == 0 &&
		     catalog_load(&catalog, &tracing, &ignored) == 0;
	int result = config_load(config, path, known ? &catalog : NULL, error);

	catalog_clear(&catalog);
	tracing_close(&tracing);
	return result;
}
