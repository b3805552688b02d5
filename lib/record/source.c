/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "record/source.h"

#include <errno.h>

#include "base/text.h"

/* Whatever happens after the first look at /proc is an event, and so outranks it. */
#define TIME_OF_GUESSES 0
#define TIME_OF_FIRST_SCAN 1
#define TIME_OF_LAST_SCAN UINT64_MAX

/* No session can have '+' in its name, so the second instance is never another's first. */
#define NAMES_SUFFIX "+names"

struct instance_name {
	char text[SESSION_NAME_MAX + 32];
};

static struct instance_name instance_name(const char *session, const char *suffix)
{
	struct instance_name name;

	text_format(name.text, sizeof(name.text), "flyrec-%s%s", session, suffix);
	return name;
}

void source_init(struct source *source, struct names *names, struct progress *progress)
{
	*source = (struct source){ .tracing.fd = -1, .names = names, .progress = progress };
}

int source_check(struct source *source, const char *tracefs, const char *name,
		 const struct settings *settings, struct strlist *events, struct error *error)
{
	const struct tracing *tracing = &source->tracing;
	struct catalog catalog = { 0 };
	int result = -1;

	if (tracing_open(&source->tracing, tracefs, error) == 0 &&
	    catalog_load(&catalog, tracing, error) == 0 &&
	    settings_resolve(settings, &catalog, events, error) == 0 &&
	    instance_check_absent(tracing, instance_name(name, "").text, error) == 0)
		result = instance_check_absent(tracing, instance_name(name, NAMES_SUFFIX).text,
					       error);

	catalog_clear(&catalog);
	return result;
}

static void note_name(void *names, uint32_t pid, const char *name, uint64_t time)
{
	names_set(names, pid, name, time);
}

static void warn_of_names(struct source *source, const char *cause)
{
	progress_warn(source->progress, "short-lived tasks may lack their names: %s", cause);
}

static int open_rings(struct source *source, struct error *error)
{
	if (instance_get_buffer_size(source->instance, &source->buffer_size, error) < 0)
		return -1;

	source->buffer_size = MAX(source->buffer_size, KIB);
	progress_hold(source->progress)->buffer_size = source->buffer_size;
	progress_release(source->progress);
	return rings_open(&source->rings, source->instance, error);
}

static void open_tasks(struct source *source)
{
	struct error error;

	source->tasks = tasks_open(source->names_instance, note_name, source->names, &error);
	if (!source->tasks)
		warn_of_names(source, error.message);
}

static int watch_tasks(struct source *source, struct ledger *ledger, struct error *error)
{
	struct error cause;

	source->names_instance = instance_create(
		&source->tracing, instance_name(ledger->facts.name, NAMES_SUFFIX).text, error);
	if (!source->names_instance)
		return -1;

	ledger->facts.names_instance_id = instance_id(source->names_instance);
	if (ledger_update(ledger, false, error) < 0)
		return -1;

	if (tasks_prepare(source->names_instance, &cause) == 0)
		open_tasks(source);
	else
		warn_of_names(source, cause.message);

	tasks_scan_proc(note_name, source->names, TIME_OF_FIRST_SCAN);
	return 0;
}

int source_create(struct source *source, const struct settings *settings,
		  const struct strlist *events, struct ledger *ledger, struct error *error)
{
	struct instance *instance = instance_create(
		&source->tracing, instance_name(ledger->facts.name, "").text, error);

	if (!instance)
		return -1;

	source->instance = instance;
	ledger->facts.instance_id = instance_id(instance);
	if (ledger_update(ledger, false, error) < 0)
		return -1;

	if (settings->subbuffer_size &&
	    instance_set_subbuffer_size(instance, settings->subbuffer_size, error) < 0)
		return -1;
	if (settings->clock && instance_set_clock(instance, settings->clock, error) < 0)
		return -1;
	if (instance_set_buffer_size(instance, settings->buffer_size, error) < 0 ||
	    instance_enable_events(instance, events, error) < 0 || open_rings(source, error) < 0)
		return -1;

	return watch_tasks(source, ledger, error);
}

static int adopt_instance(struct source *source, struct instance **instance, const char *name,
			  uint64_t id, struct error *error)
{
	*instance = instance_adopt(&source->tracing, name, id, error);
	if (!*instance)
		return error->code == ENOENT ? 0 : -1;
	return instance_set_tracing(*instance, false, error);
}

int source_adopt(struct source *source, const char *tracefs, const struct ledger_facts *facts,
		 struct error *error)
{
	if (tracing_open(&source->tracing, tracefs, error) < 0 ||
	    adopt_instance(source, &source->instance, instance_name(facts->name, "").text,
			   facts->instance_id, error) < 0 ||
	    adopt_instance(source, &source->names_instance,
			   instance_name(facts->name, NAMES_SUFFIX).text, facts->names_instance_id,
			   error) < 0)
		return -1;

	if (!facts->started)
		return 0;
	if (source->names_instance)
		open_tasks(source);
	return source->instance ? open_rings(source, error) : 0;
}

void source_complete_names(struct source *source)
{
	struct buffer saved = { 0 };
	struct error ignored;

	if (source->tasks)
		tasks_collect(source->tasks);
	if (names_incomplete(source->names))
		warn_of_names(source, "out of memory");
	if (source->tasks && !tasks_missed_some(source->tasks))
		return;

	if (source->tasks)
		warn_of_names(source, "they came and went faster than they could be noted");
	tasks_scan_proc(note_name, source->names, TIME_OF_LAST_SCAN);
	if (tracing_read(&source->tracing, "saved_cmdlines", &saved, &ignored) == 0)
		names_parse(source->names, buffer_text(&saved), TIME_OF_GUESSES);
	buffer_clear(&saved);
}

int source_remove(struct source *source, struct error *error)
{
	int result;

	tasks_close(source->tasks);
	rings_close(&source->rings);
	result = instance_remove(source->names_instance, error);
	result |= instance_remove(source->instance, error);
	tracing_close(&source->tracing);
	source_init(source, source->names, source->progress);
	return result;
}
