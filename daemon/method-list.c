/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/jsonx.h"
#include "job.h"
#include "kernel/catalog.h"
#include "methods.h"

#define LONGEST_GLOB 512

struct listing {
	struct call *call;
	struct strlist items;
	json_t *found;
	struct error error;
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

static void read_catalog(void *context)
{
	struct listing *listing = context;
	const struct request *request = &listing->call->request;
	const char *glob = request_text(request, "glob");
	struct tracing tracing;

	if (tracing_open(&tracing, listing->call->daemon->tracefs, &listing->error) == 0)
		catalog_list(&tracing, request_text(request, "kind"), &listing->items,
			     &listing->error);
	tracing_close(&tracing);

	listing->found = json_array();
	for (size_t i = 0; i < listing->items.count; i++)
		if (matches(glob, listing->items.items[i]))
			listing->found =
				jsonx_append(listing->found, jsonx_text(listing->items.items[i]));
	strlist_clear(&listing->items);
}

static void reply(void *context)
{
	struct listing *listing = context;

	listing->call->job_count--;
	if (error_is_set(&listing->error))
		call_fail(listing->call, &listing->error);
	else
		call_reply(listing->call, json_pack("{s:O}", "items", listing->found));

	json_decref(listing->found);
	free(listing);
}

void method_list(struct call *call)
{
	const char *glob = request_text(&call->request, "glob");
	struct listing *listing = calloc(1, sizeof(*listing));
	struct error error = { 0 };

	if (!listing) {
		error_no_memory(&error);
	} else if (glob && strlen(glob) > LONGEST_GLOB) {
		error_usage(&error, "the glob is longer than %d bytes", LONGEST_GLOB);
	} else {
		listing->call = call;
		if (job_start(call->daemon, read_catalog, reply, listing, &error) == 0) {
			call->job_count++;
			return;
		}
	}

	free(listing);
	call_fail(call, &error);
}
