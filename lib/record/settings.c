/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "record/settings.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kernel/selection.h"

#define DEFAULT_BUFFER_SIZE (1408 * KIB)
#define DEFAULT_SYNC_INTERVAL_MS 1000

uint64_t machine_memory(void)
{
	return (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
}

void settings_init(struct settings *settings)
{
	uint64_t affordable_queue = round_up(machine_memory() / 128, 2 * MIB);

	*settings = (struct settings){
		.buffer_size = DEFAULT_BUFFER_SIZE,
		.symbols = true,
		.sync_interval_ms = DEFAULT_SYNC_INTERVAL_MS,
		.min_free = MIN_FREE_DEFAULT,
		.queue_size = MIN(affordable_queue, 64 * MIB),
	};
}

void settings_clear(struct settings *settings)
{
	strlist_clear(&settings->events);
	free(settings->clock);
	free(settings->output);
	*settings = (struct settings){ 0 };
}

/* A kernel that lacks one of these systems records the other. */
static int choose_default_events(const struct catalog *catalog, struct strlist *events,
				 struct error *error)
{
	static const char *const patterns[] = { "sched:*", "irq:*" };

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++) {
		struct error cause = { 0 };

		if (selection_add(&catalog->events, patterns[i], events, &cause) < 0 &&
		    !cause.usage)
			return error_no_memory(error);
	}

	if (!events->count)
		return error_usage(error, "this kernel has no sched or irq events; choose others");
	return 0;
}

int settings_resolve(const struct settings *settings, const struct catalog *catalog,
		     struct strlist *events, struct error *error)
{
	int result = settings->events.count ? 0 : choose_default_events(catalog, events, error);

	for (size_t i = 0; i < settings->events.count; i++)
		result |= selection_add(&catalog->events, settings->events.items[i], events, error);
	if (settings->clock)
		result |= catalog_check_clock(catalog, settings->clock, error);
	return result;
}

uint64_t settings_memory(const struct settings *settings, uint32_t cpus)
{
	return settings->buffer_size * cpus + settings->queue_size;
}

int session_name_check(const char *name, struct error *error)
{
	size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				     "0123456789_.-");

	if (length && length <= SESSION_NAME_MAX && !name[length] && !strchr(".-", name[0]))
		return 0;

	return error_usage(error,
			   "'%.64s' cannot name a session: use up to %d letters, digits, '_', '.' "
			   "and '-', and begin with neither '.' nor '-'",
			   name, SESSION_NAME_MAX);
}
