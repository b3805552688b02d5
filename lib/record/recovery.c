/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/io.h"
#include "record/finish.h"
#include "record/recording.h"
#include "record/reopen.h"

/* With no partial file left, the daemon died after the renaming or someone has recovered it. */
enum finding { FOUND_PARTIAL, FOUND_COMPLETE };

static int open_as_owner(void *context, struct error *error)
{
	struct recorder *recorder = context;
	struct part *part = &recorder->part;

	if (target_open(&part->target, -1, recorder->ledger.facts.path,
			identity_is_restricted(recorder->setup.owner), error) < 0)
		return -1;

	part->fd = target_open_file(&part->target, SUFFIX_PART, error);
	if (part->fd >= 0 || error->code != ENOENT || !recorder->ledger.facts.started)
		return part->fd < 0 ? -1 : FOUND_PARTIAL;

	part->fd = target_open_file(&part->target, "", error);
	return part->fd < 0 ? -1 : FOUND_COMPLETE;
}

static int reopen_as_owner(void *context, struct error *error)
{
	struct recorder *recorder = context;
	struct error cause;

	if (reopen_part(&recorder->part, recorder->ledger.facts.trace_id, recorder->setup.progress,
			&cause) == 0)
		return 0;

	error_set(error, "cannot recover %s: %s", recorder->part.target.path, cause.message);
	error->code = cause.code;
	return -1;
}

/* Until its header is whole it has no trace id, and is known by holding nothing else. */
static bool is_unstarted_file(struct part *part, uint64_t trace_id)
{
	static const char zeros[sizeof(HEADER_MAGIC)];
	char start[sizeof(HEADER_MAGIC)] = "";
	struct error ignored;

	if (header_read(part->fd, &part->header, &part->map, &ignored) == 0)
		return part->header.trace_id == trace_id;

	return pread(part->fd, start, strlen(HEADER_MAGIC), 0) >= 0 &&
	       (strcmp(start, HEADER_MAGIC) == 0 || memcmp(start, zeros, sizeof(zeros)) == 0) &&
	       lseek(part->fd, (off_t)PART_FIRST_REGION, SEEK_DATA) < 0;
}

static void discard_unstarted(struct recorder *recorder)
{
	struct error error;

	if (identity_run(recorder->setup.owner, open_as_owner, recorder, &error) == FOUND_PARTIAL &&
	    !is_unstarted_file(&recorder->part, recorder->ledger.facts.trace_id))
		io_close(&recorder->part.fd);

	recorder_discard(recorder);
	error_set(&error, "the daemon died before the session began to record");
	progress_fail(recorder->setup.progress, &error);
}

static uint64_t count_lost(const struct part *part)
{
	uint64_t lost = 0;

	for (uint32_t index = 0; index < part->header.stream_count; index++)
		lost += part->streams[index].stat.lost;
	return lost;
}

static void take_rest_of_ring(struct recorder *recorder)
{
	struct progress *progress = recorder->setup.progress;
	struct part *part = &recorder->part;
	uint64_t lost_before = count_lost(part);
	struct error error;

	part->max_size = recorder->ledger.facts.max_size;
	part->with_tgids = recorder->ledger.facts.tgids;
	recorder->metadata.symbols = recorder->ledger.facts.symbols;
	if (recorder->ledger.facts.latency && recorder->source.buffer_count) {
		recorder_take_latency(recorder);
		return;
	}

	if (recorder->source.rings.count != part->header.stream_count) {
		progress_lose_count(progress);
		progress_warn(progress, "the ring is gone, as after a reboot; what happened after "
					"the last page in the file is not known");
		return;
	}

	/* How much of a shared buffer's count was the dead session's is not known. */
	for (uint32_t i = 0; i < recorder->source.rings.count; i++)
		if (recorder->source.rings.all[i].shared)
			progress_lose_count(progress);

	if (recorder_open_flow(recorder, &error) < 0) {
		progress_fail(progress, &error);
		progress_lose_count(progress);
	}
	recorder_close_flow(recorder);

	if (count_lost(part) > lost_before)
		progress_warn(progress,
			      "the trace has a gap of %" PRIu64 " events where the daemon died",
			      count_lost(part) - lost_before);
}

static void adopt_instances(struct recorder *recorder)
{
	char boot_id[BOOT_ID_SIZE];
	struct error error;

	if (ledger_read_boot_id(boot_id, &error) == 0 &&
	    (strcmp(boot_id, recorder->ledger.facts.boot_id) != 0 ||
	     source_take_over(&recorder->source, recorder->setup.tracefs, &error) == 0))
		return;

	progress_warn(recorder->setup.progress, "%s; the next start of flyrecd tries again",
		      error.message);
	rings_close(&recorder->source.rings);
	recorder->keep_record = true;
}

bool recovery_run(struct recorder *recorder)
{
	struct progress *progress = recorder->setup.progress;
	struct error error;
	int found;

	progress_end(progress, END_RECOVERED, NULL);
	adopt_instances(recorder);
	if (!recorder->ledger.facts.started) {
		discard_unstarted(recorder);
		return false;
	}

	found = identity_run(recorder->setup.owner, open_as_owner, recorder, &error);
	if (found < 0 ||
	    identity_run(recorder->setup.owner, reopen_as_owner, recorder, &error) < 0) {
		recorder_report_unfinished(recorder, &error);
		return false;
	}

	if (found == FOUND_COMPLETE && recorder->part.live) {
		error_set(&error, "%s was renamed before it was complete",
			  recorder->part.target.path);
		recorder_report_unfinished(recorder, &error);
		return false;
	}
	if (found == FOUND_COMPLETE) {
		finish_report(&recorder->part, progress);
		return true;
	}

	if (recorder->part.live)
		take_rest_of_ring(recorder);
	return recorder_finish(recorder);
}
