/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "sessions/wanted-store.h"

#include <syslog.h>

#include "core/log.h"

struct wanted_store {
	struct runtime *runtime;
	const char *name;
	void (*on_idle)(void *);
	void *context;

	const struct wanted_record *record;
	bool is_stale;
	bool is_busy;
	struct buffer text; /* the job owns these two while it is busy */
	struct error error;
};

struct wanted_store *wanted_store_new(struct runtime *runtime, const char *name,
				      void (*on_idle)(void *), void *context)
{
	struct wanted_store *store = malloc(sizeof(*store));

	if (store)
		*store = (struct wanted_store){ runtime, name, on_idle, .context = context };
	return store;
}

void wanted_store_free(struct wanted_store *store)
{
	if (store)
		buffer_clear(&store->text);
	free(store);
}

static void write_file(void *context)
{
	struct wanted_store *store = context;

	wanted_file_store(store->runtime->state_dir, store->name, &store->text, &store->error);
}

static void after_writing(void *context)
{
	struct wanted_store *store = context;

	store->is_busy = false;
	if (error_is_set(&store->error))
		log_line(LOG_ERR,
			 "%s: the next flyrecd may not know whether this session is wanted: %s",
			 store->name, store->error.message);

	if (store->is_stale)
		wanted_store_write(store, store->record);
	else
		store->on_idle(store->context);
}

void wanted_store_write(struct wanted_store *store, const struct wanted_record *record)
{
	struct error error;

	store->record = record;
	store->is_stale = store->is_busy;
	if (store->is_busy)
		return;

	buffer_clear(&store->text);
	store->error = (struct error){ 0 };
	if (record)
		wanted_record_encode(record, &store->text);
	store->is_busy =
		loop_start_job(store->runtime->loop, write_file, after_writing, store, &error) == 0;
	if (!store->is_busy)
		log_error(store->name, &error);
}

bool wanted_store_is_busy(const struct wanted_store *store)
{
	return store->is_busy;
}
