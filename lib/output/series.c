/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "output/series.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/checksum.h"
#include "base/io.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/description.h"
#include "file/finish.h"
#include "file/name-trim.h"
#include "file/space.h"
#include "output/front.h"
#include "state/file-index.h"
#include "state/retention.h"
#include "state/sequence.h"
#include "status/notice.h"

#define CLAIMS_FILE "outputs.lock"
#define LARGEST_QUIET_STEP_US 1000000

struct delegation {
	struct recorder *recorder;
	struct part *part;
	struct progress *progress;
};

static int open_as_owner(void *context, struct error *error)
{
	struct recorder *recorder = context;
	const struct recorder_setup *setup = &recorder->setup;

	return location_open(&recorder->place, setup->output_dir_fd,
			     recorder->session_file.record.base_path,
			     credentials_are_restricted(setup->owner), error);
}

int outputs_open(struct recorder *recorder, struct error *error)
{
	if (credentials_run(recorder->setup.owner, open_as_owner, recorder, error) < 0)
		return -1;

	text_format(recorder->session_file.record.base_path, PATH_MAX, "%s", recorder->place.path);
	return 0;
}

/* Each output locks one byte of a file in the state directory, so a dead daemon leaves nothing. */
int outputs_claim(struct recorder *recorder, struct error *error)
{
	const struct location *place = &recorder->place;
	struct flock claim = { .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_len = 1 };
	char credentials[NAME_MAX + 64];
	struct stat directory;

	recorder->claim_fd = openat(recorder->session_file.dir_fd, CLAIMS_FILE,
				    O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (recorder->claim_fd < 0)
		return error_errno(error, "cannot open " CLAIMS_FILE " in the state directory");
	if (fstat(place->dir_fd, &directory) < 0)
		return error_errno(error, "cannot examine the directory of %s", place->path);

	text_format(credentials, sizeof(credentials), "%ju:%ju/%s", (uintmax_t)directory.st_dev,
		    (uintmax_t)directory.st_ino, place->name);
	claim.l_start = (off_t)(checksum(credentials, strlen(credentials)) >> 2);

	/* A file system without locks is no reason not to record. */
	if (fcntl(recorder->claim_fd, F_OFD_SETLK, &claim) == 0 ||
	    (errno != EAGAIN && errno != EACCES))
		return 0;
	return error_set(error,
			 "%s is being written by a running session; choose another name with -o",
			 place->path);
}

static void measure_date(const struct recorder *recorder, struct part *part,
			 struct progress *progress)
{
	struct error error;

	if (description_measure_date(recorder->source.buffers[0], &part->header.date_us, &error) <
	    0)
		progress_warn(progress, "the time of day may be stale: %s", error.message);
}

void outputs_update_date(const struct recorder *recorder, struct part *part,
			 struct progress *progress)
{
	int64_t before = part->header.date_us, step;

	if (!recorder->session_file.record.date || part->resumed)
		return;

	measure_date(recorder, part, progress);
	step = llabs(part->header.date_us - before);
	if (step > LARGEST_QUIET_STEP_US)
		progress_warn(
			progress,
			"the time of day moved by %s against the trace's clock; this file shows it as it was at the end",
			units_duration((uint64_t)step / 1000).text);
}

static int check_as_owner(void *location, struct error *error)
{
	return location_check(location, error);
}

int outputs_name_next(struct recorder *recorder, bool numbered, struct location *location,
		      struct file_ref *file, struct error *error)
{
	struct session_record *record = &recorder->session_file.record;
	char path[PATH_MAX], name[NAME_MAX + 1];
	const char *base_path = recorder->place.path;

	numbered |= !record->base_path_is_free;
	*file = (struct file_ref){ 0 };
	if ((numbered || record->base_path_in_series) &&
	    sequence_advance(recorder->session_file.dir_fd, record->name, &file->sequence, error) <
		    0)
		return -1;

	sequence_name(recorder->place.name, file->sequence, name);
	text_format(path, sizeof(path), "%.*s%s", (int)(path_name(base_path) - base_path),
		    base_path, name);
	if (location_open(location, recorder->place.dir_fd, numbered ? path : base_path, false,
			  error) < 0 ||
	    credentials_run(recorder->setup.owner, check_as_owner, location, error) < 0)
		return -1;

	text_format(file->path, sizeof(file->path), "%s", location->path);
	record->base_path_is_free &= numbered;
	return 0;
}

/*
 * With --kallsyms used, the partial file has all symbols, for the sake of a power cut; but not
 * where they would crowd the events out.
 */
static bool symbols_fit(const struct part *part, const struct metadata *metadata, uint64_t size)
{
	uint64_t room = MIN(space_available(part->location.dir_fd),
			    part->max_size ? part->max_size : UINT64_MAX);

	return metadata->symbols != SYMBOLS_USED || size <= room / 4;
}

static int create_as_owner(void *context, struct error *error)
{
	const struct delegation *delegation = context;
	struct metadata *metadata = &delegation->recorder->metadata;
	struct part *part = delegation->part;
	struct allowance allowance;
	struct header lean;
	int result;

	part->front = metadata_hold(metadata);
	part->front_edition = metadata->edition;
	if (!symbols_fit(part, metadata, part->front->symbols.size)) {
		lean = *part->front;
		lean.symbols = (struct buffer){ 0 };
		part->front = &lean;
		part->front_edition--;
		part->symbol_reserve = part->max_size / 8;
	}

	result = part_create(part, error);
	part->front = NULL;
	metadata_release(metadata);
	if (result < 0)
		return -1;

	part_warn_if_public(part, delegation->progress);
	allowance = space_allowance(part, delegation->recorder->session_file.record.min_free);
	return allowance.bytes ? 0 : space_explain(part, &allowance, error);
}

int outputs_create(struct recorder *recorder, struct part *part, struct error *error)
{
	struct delegation delegation = { recorder, part, recorder->setup.progress };

	if (recorder->session_file.record.date)
		measure_date(recorder, part, delegation.progress);
	return credentials_run(recorder->setup.owner, create_as_owner, &delegation, error);
}

void outputs_make_room(struct recorder *recorder, uint64_t size)
{
	const struct recorder_setup *setup = &recorder->setup;
	const struct retention retention = {
		.state_dir = setup->state_dir,
		.session = setup->name,
		.owner = setup->owner,
		.near = &recorder->place,
		.keep_files = (uint64_t)setup->settings->keep_files,
		.keep_size = setup->settings->keep_size,
		.spares_pending = setup->settings->has_hook,
	};
	struct error error;

	if (retention_apply(&retention, size, &error) < 0)
		progress_warn(setup->progress, "old files are piling up: %s", error.message);
}

static int finish_as_owner(void *context, struct error *error)
{
	const struct delegation *delegation = context;
	struct part *part = delegation->part;
	struct front front;
	int result;

	front_attach(&front, &delegation->recorder->metadata, part, NULL);
	if (part->front == &front.reduced)
		delegation->recorder->used_symbols_size = front.reduced.symbols.size;
	name_trim_at_finish(part);
	result = finish_part(part, delegation->progress, error);
	front_detach(&front, part);

	if (result == 0)
		finish_report(part, delegation->progress);
	return result;
}

static void warn_if_too_large(const struct recorder *recorder, const struct part *part,
			      struct progress *progress)
{
	uint64_t limit = recorder->setup.settings->rotate_size, size;

	if (limit && io_size(part->fd, &size) == 0 && size > limit + limit / 10)
		progress_warn(
			progress,
			"the file passes --rotate-size, because its formats, symbols and task names take %s",
			units_size(subtract_or_zero(size, part_data_size(part))).text);
}

bool outputs_finish(struct recorder *recorder, struct part *part, struct progress *progress)
{
	struct delegation delegation = { recorder, part, progress };
	struct error error;

	outputs_update_date(recorder, part, progress);
	if (credentials_run(recorder->setup.owner, finish_as_owner, &delegation, &error) < 0) {
		outputs_report_unfinished(progress, part->location.path, &error);
		return false;
	}

	warn_if_too_large(recorder, part, progress);
	return true;
}

void outputs_report_unfinished(struct progress *progress, const char *path,
			       const struct error *cause)
{
	struct report *report;

	progress_fail(progress, cause);
	report = progress_hold(progress);
	text_format(report->file, sizeof(report->file), "%s" SUFFIX_PART, path);
	if (!text_starts_with(report->error.message, cause->message))
		error_add_line(&report->error, "%s", cause->message);
	error_add_line(&report->error, "to save what was recorded, run `flyrec recover` on %s",
		       report->file);
	report->lost_exact = false;
	progress_release(progress);
}

static int discard_as_owner(void *location, UNUSED struct error *error)
{
	return location_remove_file(location, SUFFIX_PART);
}

void outputs_discard(const struct credentials *owner, struct part *part)
{
	struct error ignored;

	if (part->fd >= 0)
		credentials_run(owner, discard_as_owner, &part->location, &ignored);
}

/* Returns whether it was denied its hook. */
static bool add_to_archive(struct recorder *recorder, const struct part *part,
			   const struct file_ref *file, struct progress *progress)
{
	const struct session_record *record = &recorder->session_file.record;
	struct indexed_file entry = {
		.path = (char *)file->path,
		.owner = record->owner.uid,
		.sequence = file->sequence,
		.pending = record->hooked && file->sequence,
	};
	const struct report *report;
	struct stat status = { 0 };
	struct error error;

	fstat(part->fd, &status);
	entry.bytes = (uint64_t)status.st_size;
	entry.modified = status.st_mtime;
	text_format(entry.session, sizeof(entry.session), "%s", record->name);
	text_format(entry.trigger, sizeof(entry.trigger), "%s", part->header.trigger);

	report = progress_hold(progress);
	entry.events = report_total(report).events;
	entry.lost = report_total(report).lost;
	entry.lost_exact = report->lost_exact;
	text_format(entry.reason, sizeof(entry.reason), "%s", end_reason_name(report->reason));
	progress_release(progress);

	if (file_index_add(recorder->setup.state_dir, &entry, &error) == 0)
		return record->hooked && file->sequence && !entry.pending;

	if (file->sequence)
		progress_warn(recorder->setup.progress, "a file escapes retention and hooks: %s",
			      error.message);
	return record->hooked && file->sequence;
}

void outputs_announce(struct recorder *recorder, const struct part *part,
		      const struct file_ref *file, struct progress *progress, uint64_t ticket)
{
	struct progress *session = recorder->setup.progress;
	struct notice notice = { .kind = NOTICE_FILE,
				 .ticket = ticket,
				 .last = progress == session };
	bool unhooked = part && add_to_archive(recorder, part, file, progress);
	const struct report *own = progress_hold(progress);
	struct report_cpu total = report_total(own);
	bool inexact = !own->lost_exact && own->reason != END_LAST_BOOT;
	struct report *report;
	struct error ignored;
	uint64_t files;

	progress_release(progress);
	if (part)
		outputs_make_room(recorder, 0);

	report = progress_hold(session);
	files = report->files += part != NULL;
	report->failed_files += !part;
	report->inexact_at = MAX(report->inexact_at, inexact);
	report->unhooked_files += unhooked;
	report->saved.bytes += part ? total.bytes : 0;
	report->saved.events += part ? total.events : 0;
	report->saved.lost += part ? total.lost : 0;
	if (part && report->flight)
		text_format(report->file, sizeof(report->file), "%s", file->path);
	progress_release(session);

	notice.file = progress_copy(progress, &ignored);
	if (!notice.file)
		return;

	report = progress_hold(notice.file);
	report->files = files;
	progress_release(notice.file);
	progress_set_state(notice.file, part ? STATE_COMPLETE : STATE_FAILED);
	notice_post(session, &notice);
}

void outputs_forget_other(struct recorder *recorder)
{
	struct error ignored;

	recorder->session_file.record.other = (struct file_ref){ 0 };
	session_file_update(&recorder->session_file, false, &ignored);
}
