/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* flyrecd's command line: parses the flags, loads the configuration and runs the daemon. */
#include <errno.h>
#include <getopt.h>
#include <malloc.h>
#include <stdio.h>
#include <syslog.h>

#include "base/io.h"
#include "base/mistakes.h"
#include "base/text.h"
#include "base/units.h"
#include "base/version.h"
#include "core/log.h"
#include "daemon.h"
#include "protocol/protocol.h"
#include "state/directory.h"

static const char help[] =
	"Usage: flyrecd [OPTIONS]\n"
	"Records ftrace events into trace.dat files, as flyrec and signals ask.\n"
	"\n"
	"  --config FILE    default: " CONFIG_DEFAULT_PATH ", and conf.d beside it\n"
	"  --socket PATH    default: $" SOCKET_VARIABLE ", or " DEFAULT_SOCKET "\n"
	"  --state-dir DIR  default: $" STATE_DIR_VARIABLE ", or " DEFAULT_STATE_DIR "\n"
	"  --tracefs DIR    default: /sys/kernel/tracing\n"
	"  --check-config   check the configuration, and exit\n"
	"  --help, --version\n";

enum action { ACTION_RUN, ACTION_CHECK, ACTION_HELP, ACTION_VERSION };

static const struct option flags[] = {
	{ "config", required_argument, NULL, 'c' },
	{ "socket", required_argument, NULL, 's' },
	{ "state-dir", required_argument, NULL, 'd' },
	{ "tracefs", required_argument, NULL, 't' },
	{ "owner-fd", required_argument, NULL, 'o' },
	{ "check-config", no_argument, NULL, 'k' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{ 0 },
};

static enum action parse_arguments(int argc, char **argv, struct runtime *runtime,
				   struct error *error)
{
	enum action action = ACTION_RUN;
	struct mistakes mistakes = { 0 };
	int64_t number = -1;
	int flag;

	while ((flag = getopt_long(argc, argv, ":hV", flags, NULL)) != -1) {
		if (flag == 'c')
			runtime->config_path = optarg;
		else if (flag == 's')
			runtime->socket_path = optarg;
		else if (flag == 'd')
			runtime->state_dir = optarg;
		else if (flag == 't')
			runtime->tracefs = optarg;
		else if (flag == 'o')
			mistakes_note(&mistakes, value_number(optarg, 0, INT_MAX, &number, error),
				      error);
		else if (flag == 'k')
			action = ACTION_CHECK;
		else if (flag == 'h')
			action = ACTION_HELP;
		else if (flag == 'V')
			action = ACTION_VERSION;
		else if (flag == ':')
			mistakes_add(&mistakes, "%s needs a value", argv[optind - 1]);
		else
			mistakes_add(&mistakes, "unknown flag %s; see `flyrecd --help`",
				     argv[optind - 1]);
	}

	if (optind < argc)
		mistakes_add(&mistakes, "unexpected argument '%s'; see `flyrecd --help`",
			     argv[optind]);
	if (!*runtime->state_dir)
		mistakes_add(&mistakes, "--state-dir needs a value");
	mistakes_report(&mistakes, error);
	runtime->owner_fd = (int)number;
	return action;
}

/* With its dynamic mmap threshold, glibc keeps the largest freed buffer in each thread's arena. */
static void tune_allocator(void)
{
#ifdef M_MMAP_THRESHOLD
	mallopt(M_MMAP_THRESHOLD, 128 * KIB);
	mallopt(M_ARENA_MAX, 2);
#endif
}

int main(int argc, char **argv)
{
	struct runtime runtime = {
		.socket_path = environment_or(SOCKET_VARIABLE, DEFAULT_SOCKET),
		.state_dir = environment_or(STATE_DIR_VARIABLE, DEFAULT_STATE_DIR),
	};
	struct error error = { 0 };
	enum action action = parse_arguments(argc, argv, &runtime, &error);
	int status = STATUS_DONE;

	if (action == ACTION_RUN)
		signals_hold();
	io_fill_standard_descriptors();
	tune_allocator();
	config_init(&runtime.config);

	/* At a start, events are not checked against the kernel: a module may add them later. */
	if (!error_is_set(&error) && action == ACTION_RUN && runtime_is_service(&runtime))
		config_load(&runtime.config, runtime.config_path, &error);
	if (!error_is_set(&error) && action == ACTION_CHECK)
		config_check(&runtime.config, runtime.config_path, runtime.tracefs, &error);

	if (error_is_set(&error)) {
		log_error(NULL, &error);
		status = error.code == ENOMEM ? STATUS_FAILED : STATUS_USAGE;
	} else if (action == ACTION_HELP) {
		fputs(help, stdout);
	} else if (action == ACTION_VERSION) {
		printf("flyrecd %s\n", build_version);
	} else if (action == ACTION_CHECK) {
		log_line(LOG_INFO, "the configuration is valid; sessions: %zu",
			 runtime.config.session_count);
	} else {
		if (runtime_is_service(&runtime))
			dry_run_clean_up(runtime.tracefs);
		status = daemon_run(&runtime);
	}

	config_clear(&runtime.config);
	return status;
}
