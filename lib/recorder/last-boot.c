/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "recorder/last-boot.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/io.h"
#include "base/text.h"
#include "base/units.h"
#include "kernel/controls.h"
#include "output/dump.h"

#define REMARK HEADER_LAST_BOOT_REMARK
#define RIGHT_SYMBOLS REMARK "symbols and task names are that boot's, from when its session began"
#define WRONG_SYMBOLS \
	REMARK "symbols and formats are this boot's and may be wrong, and task names are not known"

#define HEADER_SUFFIX ".header"
#define EARLIER_SUFFIX ".old"

struct rescue {
	struct recorder *recorder;
	struct instance *instance;
	struct buffer boot_info;
	struct header saved; /* by the last session that adopted the buffer */
	struct rings rings;
	struct metadata *metadata;
};

static void clear_rescue(struct rescue *rescue)
{
	rings_close(&rescue->rings);
	header_clear(&rescue->saved);
	buffer_clear(&rescue->boot_info);
}

static struct formatted header_name(struct recorder *recorder)
{
	return text_printf("%.200s" HEADER_SUFFIX, recorder->settings->adopt);
}

static bool adopts_persistent_buffer(struct recorder *recorder)
{
	return recorder->settings->adopt && instance_is_persistent(recorder->capture.buffers[0]);
}

static void read_header(struct recorder *recorder, const char *name, struct header *header)
{
	CLEANUP(io_close) int fd =
		openat(recorder->session_file.dir_fd, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	struct header_map map;

	header_clear(header);
	if (fd >= 0 && header_read(fd, header, &map, IGNORE_ERROR) < 0)
		header_clear(header);
}

/* At boot the kernel copies a persistent buffer to a backup instance, and removes it once read. */
static bool is_backup(const struct instance *instance)
{
	return !instance_has(instance, "tracing_on");
}

/* Only newer kernels say which boot the events are from. A saved header's remark is its boot id. */
static bool holds_last_boot(const struct rescue *rescue)
{
	return rings_hold_events(&rescue->rings) &&
	       !strstr(buffer_text(&rescue->boot_info), "# Current") &&
	       strcmp(rescue->saved.remark, rescue->recorder->session_file.record.boot_id) != 0;
}

/* The number at the start of the line that has @ending. */
static uint64_t address_before(const struct buffer *text, const char *ending)
{
	const char *at = strstr(buffer_text(text), ending);

	while (at && at > text->data && at[-1] != '\n')
		at--;
	return at ? strtoull(at, NULL, 16) : 0;
}

/* last_boot_info gives that boot's text address, or its distance from this boot's. */
static bool header_is_of_last_boot(const struct rescue *rescue, const struct header *present)
{
	static const char label[] = "text delta:";
	const struct buffer *then = &rescue->saved.symbols, *now = &present->symbols;
	const char *delta = strstr(buffer_text(&rescue->boot_info), label);

	if (!rescue->saved.format_count || rescue->saved.page_size != present->page_size ||
	    strcmp(rescue->saved.remark, rescue->recorder->session_file.record.boot_id) == 0)
		return false;
	if (!metadata_has_kallsyms(rescue->metadata))
		return true;
	if (!delta)
		return address_before(then, " _text\n") ==
		       address_before(&rescue->boot_info, "\t[kernel]");
	return address_before(then, " _stext\n") +
		       (uint64_t)strtoll(delta + strlen(label), NULL, 10) ==
	       address_before(now, " _stext\n");
}

/* A backup does not say which buffer it is a copy of, so every header that was left is tried. */
static bool find_saved_header(struct rescue *rescue, const struct header *present)
{
	CLEANUP(strlist_clear) struct strlist names = { 0 };
	bool found = header_is_of_last_boot(rescue, present);

	if (is_backup(rescue->instance))
		io_list_directory(rescue->recorder->session_file.dir_fd, ".", &names);
	strlist_sort_unique(&names);
	for (size_t i = 0; i < names.count && !found; i++) {
		if (text_ends_with(names.items[i], HEADER_SUFFIX) ||
		    text_ends_with(names.items[i], HEADER_SUFFIX EARLIER_SUFFIX)) {
			read_header(rescue->recorder, names.items[i], &rescue->saved);
			found = header_is_of_last_boot(rescue, present);
		}
	}

	return found;
}

/* Returns the remark that says whether that boot's names, symbols and formats were found. */
static const char *use_saved_header(struct rescue *rescue)
{
	bool known = find_saved_header(rescue, metadata_hold(rescue->metadata).header);
	const char *remark = known ? RIGHT_SYMBOLS : WRONG_SYMBOLS;

	metadata_release(rescue->metadata);
	metadata_describe_last_boot(rescue->metadata, remark, known ? &rescue->saved : NULL);
	return remark;
}

/* Reading empties the buffer, so check for disk space first. */
static int check_room(const struct rescue *rescue, struct error *error)
{
	const struct series *series = output_series(rescue->recorder->output);
	const struct location *place = &series->base;
	uint64_t needed = header_metadata_size(metadata_hold(rescue->metadata).header) + MIB;

	metadata_release(rescue->metadata);

	for (uint32_t cpu = 0; cpu < rescue->rings.count; cpu++)
		needed += rescue->rings.all[cpu].was_online ? rescue->rings.all[cpu].size : 0;

	series_make_room(series, needed);
	if (io_free_space(place->dir_fd) >= needed)
		return 0;
	return error_set(
		error, "the previous boot's events need %s beside %s; they are still in the buffer",
		units_size(needed).text, place->path);
}

static int save_rings(struct rescue *rescue, const char *remark, struct error *error)
{
	struct recorder *recorder = rescue->recorder;
	const struct file_order order = { .reason = END_LAST_BOOT };
	struct page_layout layout = metadata_layout(rescue->metadata);
	struct progress *result = progress_fork(recorder->progress, &order, error);
	/* These events exist nowhere else, so no limit applies to them. */
	struct account account = { .budget = &BUDGET_UNLIMITED };
	struct window *window =
		result ? window_new(&rescue->rings, &layout, &account, -1, error) : NULL;
	bool complete = false;

	if (window && progress_set_cpu_count(result, rescue->rings.count, error) == 0) {
		struct snapshot *snapshot = window_snapshot(window, false);
		struct status status;

		progress_lose_count(result);
		progress_warn(result, "%s", remark);
		complete = dump_to_file(recorder->output, rescue->metadata, snapshot,
					&(struct dump_target){ &order, .result = result });
		snapshot_free(snapshot);

		status = progress_get(result);
		*error = status.error;
		if (complete)
			progress_warn(recorder->progress, "%.200s has %s", path_name(status.file),
				      remark);
	}

	window_free(window);
	progress_free(result);
	return complete ? 0 : -1;
}

static int save(struct rescue *rescue, struct error *error)
{
	const struct session_record *record = &rescue->recorder->session_file.record;
	const struct metadata_setup own = { &rescue->recorder->capture, names_new(),
					    record->symbols, .trace_id = record->trace_id,
					    .storage = record->storage };
	int result = own.names ? -1 : error_no_memory(error);

	rescue->metadata = own.names ? metadata_new(&own, error) : NULL;
	if (rescue->metadata && metadata_collect(rescue->metadata, 1, true, NULL, error) == 0) {
		const char *remark = use_saved_header(rescue);

		result = check_room(rescue, error) < 0 ? -1 : save_rings(rescue, remark, error);
	}

	metadata_free(rescue->metadata);
	names_free(own.names);
	return result;
}

int last_boot_save(struct recorder *recorder, struct error *error)
{
	struct instance *instance = recorder->capture.buffers[0];
	CLEANUP(clear_rescue) struct rescue rescue = { .recorder = recorder, .instance = instance };
	uint64_t size;

	if (!adopts_persistent_buffer(recorder))
		return 0;
	if (is_backup(instance) && !recorder->settings->extract)
		return error_usage(
			error,
			"%s is a backup, which cannot record; save it with `flyrec extract -B %s`",
			recorder->settings->adopt, recorder->settings->adopt);
	if (instance_read(instance, "last_boot_info", &rescue.boot_info, error) < 0 ||
	    controls_get_buffer_size(instance, &size, error) < 0 ||
	    rings_open(&rescue.rings, instance, error) < 0)
		return -1;

	for (uint32_t cpu = 0; cpu < rescue.rings.count; cpu++)
		rescue.rings.all[cpu].size = size;
	read_header(recorder, header_name(recorder).text, &rescue.saved);
	if (!holds_last_boot(&rescue))
		return 0;
	if (recorder->settings->extract) {
		recorder->capture.of_last_boot = true;
		return 0;
	}

	/* Linux 6.12 keeps the lengths of pages that were read, and would give them again. */
	return save(&rescue, error) < 0 ? -1 : controls_erase(instance, error);
}

/* The kernel's counts are not those of the recording, so the events are counted in the pages. */
void last_boot_describe_extract(struct recorder *recorder)
{
	CLEANUP(clear_rescue) struct rescue rescue = { recorder, recorder->capture.buffers[0],
				       .metadata = recorder->metadata };

	instance_read(rescue.instance, "last_boot_info", &rescue.boot_info, IGNORE_ERROR);
	read_header(recorder, header_name(recorder).text, &rescue.saved);
	for (uint32_t i = 0; i < recorder->capture.rings.count; i++)
		recorder->capture.rings.all[i].erased_when_read = true;

	progress_lose_count(recorder->progress);
	progress_warn(recorder->progress, "these are %s", use_saved_header(&rescue));
}

/* A backup of the buffer may still hold the events that the last boot's header describes. */
static void keep_earlier_header(struct recorder *recorder)
{
	struct formatted name = header_name(recorder);
	CLEANUP(header_clear) struct header saved = { 0 };
	int dir_fd = recorder->session_file.dir_fd;

	read_header(recorder, name.text, &saved);
	if (saved.format_count && strcmp(saved.remark, recorder->session_file.record.boot_id) != 0)
		renameat(dir_fd, name.text, dir_fd,
			 text_printf("%s" EARLIER_SUFFIX, name.text).text);
}

void last_boot_prepare_next(struct recorder *recorder)
{
	CLEANUP(buffer_clear) struct buffer bytes = { 0 };
	CLEANUP(header_clear) struct header own = { 0 };
	const struct header *metadata;

	if (!adopts_persistent_buffer(recorder) || recorder->settings->extract)
		return;

	keep_earlier_header(recorder);
	bytes.failed = header_copy_description(&own, metadata_description(recorder->metadata)) < 0;
	text_format(own.remark, sizeof(own.remark), "%s", recorder->session_file.record.boot_id);
	names_encode(recorder->capture.names, SIZE_MAX, &own.names);
	metadata = metadata_hold(recorder->metadata).header;
	own.storage = metadata->storage;
	header_encode_metadata(metadata, &bytes);
	metadata_release(recorder->metadata);
	header_encode_names(&own, bytes.size, &bytes);
	if (!bytes.failed)
		header_encode_trailer(&own, bytes.size, &bytes);

	errno = ENOMEM;
	if (bytes.failed || io_replace_file(recorder->session_file.dir_fd,
					    header_name(recorder).text, &bytes, 0600, true) < 0)
		progress_warn(recorder->progress,
			      "after a panic, this boot's symbols will not be known: %s",
			      strerror(errno));
}
