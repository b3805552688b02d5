/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "state/wanted-pids.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/io.h"
#include "base/text.h"
#include "options/options.h"

#define SEPARATORS ", \t"

/* In /proc/PID/stat, the start time is the 20th field after the name. */
#define FIELDS_TO_START_TIME 20

/* Returns "" if there is no such process. */
static struct formatted identify(const char *pid)
{
	CLEANUP(buffer_clear) struct buffer stat = { 0 };
	const char *field = NULL;

	if (io_read_file(AT_FDCWD, text_printf("/proc/%s/stat", pid).text, &stat, 4 * KIB) == 0)
		field = strrchr(buffer_text(&stat), ')');
	for (int i = 0; field && i < FIELDS_TO_START_TIME; i++)
		field = strchr(field + 1, ' ');

	if (!field)
		return (struct formatted){ "" };
	return text_printf("%s:%.*s", pid, (int)strcspn(field + 1, " "), field + 1);
}

static int list_pids(const struct strlist *options, struct strlist *pids)
{
	for (size_t i = 0; i + 1 < options->count; i += 2)
		if (strcmp(options->items[i], "pid") == 0 &&
		    strlist_add_split(pids, options->items[i + 1], SEPARATORS) < 0)
			return -1;

	strlist_sort_unique(pids);
	return 0;
}

int wanted_pids_note(struct strlist *known, const struct strlist *options,
		     const struct strlist *earlier, struct error *error)
{
	CLEANUP(strlist_clear) struct strlist pids = { 0 }, earlier_pids = { 0 }, before = *known;

	*known = (struct strlist){ 0 };
	if (list_pids(options, &pids) < 0 || list_pids(earlier, &earlier_pids) < 0)
		return error_no_memory(error);

	for (size_t i = 0; i < pids.count; i++) {
		struct formatted process = identify(pids.items[i]);

		if (process.text[0] &&
		    (!strlist_sorted_contains(&earlier_pids, pids.items[i]) ||
		     strlist_contains(&before, process.text)) &&
		    strlist_add(known, process.text) < 0)
			return error_no_memory(error);
	}
	return 0;
}

static int sift_option(const struct strlist *known, const char *value, struct strlist *out,
		       struct strlist *gone, struct error *error)
{
	CLEANUP(strlist_clear) struct strlist pids = { 0 };
	CLEANUP(buffer_clear) struct buffer living = { 0 };

	if (strlist_add_split(&pids, value, SEPARATORS) < 0)
		return error_no_memory(error);

	for (size_t i = 0; i < pids.count; i++) {
		if (strlist_contains(known, identify(pids.items[i]).text)) {
			buffer_add_text(&living, living.size ? "," : "");
			buffer_add_text(&living, pids.items[i]);
		} else if (strlist_add(gone, pids.items[i]) < 0) {
			return error_no_memory(error);
		}
	}

	if (living.failed)
		return error_no_memory(error);
	return living.size ? options_add(out, "pid", buffer_text(&living), error) : 0;
}

static int check_each_buffer(const struct strlist *options, const struct strlist *sifted,
			     struct error *error)
{
	CLEANUP(settings_clear) struct settings before, after;

	settings_init(&before);
	settings_init(&after);
	if ((options_apply(&before, options, error) < 0 && !error->usage) ||
	    (options_apply(&after, sifted, error) < 0 && !error->usage))
		return -1;

	for (size_t i = 0; i < before.buffer_count; i++) {
		const struct strlist *pids = &before.buffers[i].pids;

		if (pids->count && !after.buffers[i].pids.count)
			return error_with_code(
				error, ESRCH, "process %s%s ended, so there is nothing to trace",
				pids->items[0], pids->count > 1 ? " and the others have" : " has");
	}
	return 0;
}

int wanted_pids_sift(const struct strlist *known, const struct strlist *options,
		     struct strlist *out, struct strlist *gone, struct error *error)
{
	for (size_t i = 0; i + 1 < options->count; i += 2) {
		const char *key = options->items[i], *value = options->items[i + 1];

		if ((strcmp(key, "pid") == 0 ? sift_option(known, value, out, gone, error) :
					       options_add(out, key, value, error)) < 0)
			return -1;
	}
	return gone->count ? check_each_buffer(options, out, error) : 0;
}
