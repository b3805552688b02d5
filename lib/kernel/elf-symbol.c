/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/elf-symbol.h"

#include <inttypes.h>

#include "kernel/elf-file.h"
#include "kernel/function-name.h"

#ifdef HAVE_LIBELF

#define MOST_LISTED 8

struct search {
	const char *name;
	enum name_match match;
	struct elf_function best[MOST_LISTED]; /* each at another address */
	size_t count;
};

static void offer(void *context, const struct elf_function *function)
{
	struct search *search = context;
	enum name_match match = function_name_match(function->symbol, search->name);

	if (match == MATCH_NONE || match < search->match ||
	    (match == search->match && function->is_obsolete))
		return;
	if (match > search->match || search->best[0].is_obsolete)
		search->count = 0;

	search->match = match;
	for (size_t i = 0; i < search->count; i++)
		if (search->best[i].address == function->address)
			return;
	if (search->count < MOST_LISTED)
		search->best[search->count++] = *function;
}

static int list_candidates(const struct elf_file *file, const struct search *search,
			   struct error *error)
{
	for (size_t i = 0; i < search->count; i++) {
		CLEANUP(buffer_clear) struct buffer name = { 0 };

		function_name_of(search->best[i].symbol, &name);
		error_add_line(error, "  0x%" PRIx64 " %.200s",
			       elf_file_offset_of(file, search->best[i].entry), buffer_text(&name));
	}
	return -1;
}

static int refuse_thumb(const char *path, const char *name, struct error *error)
{
	return error_usage(error,
			   "%s in %s is Thumb code, which the kernel's uprobes would corrupt; "
			   "build it with -marm",
			   name, path);
}

static int find_offset(struct elf_file *file, const char *path, const char *name, uint64_t *offset,
		       struct error *error)
{
	struct search search = { .name = name };
	const struct elf_function *function = &search.best[0];

	for (enum elf_table table = 0; table < ELF_TABLES && search.match != MATCH_SYMBOL; table++)
		elf_file_list(file, table, offer, &search);

	if (!search.count)
		return error_usage(error,
				   "%s defines no function %s: it may be inlined, or the file may "
				   "be stripped and lack a debug file of the same build",
				   path, name);
	if (function->is_thumb)
		return refuse_thumb(path, name, error);
	if (function->is_indirect)
		return error_usage(error,
				   "%s in %s only chooses among several implementations at load "
				   "time; probe one of those",
				   name, path);
	if (search.match == MATCH_VARIANT) {
		error_usage(error,
			    "%s has only the compiler's variants of %s, which may take other "
			    "arguments; give one's offset:",
			    path, name);
		return list_candidates(file, &search, error);
	}
	if (search.count > 1) {
		error_usage(error,
			    "%s has several functions %s; give a fuller name, or an offset:", path,
			    name);
		return list_candidates(file, &search, error);
	}

	*offset = elf_file_offset_of(file, function->entry);
	return *offset ? 0 : error_usage(error, "the code of %s is not in %s", name, path);
}

int elf_symbol_offset(const char *path, const char *name, uint64_t *offset, struct error *error)
{
	struct elf_file *file = elf_file_open(path, error);
	int result = file ? find_offset(file, path, name, offset, error) : -1;

	elf_file_close(file);
	return result;
}

/* What a number means if it is an offset, and if it is an address. */
struct readings {
	uint64_t number;
	uint64_t address; /* of the code at that offset, or 0 */
	bool offset_begins_function;
	const char *thumb_at_offset;
	const char *begins_at_address;
};

static void read_number(void *context, const struct elf_function *function)
{
	struct readings *readings = context;

	readings->offset_begins_function |=
		readings->address == function->address || readings->address == function->entry;
	if (function->is_thumb && readings->address - function->address < MAX(function->size, 2))
		readings->thumb_at_offset = function->symbol;
	if (function->address == readings->number)
		readings->begins_at_address = function->symbol;
}

static int check_offset(struct elf_file *file, const char *path, uint64_t number,
			bool looks_like_address, struct error *error)
{
	struct readings readings = { number, .address = elf_file_address_of(file, number) };
	uint64_t offset = elf_file_offset_of(file, number);

	for (enum elf_table table = 0; table < ELF_TABLES; table++)
		elf_file_list(file, table, read_number, &readings);

	if (offset && (looks_like_address || !readings.address ||
		       (readings.begins_at_address && !readings.offset_begins_function))) {
		error_usage(error,
			    "0x%" PRIx64 " is an address, as nm prints it, and a uprobe takes an "
			    "offset in the file; give %s:0x%" PRIx64,
			    number, path, offset);
		if (readings.begins_at_address)
			error_append(error, " or %s:%s", path, readings.begins_at_address);
		return -1;
	}
	if (looks_like_address || !readings.address)
		return error_usage(error, "%s has no code at 0x%" PRIx64, path, number);
	return readings.thumb_at_offset ? refuse_thumb(path, readings.thumb_at_offset, error) : 0;
}

int elf_check_offset(const char *path, uint64_t offset, bool looks_like_address,
		     struct error *error)
{
	struct elf_file *file = elf_file_open(path, IGNORE_ERROR);
	int result = file ? check_offset(file, path, offset, looks_like_address, error) : 0;

	elf_file_close(file);
	return result;
}

int elf_check_return_probe(const char *path, struct error *error)
{
	struct elf_file *file = elf_file_open(path, IGNORE_ERROR);
	bool is_go = file && elf_file_is_go(file);

	elf_file_close(file);
	if (!is_go)
		return 0;
	return error_usage(error,
			   "a return probe would crash %s: it replaces a return address, which Go "
			   "needs when it moves a stack; probe the function's RET instructions, as "
			   "in SYMBOL+OFFSET",
			   path);
}

#else

int elf_symbol_offset(const char *path, const char *name, UNUSED uint64_t *offset,
		      struct error *error)
{
	return error_usage(error, "flyrec was built without libelf; give the offset of %s in %s",
			   name, path);
}

int elf_check_offset(UNUSED const char *path, UNUSED uint64_t offset,
		     UNUSED bool looks_like_address, UNUSED struct error *error)
{
	return 0;
}

int elf_check_return_probe(UNUSED const char *path, UNUSED struct error *error)
{
	return 0;
}

#endif
