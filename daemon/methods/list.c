/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/jsonx.h"
#include "kernel/catalog.h"
#include "methods/methods.h"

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

	call_conclude_job(listing->call, "items", listing->found, &listing->error);
	free(listing);
}

void method_list(struct call *call)
{
	struct listing *listing = calloc(1, sizeof(*listing));

	if (listing)
		listing->call = call;
	if (call_start_job(call, read_catalog, reply, listing) < 0)
		free(listing);
}
