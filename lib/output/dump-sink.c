/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A trace has its sizes first, so this sink notes where the pages are and writes at the close. */
#include "output/file-sink.h"

struct dump_sink {
	struct sink sink;
	struct dump_sink_setup setup;
	struct metadata *metadata;
	struct pages *streams;
	const struct checkpoint *counts;
};

static int take_metadata(struct sink *base, struct metadata *metadata, struct error *error)
{
	struct dump_sink *sink = (struct dump_sink *)base;

	sink->metadata = metadata;
	if (!sink->streams)
		sink->streams = calloc(metadata_description(metadata)->stream_count,
				       sizeof(*sink->streams));
	return sink->streams ? 0 : error_no_memory(error);
}

static ssize_t take_pages(struct sink *base, const struct pages *pages, UNUSED struct error *error)
{
	((struct dump_sink *)base)->streams[pages->stream] = *pages;
	return (ssize_t)pages->size;
}

static int take_checkpoint(struct sink *base, const struct checkpoint *checkpoint,
			   UNUSED struct error *error)
{
	((struct dump_sink *)base)->counts = checkpoint;
	return 0;
}

static int write_file(const struct dump_sink *sink, struct part *part, struct error *error)
{
	const struct dump_sink_setup *setup = &sink->setup;
	int result;

	if (part_names(part) != metadata_names(sink->metadata) &&
	    names_add_all(part_names(part), metadata_names(sink->metadata)) < 0)
		return error_no_memory(error);

	progress_set_file(setup->progress, part_location(part)->path, 0);
	metadata_update_date(sink->metadata, part, true, setup->progress);
	series_note_gap(setup->series, part);
	metadata_update_notes(sink->metadata, part);
	part_set_pages(part, sink->streams);
	part_set_metadata(part, metadata_hold(sink->metadata));
	result = part_measure_dump(part, error);
	if (result == 0 && series_other_is_counted(setup->series))
		series_make_room(setup->series, part_dump_size(part));
	if (result == 0)
		result = part_write_dump(part, sink->counts, !setup->whole_only, error);
	if (result == 0)
		result = part_finish(part, error);
	metadata_release(sink->metadata);
	return result;
}

static bool close_sink(struct sink *base, const struct sink_end *end)
{
	struct dump_sink *sink = (struct dump_sink *)base;
	const struct dump_sink_setup *setup = &sink->setup;
	struct part *part = NULL;
	struct error error;
	bool complete;

	error_no_memory(&error);
	if (sink->streams)
		part = series_open_other(setup->series, sink->metadata, setup->order,
					 setup->destination, setup->progress, &error);
	if (part)
		part_set_trigger(part, end->trigger);

	complete = part && write_file(sink, part, &error) == 0;
	if (!complete) {
		part_remove(part);
		progress_set_file(setup->progress, "", 0);
	}

	if (!complete && setup->refusal) {
		*setup->refusal = error;
		series_withdraw_other(setup->series);
	} else {
		if (!complete)
			progress_fail(setup->progress, &error);
		series_publish_dump(setup->series, complete ? part : NULL, setup->progress,
				    setup->order);
	}

	part_free(part);
	free(sink->streams);
	free(sink);
	return complete;
}

struct sink *dump_sink_new(const struct dump_sink_setup *setup, struct error *error)
{
	static const struct sink_ops ops = { .metadata = take_metadata,
					     .pages = take_pages,
					     .checkpoint = take_checkpoint,
					     .close = close_sink };
	struct dump_sink *sink = alloc_zeroed(sizeof(*sink), error);

	if (!sink)
		return NULL;

	*sink = (struct dump_sink){ { .ops = &ops }, .setup = *setup };
	return &sink->sink;
}
