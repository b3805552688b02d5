/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/catalog.h"

#include <errno.h>
#include <string.h>

#include "base/io.h"
#include "base/text.h"
#include "kernel/probes.h"

static const struct listing {
	const char *kind;
	const char *file;
	const char *separators; /* NULL if @file is a directory */
} listings[] = {
	{ "events", "available_events", "\n" }, { "tracers", "available_tracers", " \n" },
	{ "clocks", "trace_clock", " []\n" },	{ "functions", "available_filter_functions", "\n" },
	{ "options", "options", NULL },
};

static bool is_sessions_probe(const char *event, UNUSED const void *context)
{
	return text_starts_with(event, PROBE_GROUP_PREFIX) ||
	       text_starts_with(event, SYNTHETIC_SYSTEM ":" PROBE_GROUP_PREFIX);
}

static int read_listing(const struct tracing *tracing, const struct listing *listing,
			struct strlist *out, struct error *error)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };

	if (!listing->separators) {
		if (io_list_directory(tracing->fd, listing->file, out) < 0)
			return error_errno(error, "cannot list %s in tracefs", listing->file);
		return 0;
	}

	if (tracing_read(tracing, listing->file, &text, error) < 0) {
		if (error->code == ENOENT)
			error_set(error, "this kernel offers no %s: its tracefs has no %s",
				  listing->kind, listing->file);
		return -1;
	}
	if (strlist_add_split(out, buffer_text(&text), listing->separators) < 0)
		return error_no_memory(error);
	if (listing == &listings[0])
		strlist_remove_if(out, is_sessions_probe, NULL);

	return 0;
}

int catalog_list(const struct tracing *tracing, const char *kind, struct strlist *out,
		 struct error *error)
{
	for (size_t i = 0; i < ARRAY_SIZE(listings); i++) {
		if (strcmp(kind, listings[i].kind) != 0)
			continue;
		if (read_listing(tracing, &listings[i], out, error) < 0)
			return -1;

		strlist_sort_unique(out);
		return 0;
	}

	return error_usage(
		error,
		"cannot list '%s': choose events, fields, tracers, clocks, functions, options, presets or files",
		kind);
}

int catalog_load(struct catalog *catalog, const struct tracing *tracing, struct error *error)
{
	if (catalog_list(tracing, "events", &catalog->events, error) < 0 ||
	    catalog_list(tracing, "tracers", &catalog->tracers, error) < 0)
		return -1;
	return catalog_list(tracing, "clocks", &catalog->clocks, error);
}

void catalog_clear(struct catalog *catalog)
{
	strlist_clear(&catalog->events);
	strlist_clear(&catalog->tracers);
	strlist_clear(&catalog->clocks);
}

int catalog_check(const char *what, const struct strlist *offered, const char *name,
		  struct error *error)
{
	if (strlist_contains(offered, name))
		return 0;

	error_usage(error, "no such %s '%s'; this kernel has", what, name);
	for (size_t i = 0; i < offered->count; i++)
		error_append(error, "%s %s", i ? "," : "", offered->items[i]);
	return -1;
}
