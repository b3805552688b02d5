/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* List, ListPresets and ListFiles. They read what may be slow, so they run in a job. */
#include <fnmatch.h>
#include <string.h>

#include "base/jsonx.h"
#include "base/text.h"
#include "kernel/event-fields.h"
#include "methods/methods.h"
#include "options/preset.h"
#include "protocol/protocol.h"
#include "state/file-index.h"
#include "varlink/call.h"

#define LONGEST_GLOB 512

struct search {
	const struct call *call;
	struct file_index index;
	json_t *found;
};

/* An event is also found by its system alone, or by its name alone. */
static bool matches(const char *glob, char *item)
{
	char *separator = strchr(item, ':');
	bool found = !glob || fnmatch(glob, item, 0) == 0;

	if (!found && separator) {
		*separator = '\0';
		found = fnmatch(glob, item, 0) == 0 || fnmatch(glob, separator + 1, 0) == 0;
		*separator = ':';
	}
	return found;
}

static json_t *list_catalog(const struct call *call, UNUSED void *state, struct error *error)
{
	const struct services *services = call_context(call);
	json_t *found = json_array();
	CLEANUP(strlist_clear) struct strlist items = { 0 };
	const char *kind = call_text(call, "kind"), *glob = call_text(call, "glob");
	bool of_fields = strcmp(kind, "fields") == 0;
	struct tracing tracing;

	if (tracing_open(&tracing, services->runtime->tracefs, error) == 0) {
		if (of_fields)
			event_fields_list(&tracing, glob, &items, error);
		else
			catalog_list(&tracing, kind, &items, error);
	}
	tracing_close(&tracing);

	for (size_t i = 0; i < items.count; i++)
		if (of_fields || matches(glob, items.items[i]))
			found = jsonx_append(found, jsonx_text(items.items[i]));
	return found;
}

static json_t *describe_preset_event(const struct preset_event *event, const char *reason,
				     const struct tracing *tracing, const struct strlist *available)
{
	CLEANUP(buffer_clear) struct buffer lacking = { 0 };
	struct preset_event fitted = preset_event_fit(event, tracing, available, &lacking);

	if (lacking.failed)
		return NULL;

	/* clang-format off */
	return json_pack("{s:s, s:s, s:b, s:s?, s:s?, s:s?}",
		"event", event->name,
		"reason", reason,
		"recorded", fitted.name != NULL,
		"filter", fitted.filter,
		"stack_filter", fitted.stack_filter,
		"lacks", lacking.data);
	/* clang-format on */
}

static json_t *describe_preset(const struct preset *preset, const struct tracing *tracing,
			       const struct strlist *available)
{
	json_t *events = json_array();

	for (const struct preset_group *group = preset->groups; group->reason; group++)
		for (const struct preset_event *event = group->events; event->name; event++)
			events = jsonx_append(events, describe_preset_event(event, group->reason,
									    tracing, available));
	return json_pack("{s:s, s:s, s:o}", "name", preset->name, "summary", preset->summary,
			 "events", events);
}

static json_t *list_presets(const struct call *call, UNUSED void *state, struct error *error)
{
	const struct services *services = call_context(call);
	const char *glob = call_text(call, "glob");
	CLEANUP(strlist_clear) struct strlist available = { 0 };
	CLEANUP(tracing_close) struct tracing tracing;
	json_t *found = json_array();

	if (tracing_open(&tracing, services->runtime->tracefs, error) < 0 ||
	    catalog_list(&tracing, "events", &available, error) < 0)
		return found;

	for (size_t i = 0; i < preset_count; i++)
		if (!glob || fnmatch(glob, presets[i].name, 0) == 0)
			found = jsonx_append(found,
					     describe_preset(&presets[i], &tracing, &available));
	return found;
}

static bool is_listed(const struct call *call, const struct indexed_file *file)
{
	const char *glob = call_text(call, "glob");

	if (credentials_are_restricted(call_peer(call)) && file->owner != call_peer(call)->uid &&
	    !credentials_have_group(call_peer(call), file->group))
		return false;
	return !glob || fnmatch(glob, file->session, 0) == 0 ||
	       fnmatch(glob, path_name(file->path), 0) == 0;
}

static json_t *describe_file(const struct indexed_file *file)
{
	/* clang-format off */
	return json_pack("{s:s, s:o, s:I, s:I, s:I, s:I, s:I, s:b, s:s, s:o, s:I, s:b}",
		"name", file->session,
		"file", jsonx_text(file->path),
		"sequence", (json_int_t)file->sequence,
		"time", (json_int_t)file->modified,
		"bytes", (json_int_t)file->bytes,
		"events", (json_int_t)file->events,
		"lost", (json_int_t)file->lost,
		"lost_exact", file->lost_exact,
		"reason", file->reason,
		"trigger", jsonx_text_or_null(file->trigger),
		"owner", (json_int_t)file->owner,
		"awaits_hook", file->pending);
	/* clang-format on */
}

static int find_as_caller(void *context, UNUSED struct error *error)
{
	struct search *search = context;

	for (size_t i = 0; i < search->index.count; i++) {
		struct indexed_file *file = &search->index.files[i];
		CLEANUP(location_close) struct location location = { .dir_fd = -1 };

		if (is_listed(search->call, file))
			file->presence = indexed_file_find(file, NULL, &location);
		if (file->presence == FILE_PRESENT)
			search->found = jsonx_append(search->found, describe_file(file));
	}
	return 0;
}

static json_t *list_files(const struct call *call, UNUSED void *state, struct error *error)
{
	const struct services *services = call_context(call);
	struct search search = { .call = call, .found = json_array() };
	struct file_index *index = &search.index;

	if (file_index_load(index, services->runtime->state_dir, NULL, error) == 0)
		credentials_run(call_peer(call), find_as_caller, &search, error);

	for (size_t i = 0; i < index->count; i++)
		if (index->files[i].presence == FILE_GONE && !index->files[i].pending)
			file_index_forget(index, &index->files[i]);
	file_index_clear(index);
	return search.found;
}

static void list(struct call *call, const char *key, call_work_fn *work)
{
	const char *glob = call_text(call, "glob");

	if (glob && strlen(glob) > LONGEST_GLOB)
		call_refuse(call, REFUSAL_BAD_REQUEST, "the glob is longer than %d bytes",
			    LONGEST_GLOB);
	else
		call_reply_from_job(call, key, work, NULL, NULL);
}

void method_list(struct call *call)
{
	list(call, "items", list_catalog);
}

void method_list_presets(struct call *call)
{
	list(call, "presets", list_presets);
}

void method_list_files(struct call *call)
{
	list(call, "files", list_files);
}
