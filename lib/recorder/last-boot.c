/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "recorder/last-boot.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/io.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/description.h"
#include "file/space.h"
#include "kernel/controls.h"
#include "output/dump.h"
#include "output/series.h"

#define REMARK "the previous boot's events; "
#define RIGHT_SYMBOLS REMARK "symbols and task names are that boot's, from when its session began"
#define WRONG_SYMBOLS \
	REMARK "symbols and formats are this boot's and may be wrong, and task names are not known"

#define HEADER_SUFFIX ".header"
#define EARLIER_SUFFIX ".old"

struct rescue {
	struct recorder *recorder;
	struct instance *instance;
	struct buffer boot_info;
	struct header left; /* by the last session that adopted the buffer */
	struct rings rings;
	struct part base_path;
	struct metadata metadata;
};

struct header_name {
	char text[NAME_MAX + 1];
};

static struct header_name header_name(const struct recorder *recorder)
{
	struct header_name name;

	text_format(name.text, sizeof(name.text), "%.200s" HEADER_SUFFIX,
		    recorder->setup.settings->adopt);
	return name;
}

static bool adopts_persistent_buffer(const struct recorder *recorder)
{
	return recorder->setup.settings->adopt &&
	       instance_is_persistent(recorder->source.buffers[0]);
}

static void read_header(const struct recorder *recorder, const char *name, struct header *header)
{
	int fd = openat(recorder->session_file.dir_fd, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	struct header_map map;
	struct error ignored;

	header_clear(header);
	if (fd >= 0 && header_read(fd, header, &map, &ignored) < 0)
		header_clear(header);
	io_close(&fd);
}

/* The kernel copies a persistent buffer into one of these at boot, and removes it once it is read.
 */
static bool is_backup(const struct instance *instance)
{
	return !instance_has(instance, "tracing_on");
}

/* Only newer kernels say whose the events are. The header's remark is the id of its boot. */
static bool holds_last_boot(const struct rescue *rescue)
{
	return rings_hold_events(&rescue->rings) &&
	       !strstr(buffer_text(&rescue->boot_info), "# Current") &&
	       strcmp(rescue->left.remark, rescue->recorder->session_file.record.boot_id) != 0;
}

/* The number at the start of the line that has @ending. */
static uint64_t address_before(const struct buffer *text, const char *ending)
{
	const char *at = strstr(buffer_text(text), ending);

	while (at && at > text->data && at[-1] != '\n')
		at--;
	return at ? strtoull(at, NULL, 16) : 0;
}

/* The kernel says where its code lay in that boot, or how far it has moved since. */
static bool header_is_of_last_boot(const struct rescue *rescue, const struct metadata *metadata)
{
	static const char label[] = "text delta:";
	const struct buffer *then = &rescue->left.symbols, *now = &metadata->front.symbols;
	const char *delta = strstr(buffer_text(&rescue->boot_info), label);

	if (!rescue->left.format_count || rescue->left.page_size != metadata->front.page_size ||
	    strcmp(rescue->left.remark, rescue->recorder->session_file.record.boot_id) == 0)
		return false;
	if (!metadata->live)
		return true;
	if (!delta)
		return address_before(then, " _text\n") ==
		       address_before(&rescue->boot_info, "\t[kernel]");
	return address_before(then, " _stext\n") +
		       (uint64_t)strtoll(delta + strlen(label), NULL, 10) ==
	       address_before(now, " _stext\n");
}

/* A backup does not say which buffer it is a copy of, so every header that was left is tried. */
static bool find_left_header(struct rescue *rescue, const struct metadata *metadata)
{
	struct strlist names = { 0 };
	bool found = header_is_of_last_boot(rescue, metadata);

	if (is_backup(rescue->instance))
		io_list_directory(rescue->recorder->session_file.dir_fd, ".", &names);
	strlist_sort_unique(&names);
	for (size_t i = 0; i < names.count && !found; i++) {
		if (text_ends_with(names.items[i], HEADER_SUFFIX) ||
		    text_ends_with(names.items[i], HEADER_SUFFIX EARLIER_SUFFIX)) {
			read_header(rescue->recorder, names.items[i], &rescue->left);
			found = header_is_of_last_boot(rescue, metadata);
		}
	}

	strlist_clear(&names);
	return found;
}

/* Gives @part and @metadata the last boot's names, symbols and formats, if they are known. */
static void use_left_header(struct rescue *rescue, struct part *part, struct metadata *metadata)
{
	bool known = find_left_header(rescue, metadata);

	text_format(part->header.remark, sizeof(part->header.remark),
		    known ? RIGHT_SYMBOLS : WRONG_SYMBOLS);
	if (!known)
		return;

	names_parse(part->names, buffer_text(&rescue->left.names), 1);
	memcpy(part->header.uname, rescue->left.uname, sizeof(part->header.uname));
	if (!metadata->live && rescue->left.symbols.size > KIB)
		buffer_clear(&rescue->left.symbols);
	metadata_replace_front(metadata, &rescue->left);
}

static int describe(struct rescue *rescue, struct error *error)
{
	struct header *header = &rescue->base_path.header;
	struct metadata *metadata = &rescue->metadata;

	header->trace_id = rescue->recorder->session_file.record.trace_id;
	if (description_of_buffer(&rescue->base_path, rescue->instance, error) < 0 ||
	    metadata_collect(metadata, header, true, error) < 0)
		return -1;

	use_left_header(rescue, &rescue->base_path, metadata);
	return 0;
}

/* Reading empties the buffer, so whatever can be known to fail does so first. */
static int check_room(const struct rescue *rescue, struct error *error)
{
	const struct location *place = &rescue->recorder->place;
	uint64_t needed = header_metadata_size(&rescue->metadata.front) + MIB;

	for (uint32_t cpu = 0; cpu < rescue->rings.count; cpu++)
		needed += rescue->rings.all[cpu].was_online ? rescue->rings.all[cpu].size : 0;

	outputs_make_room(rescue->recorder, needed);
	if (space_available(place->dir_fd) >= needed)
		return 0;
	return error_set(
		error, "the previous boot's events need %s beside %s; they are still in the buffer",
		units_size(needed).text, place->path);
}

static int save(struct rescue *rescue, struct error *error)
{
	struct recorder *recorder = rescue->recorder;
	const struct dump_source source = { &rescue->base_path, &rescue->metadata,
					    rescue->base_path.names, true };
	struct dump dump = { .recorder = recorder, .order.reason = END_LAST_BOOT };
	struct progress *progress = progress_copy(recorder->setup.progress, error);
	/* These events exist nowhere else, so no limit applies to them. */
	struct account account = { .budget = &recorder->own_budget };
	struct window *window =
		progress ? window_new(&rescue->rings, &rescue->base_path.layout, &account, error) :
			   NULL;
	uint64_t min_free = recorder->session_file.record.min_free;
	const struct report *report;
	int result = -1;

	if (window && progress_set_cpu_count(progress, rescue->rings.count, error) == 0) {
		progress_describe_file(progress, &dump.order);
		progress_lose_count(progress);
		progress_warn(progress, "%s", rescue->base_path.header.remark);
		dump.snapshot = window_snapshot(window);

		recorder->session_file.record.min_free = 0;
		result = dump_save(&dump, &source, progress) ? 0 : -1;
		recorder->session_file.record.min_free = min_free;

		report = progress_hold(progress);
		if (result == 0)
			progress_warn(recorder->setup.progress, "%.200s has %s",
				      path_name(report->file), rescue->base_path.header.remark);
		else
			*error = report->error;
		progress_release(progress);
	}

	snapshot_free(dump.snapshot);
	window_free(window);
	progress_free(progress);
	return result;
}

static int look_and_save(struct rescue *rescue, struct error *error)
{
	struct recorder *recorder = rescue->recorder;
	uint64_t size;

	if (is_backup(rescue->instance) && !recorder->setup.settings->extract)
		return error_usage(
			error,
			"%s is a backup, which cannot record; save it with `flyrec extract -B %s`",
			recorder->setup.settings->adopt, recorder->setup.settings->adopt);

	if (instance_read(rescue->instance, "last_boot_info", &rescue->boot_info, error) < 0 ||
	    controls_get_buffer_size(rescue->instance, &size, error) < 0 ||
	    rings_open(&rescue->rings, rescue->instance, error) < 0)
		return -1;

	for (uint32_t cpu = 0; cpu < rescue->rings.count; cpu++)
		rescue->rings.all[cpu].size = size;
	read_header(recorder, header_name(recorder).text, &rescue->left);
	if (!holds_last_boot(rescue))
		return 0;

	if (recorder->setup.settings->extract) {
		recorder->source.of_last_boot = true;
		return 0;
	}

	if (describe(rescue, error) < 0 || check_room(rescue, error) < 0 || save(rescue, error) < 0)
		return -1;

	/* Linux 6.12 keeps the lengths of pages that were read, and would give them again. */
	return controls_erase(rescue->instance, error);
}

int last_boot_save(struct recorder *recorder, struct error *error)
{
	struct rescue rescue = { .recorder = recorder, .instance = recorder->source.buffers[0] };
	int result;

	if (!adopts_persistent_buffer(recorder))
		return 0;

	metadata_init(&rescue.metadata, &recorder->source, recorder->metadata.symbols);
	result = part_init(&rescue.base_path, error) < 0 ? -1 : look_and_save(&rescue, error);

	metadata_clear(&rescue.metadata);
	part_clear(&rescue.base_path);
	rings_close(&rescue.rings);
	header_clear(&rescue.left);
	buffer_clear(&rescue.boot_info);
	return result;
}

/* The kernel's counts are not those of the recording, so the events are counted in the pages. */
void last_boot_describe_extract(struct recorder *recorder)
{
	struct rescue rescue = { .recorder = recorder, .instance = recorder->source.buffers[0] };
	struct error ignored;

	instance_read(rescue.instance, "last_boot_info", &rescue.boot_info, &ignored);
	read_header(recorder, header_name(recorder).text, &rescue.left);
	use_left_header(&rescue, &recorder->part, &recorder->metadata);
	recorder->metadata.frozen = true;
	for (uint32_t i = 0; i < recorder->source.rings.count; i++)
		recorder->source.rings.all[i].erased_when_read = true;

	progress_lose_count(recorder->setup.progress);
	progress_warn(recorder->setup.progress, "these are %s", recorder->part.header.remark);
	header_clear(&rescue.left);
	buffer_clear(&rescue.boot_info);
}

/* A backup of the buffer may still hold the events that the last boot's header describes. */
static void keep_earlier_header(const struct recorder *recorder)
{
	struct header_name name = header_name(recorder);
	struct header left = { 0 };
	char earlier[sizeof(name.text) + sizeof(EARLIER_SUFFIX)];

	read_header(recorder, name.text, &left);
	text_format(earlier, sizeof(earlier), "%s" EARLIER_SUFFIX, name.text);
	if (left.format_count && strcmp(left.remark, recorder->session_file.record.boot_id) != 0)
		renameat(recorder->session_file.dir_fd, name.text, recorder->session_file.dir_fd,
			 earlier);
	header_clear(&left);
}

void last_boot_prepare_next(struct recorder *recorder)
{
	struct buffer bytes = { 0 };
	struct header own = { 0 };

	if (!adopts_persistent_buffer(recorder) || recorder->setup.settings->extract)
		return;

	keep_earlier_header(recorder);
	bytes.failed = header_copy_description(&own, &recorder->part.header) < 0;
	text_format(own.remark, sizeof(own.remark), "%s", recorder->session_file.record.boot_id);
	names_encode(recorder->part.names, SIZE_MAX, &own.names);
	header_encode_metadata(metadata_hold(&recorder->metadata), &bytes);
	metadata_release(&recorder->metadata);
	header_encode_names(&own, &bytes);
	if (!bytes.failed)
		header_encode_trailer(&own, bytes.size, &bytes);

	errno = ENOMEM;
	if (bytes.failed || io_replace_file(recorder->session_file.dir_fd,
					    header_name(recorder).text, &bytes, 0600, true) < 0)
		progress_warn(recorder->setup.progress,
			      "after a panic, this boot's symbols will not be known: %s",
			      strerror(errno));

	buffer_clear(&bytes);
	header_clear(&own);
}
