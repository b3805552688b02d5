/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "record/outputs.h"

#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "record/archive.h"
#include "record/finish.h"
#include "record/front.h"
#include "record/news.h"
#include "record/retention.h"
#include "record/sequence.h"
#include "record/space.h"

struct errand {
	struct recorder *recorder;
	struct part *part;
	struct progress *progress;
};

static int open_as_owner(void *context, struct error *error)
{
	struct recorder *recorder = context;
	const struct recorder_setup *setup = &recorder->setup;

	return target_open(&recorder->place, setup->output_dir_fd, recorder->ledger.facts.model,
			   identity_is_restricted(setup->owner), error);
}

int outputs_open(struct recorder *recorder, struct error *error)
{
	if (identity_run(recorder->setup.owner, open_as_owner, recorder, error) < 0)
		return -1;

	text_format(recorder->ledger.facts.model, PATH_MAX, "%s", recorder->place.path);
	return 0;
}

static int check_as_owner(void *target, struct error *error)
{
	return target_check(target, error);
}

int outputs_name_next(struct recorder *recorder, bool numbered, struct target *target,
		      struct ledger_file *file, struct error *error)
{
	struct ledger_facts *facts = &recorder->ledger.facts;
	char path[PATH_MAX], name[NAME_MAX + 1];
	const char *model = recorder->place.path;

	numbered |= !facts->model_is_free;
	*file = (struct ledger_file){ 0 };
	if ((numbered || facts->model_in_series) &&
	    sequence_advance(recorder->ledger.dir_fd, facts->name, &file->sequence, error) < 0)
		return -1;

	sequence_name(recorder->place.name, file->sequence, name);
	text_format(path, sizeof(path), "%.*s%s", (int)(path_name(model) - model), model, name);
	if (target_open(target, recorder->place.dir_fd, numbered ? path : model, false, error) <
		    0 ||
	    identity_run(recorder->setup.owner, check_as_owner, target, error) < 0)
		return -1;

	text_format(file->path, sizeof(file->path), "%s", target->path);
	facts->model_is_free &= numbered;
	return 0;
}

static int create_as_owner(void *context, struct error *error)
{
	const struct errand *errand = context;
	struct metadata *metadata = &errand->recorder->metadata;
	struct part *part = errand->part;
	struct allowance allowance;
	int result;

	part->front = metadata_hold(metadata);
	part->front_edition = metadata->edition;
	result = part_create(part, error);
	metadata_release(metadata);
	if (result < 0)
		return -1;

	part_warn_if_public(part, errand->progress);
	allowance = space_allowance(part, errand->recorder->ledger.facts.min_free);
	*error = (struct error){ 0 };
	return allowance.bytes ? 0 : space_explain(part, &allowance, error);
}

int outputs_create(struct recorder *recorder, struct part *part, struct error *error)
{
	struct errand errand = { recorder, part, recorder->setup.progress };

	return identity_run(recorder->setup.owner, create_as_owner, &errand, error);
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
	const struct errand *errand = context;
	struct part *part = errand->part;
	struct front front;
	int result;

	front_attach(&front, &errand->recorder->metadata, part, NULL);
	result = finish_part(part, errand->progress, error);
	front_detach(&front, part);

	if (result == 0)
		finish_report(part, errand->progress);
	return result;
}

bool outputs_finish(struct recorder *recorder, struct part *part, struct progress *progress)
{
	struct errand errand = { recorder, part, progress };
	struct error error;

	if (identity_run(recorder->setup.owner, finish_as_owner, &errand, &error) == 0)
		return true;

	outputs_report_unfinished(progress, part->target.path, &error);
	return false;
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

static int discard_as_owner(void *target, UNUSED struct error *error)
{
	return target_remove_file(target, SUFFIX_PART);
}

void outputs_discard(const struct identity *owner, struct part *part)
{
	struct error ignored;

	if (part->fd >= 0)
		identity_run(owner, discard_as_owner, &part->target, &ignored);
}

/* Returns whether it was denied its hook. */
static bool add_to_archive(struct recorder *recorder, const struct part *part,
			   const struct ledger_file *file, struct progress *progress)
{
	const struct ledger_facts *facts = &recorder->ledger.facts;
	struct archived entry = {
		.path = (char *)file->path,
		.owner = facts->owner.uid,
		.sequence = file->sequence,
		.pending = facts->hooked && file->sequence,
	};
	const struct report *report;
	struct stat status = { 0 };
	struct error error;

	fstat(part->fd, &status);
	entry.bytes = (uint64_t)status.st_size;
	entry.modified = status.st_mtime;
	text_format(entry.session, sizeof(entry.session), "%s", facts->name);
	text_format(entry.trigger, sizeof(entry.trigger), "%s", part->header.trigger);

	report = progress_hold(progress);
	entry.events = report_total(report).events;
	entry.lost = report_total(report).lost;
	entry.lost_exact = report->lost_exact;
	text_format(entry.reason, sizeof(entry.reason), "%s", end_reason_name(report->reason));
	progress_release(progress);

	if (archive_add(recorder->setup.state_dir, &entry, &error) == 0)
		return facts->hooked && file->sequence && !entry.pending;

	if (file->sequence)
		progress_warn(recorder->setup.progress, "a file escapes retention and hooks: %s",
			      error.message);
	return facts->hooked && file->sequence;
}

void outputs_announce(struct recorder *recorder, const struct part *part,
		      const struct ledger_file *file, struct progress *progress, uint64_t ticket)
{
	struct progress *session = recorder->setup.progress;
	struct news news = { .kind = NEWS_FILE, .ticket = ticket, .last = progress == session };
	bool unhooked = part && add_to_archive(recorder, part, file, progress);
	struct report_cpu total = report_total(progress_hold(progress));
	struct report *report;
	struct error ignored;
	uint64_t files;

	progress_release(progress);
	if (part)
		outputs_make_room(recorder, 0);

	report = progress_hold(session);
	files = report->files += part != NULL;
	report->failed_files += !part;
	report->unhooked_files += unhooked;
	report->saved.bytes += part ? total.bytes : 0;
	report->saved.events += part ? total.events : 0;
	report->saved.lost += part ? total.lost : 0;
	if (part && report->flight)
		text_format(report->file, sizeof(report->file), "%s", file->path);
	progress_release(session);

	news.file = progress_copy(progress, &ignored);
	if (!news.file)
		return;

	report = progress_hold(news.file);
	report->files = files;
	progress_release(news.file);
	progress_set_state(news.file, part ? STATE_COMPLETE : STATE_FAILED);
	news_post(session, &news);
}

void outputs_forget_other(struct recorder *recorder)
{
	struct error ignored;

	recorder->ledger.facts.other = (struct ledger_file){ 0 };
	ledger_update(&recorder->ledger, false, &ignored);
}
