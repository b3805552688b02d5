/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The notes that change while a file is recorded: coverage, mappings and the time of day. */
#include "base/units.h"
#include "capture/metadata-private.h"

#define LARGEST_QUIET_DATE_STEP_US 1000000

void metadata_encode_coverage(const struct metadata *metadata, struct buffer *out)
{
	if (metadata->setup.coverage && !metadata->frozen)
		coverage_log_encode(metadata->setup.coverage, out);
}

void metadata_encode_options(const struct metadata *metadata, struct buffer *out)
{
	process_maps_encode(metadata->process_maps, out);
}

void metadata_save_notes(const struct metadata *metadata, struct buffer *out)
{
	CLEANUP(wall_clock_clear) struct wall_clock clock = { 0 };

	time_of_day_get(metadata->time_of_day, false, &clock);
	wall_clock_encode(&clock, false, out);
	coverage_log_encode(metadata->setup.coverage, out);
}

uint64_t metadata_notes_edition(const struct metadata *metadata)
{
	return coverage_log_edition(metadata->setup.coverage) +
	       time_of_day_edition(metadata->time_of_day);
}

void metadata_restore_notes(struct metadata *metadata, const char *text)
{
	CLEANUP(wall_clock_clear) struct wall_clock clock = { 0 };

	coverage_log_restore(metadata->setup.coverage, text);
	wall_clock_decode(text, &clock);
	time_of_day_restore(metadata->time_of_day, &clock);
}

void metadata_update_notes(const struct metadata *metadata, struct part *part)
{
	CLEANUP(buffer_clear) struct buffer coverage = { 0 }, options = { 0 };

	metadata_encode_coverage(metadata, &coverage);
	metadata_encode_options(metadata, &options);
	part_set_coverage(part, &coverage);
	part_set_other_options(part, &options);
}

void metadata_update_date(struct metadata *metadata, struct part *part, bool closing,
			  struct progress *progress)
{
	struct wall_point now = time_of_day_measure(metadata->time_of_day);
	CLEANUP(wall_clock_clear) struct wall_clock wall_clock = { 0 };
	int64_t *date_us = &metadata->description.date_us, step;

	time_of_day_get(metadata->time_of_day, closing, &wall_clock);
	part_set_wall_clock(part, &wall_clock);
	if (!metadata->setup.date || metadata->frozen)
		return;
	if (!now.time) {
		progress_warn(progress,
			      "the time of day may be stale: cannot read the buffer's clock");
		return;
	}

	*date_us = wall_point_offset(now) / 1000;
	step = llabs(*date_us - part_header(part)->date_us);
	part_set_date(part, *date_us);
	if (closing && step > LARGEST_QUIET_DATE_STEP_US)
		progress_warn(
			progress,
			"the time of day moved by %s against the trace's clock; this file shows it as it was at the end",
			units_duration((uint64_t)step / 1000).text);
}
