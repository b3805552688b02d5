/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "state/retention.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "format/app-firing.h"
#include "state/file-index.h"

/* Bounds on how often the entries are rewritten while the date cannot be trusted. */
#define SHORTEST_AGE_STEP_MS 60000
#define LONGEST_AGE_STEP_MS 3600000

enum round { ROUND_EXPIRED, ROUND_ROUTINE, ROUND_SAME_USER, ROUND_UNTRIGGERED, ROUND_ANY, ROUNDS };

struct pass {
	bool expects_file;
	size_t spared;
	const struct retention *retention;
	struct file_index file_index;
	uint64_t count;
	uint64_t size;

	/* If a program has asked for the newest file: its user, and how many older ones are theirs.
	 */
	bool is_for_app;
	struct app_firing app;
	size_t same_user_count;
};

static bool is_of_same_user(const struct pass *pass, const struct indexed_file *file)
{
	return pass->is_for_app && app_firing_is_by(file->trigger, pass->app.uid);
}

static bool is_in_round(const struct pass *pass, const struct indexed_file *file, enum round round)
{
	if (round == ROUND_ROUTINE)
		return pass->is_for_app && !file->trigger[0] && strcmp(file->reason, "dump") != 0;
	if (round == ROUND_SAME_USER)
		return is_of_same_user(pass, file);

	/* That user's last file goes once the new one is complete, or its hook has run. */
	return !pass->same_user_count && (round == ROUND_ANY || !file->trigger[0]);
}

/* Returns the name of the limit that @index must go for in this round, or NULL. */
static const char *reason_to_delete(const struct pass *pass, size_t index, enum round round)
{
	const struct retention *retention = pass->retention;
	const struct indexed_file *file = &pass->file_index.files[index];
	uint64_t age_ms = file->age.ms;

	if (file->presence != FILE_PRESENT || (file->pending && retention->spares_pending))
		return NULL;
	if (round == ROUND_EXPIRED)
		return retention->keep_time_ms && age_ms > retention->keep_time_ms ? "keep-time" :
										     NULL;

	if (index == pass->spared || !is_in_round(pass, file, round))
		return NULL;
	if (retention->keep_files && pass->count > retention->keep_files)
		return "keep-files";
	return retention->keep_size && pass->size > retention->keep_size ? "keep-size" : NULL;
}

/*
 * Returns the index of the file to spare: the newest, or the newest with a trigger if a newer file
 * is on its way. Skips another user's files under this session name.
 */
static size_t take_stock(struct pass *pass)
{
	size_t spared = 0;
	bool spares_incident = false;

	for (size_t i = 0; i < pass->file_index.count; i++) {
		struct indexed_file *file = &pass->file_index.files[i];
		CLEANUP(location_close) struct location location = { .dir_fd = -1 };

		if (file->owner == pass->retention->owner->uid)
			file->presence = indexed_file_find(file, pass->retention->near, &location);
		if (file->presence == FILE_PRESENT) {
			pass->count++;
			pass->size += file->bytes;
			if (!spares_incident || file->trigger[0])
				spared = i;
			spares_incident |= pass->expects_file && file->trigger[0];
		}
	}

	return spared;
}

static void find_app_user(struct pass *pass)
{
	const struct file_index *index = &pass->file_index;
	const char *newest = pass->retention->incoming_trigger;

	if (!pass->expects_file && pass->count)
		newest = index->files[pass->spared].trigger;
	pass->is_for_app = newest && app_firing_parse(newest, &pass->app);

	for (size_t i = 0; i < index->count; i++)
		pass->same_user_count += index->files[i].presence == FILE_PRESENT &&
					 is_of_same_user(pass, &index->files[i]) &&
					 (pass->expects_file || i != pass->spared);
}

static int delete_file(struct pass *pass, size_t index, const char *reason, struct error *error)
{
	const struct retention *retention = pass->retention;
	struct indexed_file *file = &pass->file_index.files[index];
	CLEANUP(location_close) struct location location = { .dir_fd = -1 };
	bool present = indexed_file_find(file, retention->near, &location) == FILE_PRESENT;
	char sentence[PATH_MAX + HEADER_NOTE_SIZE + 64];

	if (present && location_remove_file(&location, "") < 0 && errno != ENOENT)
		return error_errno(error, "cannot delete %s", file->path);

	file->presence = FILE_GONE;
	pass->count--;
	pass->same_user_count -= is_of_same_user(pass, file) && index != pass->spared;
	pass->size -= file->bytes;
	text_format(sentence, sizeof(sentence), "deleted %s (%s)%s%s", file->path, reason,
		    file->trigger[0] ? ", which was triggered by " : "", file->trigger);
	if (present && retention->deleted)
		retention->deleted(retention->context, sentence);
	return 0;
}

static int delete_as_owner(void *context, struct error *error)
{
	struct pass *pass = context;
	int result = 0;

	pass->spared = take_stock(pass);
	find_app_user(pass);
	for (enum round round = 0; round < ROUNDS; round++) {
		for (size_t i = 0; i < pass->file_index.count; i++) {
			const char *reason = reason_to_delete(pass, i, round);

			if (reason && delete_file(pass, i, reason, error) < 0)
				result = -1;
		}
	}
	return result;
}

static void update_ages(struct pass *pass)
{
	uint64_t step_ms = MIN(MAX(pass->retention->keep_time_ms / 10, SHORTEST_AGE_STEP_MS),
			       LONGEST_AGE_STEP_MS);
	struct clock_reading now = file_age_read_clocks();

	for (size_t i = 0; i < pass->file_index.count; i++) {
		struct indexed_file *file = &pass->file_index.files[i];

		if (file_age_advance(&file->age, file->modified, &now, step_ms))
			file_index_update(&pass->file_index, file);
	}
}

int retention_apply(const struct retention *retention, uint64_t incoming, struct error *error)
{
	struct pass pass = { .retention = retention,
			     .expects_file = incoming > 0,
			     .count = incoming > 0,
			     .size = incoming };
	int result;

	if (!retention->keep_files && !retention->keep_size && !retention->keep_time_ms)
		return 0;

	result = file_index_load(&pass.file_index, retention->state_dir, retention->session, error);
	if (result == 0 && retention->keep_time_ms)
		update_ages(&pass);
	if (result == 0)
		result = credentials_run(retention->owner, delete_as_owner, &pass, error);

	for (size_t i = 0; i < pass.file_index.count; i++)
		if (pass.file_index.files[i].presence == FILE_GONE)
			file_index_forget(&pass.file_index, &pass.file_index.files[i]);

	file_index_clear(&pass.file_index);
	return result;
}
