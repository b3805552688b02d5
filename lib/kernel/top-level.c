/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/top-level.h"

#include <inttypes.h>

#include "base/cpus.h"
#include "base/text.h"
#include "kernel/controls.h"

static bool traces_nothing(const struct tracing *tracing)
{
	return control_is_at(tracing, "", "current_tracer", "nop") &&
	       control_is_at(tracing, "", "events/enable", "0");
}

static uint64_t count_written(const struct tracing *tracing)
{
	static const char *const labels[] = { "entries: ", "overrun: ", "read events: " };
	uint64_t total = 0;
	struct cpus online;

	cpus_read("online", &online);
	for (uint32_t cpu = 0; cpu < HEADER_MAX_CPUS; cpu++) {
		CLEANUP(buffer_clear) struct buffer stats = { 0 };

		if (!cpus_has(&online, cpu))
			continue;

		tracing_read(tracing, text_printf("per_cpu/cpu%" PRIu32 "/stats", cpu).text, &stats,
			     IGNORE_ERROR);
		for (size_t i = 0; i < ARRAY_SIZE(labels); i++) {
			uint64_t count = 0;

			text_find_number(buffer_text(&stats), labels[i], &count);
			total += count;
		}
	}
	return total;
}

struct top_level_state top_level_read(const struct tracing *tracing)
{
	if (!control_is_at(tracing, "", "tracing_on", "1") || !traces_nothing(tracing))
		return (struct top_level_state){ 0 };
	return (struct top_level_state){ .idle = true, .written = count_written(tracing) };
}

bool top_level_was_used(const struct tracing *tracing, const struct top_level_state *before)
{
	if (!before->idle)
		return false;
	if (count_written(tracing) <= before->written &&
	    control_is_at(tracing, "", "tracing_on", "1"))
		return false;
	return traces_nothing(tracing);
}
