/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "config/config.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "base/mistakes.h"
#include "base/program.h"
#include "base/text.h"
#include "base/units.h"
#include "config/ini-file.h"
#include "file/location.h"
#include "options/options.h"
#include "options/resolve.h"

#define LARGEST_FILE MIB
#define MOST_SECTIONS 1024

enum section { SECTION_NONE, SECTION_DAEMON, SECTION_SESSION, SECTION_BAD };

struct parser {
	struct config *config;
	const char *place;
	enum section section;
	struct session_config *session;
};

void config_init(struct config *config)
{
	*config = (struct config){
		.stop_timeout_ms = 30000,
		.max_sessions = 32,
		.metrics_interval_ms = 15000,
		.max_buffer_memory = machine_memory() / 2,
	};
}

void config_clear(struct config *config)
{
	for (size_t i = 0; i < config->session_count; i++) {
		strlist_clear(&config->sessions[i].options);
		strlist_clear(&config->sessions[i].places);
		strlist_clear(&config->sessions[i].hook);
		settings_clear(config->sessions[i].settings);
		free(config->sessions[i].settings);
	}

	free(config->sessions);
	free(config->metrics_file);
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
	struct session_config session = { .hook_timeout_ms = 300000, .hook_retries = 3 };

	if (known) {
		parser->session = &config->sessions[known - config->sessions];
		return 0;
	}

	if (settings_check_name("session", name, error) < 0)
		return -1;
	if (config->session_count >= MOST_SECTIONS)
		return error_usage(error, "more than %d sessions", MOST_SECTIONS);

	text_format(session.name, sizeof(session.name), "%s", name);
	session.settings = malloc(sizeof(*session.settings));
	if (!session.settings || !ARRAY_APPEND(config->sessions, config->session_count, session)) {
		free(session.settings);
		return error_no_memory(error);
	}

	settings_init(session.settings);
	parser->session = &config->sessions[config->session_count - 1];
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

static int take_metrics_file(struct config *config, const char *value, struct error *error)
{
	if (value[0] != '/')
		return error_usage(error, "metrics-file: the path must be absolute");
	if (settings_check_output(value, error) < 0)
		return -1;

	return alloc_replace(&config->metrics_file, value, error);
}

static int take_daemon_key(struct config *config, const char *key, const char *value,
			   struct error *error)
{
	int64_t number;

	if (strcmp(key, "stop-timeout") == 0)
		return value_duration(value, 100, &config->stop_timeout_ms, error);
	if (strcmp(key, "max-buffer-memory") == 0)
		return value_size(value, 1, MIB, UINT64_MAX, &config->max_buffer_memory, error);
	if (strcmp(key, "metrics-file") == 0)
		return take_metrics_file(config, value, error);
	if (strcmp(key, "metrics-interval") == 0)
		return value_duration(value, 100, &config->metrics_interval_ms, error);
	if (strcmp(key, "max-sessions") != 0)
		return error_usage(
			error,
			"unknown key '%.64s'; [daemon] takes stop-timeout, max-sessions, "
			"max-buffer-memory, metrics-file and metrics-interval",
			key);

	if (value_number(value, 1, MOST_SECTIONS, &number, error) < 0)
		return -1;
	config->max_sessions = (size_t)number;
	return 0;
}

static int take_option(struct parser *parser, const char *key, const char *value,
		       struct error *error)
{
	const struct option_spec *spec = option_find(key);
	struct session_config *session = parser->session;

	if (spec && (spec->traits & (OPTION_OF_RECORD | OPTION_INTERNAL)))
		return error_usage(error, "%s is only for the command line", key);
	if (strcmp(key, "output") == 0 && value[0] != '/')
		return error_usage(error, "output: the path must be absolute");
	if (option_apply(session->settings, key, value, error) < 0)
		return -1;

	if (strlist_add(&session->places, parser->place) < 0)
		return error_no_memory(error);
	return options_add(&session->options, key, value, error);
}

static int take_hook(struct session_config *session, const char *value, struct error *error)
{
	struct error cause;

	if (program_parse(value, &session->hook, &cause) == 0)
		return 0;
	return cause.usage ? error_usage(error, "on-complete: %s", cause.message) :
			     error_no_memory(error);
}

static int take_session_key(struct parser *parser, const char *key, const char *value,
			    struct error *error)
{
	static const char *const own_keys[] = { "autostart", "signals", "on-complete",
						"on-complete-timeout", "on-complete-retries" };
	struct suggestion suggestion = { .typed = key };

	if (strcmp(key, "autostart") == 0)
		return value_switch(value, &parser->session->autostart, error);
	if (strcmp(key, "signals") == 0)
		return value_switch(value, &parser->session->signals, error);

	if (strcmp(key, "on-complete") == 0)
		return take_hook(parser->session, value, error);
	if (strcmp(key, "on-complete-timeout") == 0)
		return value_duration(value, 100, &parser->session->hook_timeout_ms, error);
	if (strcmp(key, "on-complete-retries") == 0)
		return value_number(value, 0, 1000, &parser->session->hook_retries, error);

	for (size_t i = 0; i < ARRAY_SIZE(own_keys); i++)
		suggestion_offer(&suggestion, own_keys[i]);
	if (suggestion.best && !option_find(key))
		return error_usage(error, "unknown option '%s' (did you mean %s?)", key,
				   suggestion.best);

	return take_option(parser, key, value, error);
}

static int take_key(void *context, const char *place, const char *key, const char *value,
		    struct error *error)
{
	struct parser *parser = context;

	parser->place = place;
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
		 struct error *error)
{
	struct parser parser = { .config = config };
	const struct ini_listener listener = { take_section, take_key, &parser };

	return ini_file_parse(file, text, &listener, error);
}

static int explain_unreadable(const char *path, struct error *error)
{
	if (errno == ENOMEM)
		return error_no_memory(error);
	if (errno == EFBIG)
		return error_usage(error, "%s: larger than 1 MiB", path);
	return error_usage(error, "cannot read %s: %s", path, strerror(errno));
}

static int load_file(struct config *config, const char *path, bool optional, struct error *error)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };

	if (io_read_file(AT_FDCWD, path, &text, LARGEST_FILE) == 0)
		return config_parse(config, path, &text, error);
	return optional && errno == ENOENT ? 0 : explain_unreadable(path, error);
}

/* Options that do not go together are reported at the session's last line. */
static void check_sessions(const struct config *config, struct mistakes *mistakes)
{
	for (size_t i = 0; i < config->session_count; i++) {
		const struct strlist *places = &config->sessions[i].places;
		struct error cause;

		config->sessions[i].settings->has_hook = config->sessions[i].hook.count > 0;
		settings_detach(config->sessions[i].settings);
		if (places->count && settings_check(config->sessions[i].settings, &cause) < 0)
			mistakes_add_at(mistakes, places->items[places->count - 1], &cause);
	}
}

int config_load(struct config *config, const char *path, struct error *error)
{
	const char *main_file = path ? path : CONFIG_DEFAULT_PATH;
	struct mistakes mistakes = { 0 };
	CLEANUP(strlist_clear) struct strlist names = { 0 };
	struct formatted directory = text_printf("%sconf.d", path_directory(main_file).text);

	mistakes_note(&mistakes, load_file(config, main_file, !path, error), error);
	if (io_list_directory(AT_FDCWD, directory.text, &names) < 0 && errno != ENOENT)
		mistakes_note(&mistakes, explain_unreadable(directory.text, error), error);

	/* Editors keep locks and backups under names that begin with a dot. */
	strlist_sort_unique(&names);
	for (size_t i = 0; i < names.count; i++) {
		struct formatted file = text_printf("%s/%s", directory.text, names.items[i]);

		if (names.items[i][0] != '.' && text_ends_with(file.text, ".conf"))
			mistakes_note(&mistakes, load_file(config, file.text, false, error), error);
	}

	check_sessions(config, &mistakes);
	return mistakes_report(&mistakes, error);
}

/* Runs after all lines are read, since a later line may define a probe or set ignore-missing. */
static void check_against_kernel(const struct session_config *session,
				 const struct tracing *tracing, struct mistakes *mistakes)
{
	CLEANUP(catalog_clear) struct catalog catalog = { 0 };
	struct error cause;
	bool known = resolve_load_catalog(&catalog, tracing, session->settings, PROBE_GROUP_PREFIX,
					  &cause) == 0;

	for (size_t i = 0; known && i < session->options.count / 2; i++)
		if (resolve_check_option(session->settings, session->options.items[2 * i],
					 session->options.items[2 * i + 1], &catalog, &cause) < 0)
			mistakes_add_at(mistakes, session->places.items[i], &cause);
}

void config_try_session(const struct session_config *session, enum dry_run_purpose purpose,
			const char *tracefs, struct mistakes *mistakes)
{
	const struct strlist *places = &session->places;
	struct error cause;

	if (!places->count || dry_run(&session->options, purpose, tracefs, &cause) == 0)
		return;

	cause.usage = cause.code != ENOMEM;
	mistakes_add_at(mistakes, places->items[places->count - 1], &cause);
}

static int check_output(const char *output, struct error *error)
{
	CLEANUP(location_close) struct location location = { .dir_fd = -1 };

	if (location_open(&location, -1, output, false, error) < 0)
		return -1;
	if (faccessat(location.dir_fd, ".", W_OK | X_OK, 0) < 0)
		return error_errno(error, "cannot write beside %s", output);
	return 0;
}

static void check_program(const struct session_config *session, const char *key,
			  const struct strlist *words, struct mistakes *mistakes)
{
	struct stat program;

	errno = EISDIR;
	if (words->count && (stat(words->items[0], &program) < 0 || S_ISDIR(program.st_mode) ||
			     access(words->items[0], X_OK) < 0))
		mistakes_add(mistakes, "[session %s] %s: cannot run %s: %s", session->name, key,
			     words->items[0], strerror(errno));
}

/* Only root could tell what the service may write and run. */
static void check_paths(const struct session_config *session, struct mistakes *mistakes)
{
	struct error cause;

	if (geteuid() != 0)
		return;
	if (session->settings->output && check_output(session->settings->output, &cause) < 0)
		mistakes_add(mistakes, "[session %s] output: %s", session->name, cause.message);

	check_program(session, "on-complete", &session->hook, mistakes);
	check_program(session, "send-to", &session->settings->send_to, mistakes);
}

int config_check_room(const struct config *config, size_t sessions, uint64_t memory,
		      struct error *error)
{
	if (sessions > config->max_sessions)
		return error_usage(error, "%zu sessions would run, and max-sessions is %zu",
				   sessions, config->max_sessions);
	if (memory > config->max_buffer_memory)
		return error_usage(
			error,
			"the sessions would need %s for their buffers, and max-buffer-memory is %s",
			units_size(memory).text, units_size(config->max_buffer_memory).text);
	return 0;
}

uint64_t config_session_memory(const struct session_config *session)
{
	return settings_memory(session->settings, (uint32_t)sysconf(_SC_NPROCESSORS_ONLN));
}

static int check_autostart_fits(const struct config *config, struct error *error)
{
	uint64_t memory = 0;
	size_t count = 0;

	for (size_t i = 0; i < config->session_count; i++) {
		count += config->sessions[i].autostart;
		memory += config->sessions[i].autostart ?
				  config_session_memory(&config->sessions[i]) :
				  0;
	}
	return config_check_room(config, count, memory, error);
}

int config_load_for_kernel(struct config *config, const char *path, const char *tracefs,
			   struct error *error)
{
	struct mistakes mistakes = { 0 };
	CLEANUP(tracing_close) struct tracing tracing = { .fd = -1 };

	mistakes_note(&mistakes, config_load(config, path, error), error);
	if (tracing_open(&tracing, tracefs, IGNORE_ERROR) == 0)
		for (size_t i = 0; i < config->session_count; i++)
			check_against_kernel(&config->sessions[i], &tracing, &mistakes);

	for (size_t i = 0; i < config->session_count; i++)
		check_paths(&config->sessions[i], &mistakes);
	mistakes_note(&mistakes, check_autostart_fits(config, error), error);

	return mistakes_report(&mistakes, error);
}

int config_check(struct config *config, const char *path, const char *tracefs, struct error *error)
{
	struct mistakes mistakes = { 0 };

	if (config_load_for_kernel(config, path, tracefs, error) < 0)
		return -1;

	for (size_t i = 0; i < config->session_count; i++)
		config_try_session(&config->sessions[i],
				   config->sessions[i].autostart ? DRY_RUN_START :
								   DRY_RUN_LATER_START,
				   tracefs, &mistakes);
	return mistakes_report(&mistakes, error);
}
