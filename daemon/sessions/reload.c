/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "sessions/reload.h"

#include <syslog.h>

#include "core/log.h"
#include "sessions/configured.h"

struct reload {
	struct reload_setup setup;
	uint64_t requested;
	uint64_t begun;
	uint64_t ended;
	struct error result;
	struct config loaded; /* the job owns these two while it runs */
	struct error error;
};

struct reload *reload_new(const struct reload_setup *setup, struct error *error)
{
	struct reload *reload = alloc_zeroed(sizeof(*reload), error);

	if (reload)
		reload->setup = *setup;
	return reload;
}

void reload_free(struct reload *reload)
{
	free(reload);
}

static void load(void *context)
{
	struct reload *reload = context;

	config_load_for_kernel(&reload->loaded, reload->setup.config_path, reload->setup.tracefs,
			       &reload->error);
}

static int apply(struct reload *reload, struct error *error)
{
	const struct reload_setup *setup = &reload->setup;
	struct config before = *setup->config;

	if (sessions_are_shutting_down(setup->sessions))
		return error_set(error, "the daemon is shutting down");
	if (configured_check_room(setup->sessions, &before, &reload->loaded, error) < 0)
		return -1;

	*setup->config = reload->loaded;
	reload->loaded = before;
	sessions_reconfigure(setup->sessions);
	configured_apply(setup->sessions, setup->wanted, &before, setup->config);
	setup->applied(setup->context);
	return 0;
}

static void conclude(struct reload *reload)
{
	reload->result = reload->error;
	reload->ended = reload->begun;
	config_clear(&reload->loaded);

	log_error(NULL, &reload->result);
	if (error_is_set(&reload->result))
		log_line(LOG_ERR, "keeping the earlier configuration");
	else
		log_line(LOG_INFO, "reloaded the configuration");
}

static void begin(struct reload *reload);

static void after_loading(void *context)
{
	struct reload *reload = context;

	if (!error_is_set(&reload->error))
		apply(reload, &reload->error);
	conclude(reload);
	if (reload->requested > reload->begun)
		begin(reload);
}

static void begin(struct reload *reload)
{
	reload->begun = reload->requested;
	reload->error = (struct error){ 0 };
	config_init(&reload->loaded);
	if (loop_start_job(reload->setup.loop, load, after_loading, reload, &reload->error) < 0)
		conclude(reload);
}

uint64_t reload_request(struct reload *reload)
{
	uint64_t ticket = ++reload->requested;

	if (reload->begun == reload->ended)
		begin(reload);
	return ticket;
}

const struct error *reload_result(const struct reload *reload, uint64_t ticket)
{
	return reload->ended >= ticket ? &reload->result : NULL;
}
