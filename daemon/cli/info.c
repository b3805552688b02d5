/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <inttypes.h>

#include "cli/info-text.h"
#include "cli/print.h"
#include "cli/reading.h"
#include "format/survey.h"
#include "render/summary-json.h"

static bool has_events_without_format(const struct summary *summary)
{
	for (uint32_t id = 0; id < EVENT_IDS; id++)
		if (counts_get(&summary->events_by_id, id) && !trace_set_type(summary->set, id))
			return true;
	return false;
}

/* The pages have just been read, and are read again only if something was wrong with them. */
static uint64_t count_faults(struct reading *reading, const struct source_file *file, bool in_pages)
{
	CLEANUP(survey_clear) struct survey survey;

	if ((in_pages ? survey_file(&survey, file->trace.fd, &reading->meter, IGNORE_ERROR) :
			survey_open(&survey, file->trace.fd, IGNORE_ERROR)) < 0)
		return 0;

	if (survey.trailing_bytes)
		sources_warn(&reading->sources,
			     "%" PRIu64 " trailing bytes, from offset %" PRIu64
			     ", are no part of the trace and were not counted",
			     survey.trailing_bytes, survey.trace.size - survey.trailing_bytes);
	if (survey.fault_count > (survey.trailing_bytes ? 1U : 0U))
		sources_warn(
			&reading->sources,
			"%s has faults, so these counts may be short; `flyrec verify` names them",
			reading->sources.count > 1 ? file->name : "the file");
	return survey.fault_count;
}

static json_t *describe(struct reading *reading, const struct summary *summary)
{
	bool in_pages = summary->met_damage || has_events_without_format(summary);
	json_auto_t *info = summary_describe(summary);
	size_t count;
	const struct source_file *const *files = trace_set_files(reading->set, &count);
	uint64_t faults = 0;

	for (size_t i = 0; i < count; i++)
		faults += count_faults(reading, files[i], in_pages);
	return json_object_set_new(info, "fault_count", json_integer((json_int_t)faults)) < 0 ?
		       NULL :
		       json_incref(info);
}

int command_info(struct invocation *invocation, struct error *error)
{
	CLEANUP(reading_close) struct reading reading = { 0 };
	CLEANUP(summary_clear) struct summary summary = { 0 };
	json_auto_t *info = NULL;

	if (reading_open(&reading, invocation, TRACE_SET_LEAD_IN | TRACE_SET_SKIP_DAMAGE, error) <
		    0 ||
	    summary_make(&summary, reading.set, reading.selection, &reading.meter, error) < 0)
		return status_of_error(error);

	info = describe(&reading, &summary);
	if (!info) {
		error_no_memory(error);
		return STATUS_FAILED;
	}

	progress_line_end(&reading.progress);
	if (invocation->json)
		print_json(info);
	else
		info_print(&summary, info);
	fflush(stdout);
	return STATUS_DONE;
}
