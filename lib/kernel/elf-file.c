/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/elf-file.h"

#ifdef HAVE_LIBELF

#include <errno.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>

#include "base/crc32.h"
#include "base/io.h"
#include "base/text.h"
#include "format/bytes.h"
#include "kernel/program-file.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"
#define VERSION_HIDDEN 0x8000
#define X86_CALL 0xe8
#define ARM64_CALL 0x25

/* Go's table of functions begins with one of these since Go 1.18, and then has these words. */
#define GO_MAGIC_1_18 0xfffffff0
#define GO_MAGIC_1_20 0xfffffff1
#define GO_HEADER_SIZE 8
enum { GO_COUNT = 0, GO_TEXT = 2, GO_NAMES = 3, GO_FUNCTIONS = 7 };

struct elf_file {
	int fd;
	Elf *elf;
	GElf_Ehdr header;
	struct elf_file *debug; /* once it has been looked for, and found */
};

struct elf_file *elf_file_open(const char *path, struct error *error)
{
	struct elf_file *file = alloc_zeroed(sizeof(*file), error);
	struct stat status;

	if (!file)
		return NULL;

	file->fd = program_file_open(path, &status);
	if (file->fd < 0 && errno != ENOEXEC) {
		error_usage(error, "cannot open %s: %s", path, strerror(errno));
		free(file);
		return NULL;
	}

	elf_version(EV_CURRENT);
	file->elf = elf_begin(file->fd, ELF_C_READ, NULL);
	if (gelf_getehdr(file->elf, &file->header))
		return file;

	error_usage(error, "%s is not an ELF program or library", path);
	elf_file_close(file);
	return NULL;
}

void elf_file_close(struct elf_file *file)
{
	while (file) {
		struct elf_file *debug = file->debug;

		elf_end(file->elf);
		io_close(&file->fd);
		free(file);
		file = debug;
	}
}

static Elf_Data *section_of_type(Elf *elf, GElf_Word type, GElf_Shdr *header)
{
	for (Elf_Scn *section = elf_nextscn(elf, NULL); section;
	     section = elf_nextscn(elf, section))
		if (gelf_getshdr(section, header) && header->sh_type == type)
			return elf_getdata(section, NULL);
	return NULL;
}

static Elf_Data *section_named(Elf *elf, const char *name)
{
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(elf, &names) < 0)
		return NULL;

	for (Elf_Scn *section = elf_nextscn(elf, NULL); section;
	     section = elf_nextscn(elf, section)) {
		const char *own = gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS ?
					  elf_strptr(elf, names, header.sh_name) :
					  NULL;

		if (own && strcmp(own, name) == 0)
			return elf_getdata(section, NULL);
	}
	return NULL;
}

/* In hexadecimal, or "" if the file has none. */
static struct formatted build_id(Elf *elf)
{
	Elf_Data *data = section_named(elf, ".note.gnu.build-id");
	struct formatted text = { "" };
	size_t name, id;
	GElf_Nhdr note;

	if (!data || !gelf_getnote(data, 0, &note, &name, &id))
		return text;

	for (size_t i = 0; i < MIN(note.n_descsz, 64); i++)
		text_format(text.text + 2 * i, 3, "%02x", ((const uint8_t *)data->d_buf)[id + i]);
	return text;
}

/*
 * The section holds a file's name, and ends with its checksum. libelf leaks if it reads a whole
 * file through a handle that has read sections.
 */
static bool has_checksum(int debug_fd, const Elf_Data *link)
{
	Elf *whole = elf_begin(debug_fd, ELF_C_READ, NULL);
	size_t size;
	const char *bytes = elf_rawfile(whole, &size);
	uint32_t expected;
	bool matches;

	memcpy(&expected, (const char *)link->d_buf + link->d_size - sizeof(expected),
	       sizeof(expected));
	matches = bytes && crc32_of(bytes, size) == expected;
	elf_end(whole);
	return matches;
}

/* Another build's symbols would put a probe within an instruction. */
static bool try_debug_file(struct elf_file *file, const char *path, const Elf_Data *link)
{
	struct elf_file *debug = elf_file_open(path, IGNORE_ERROR);
	struct formatted id = build_id(file->elf);
	GElf_Shdr header;

	if (debug && section_of_type(debug->elf, SHT_SYMTAB, &header) &&
	    (id.text[0] ? strcmp(id.text, build_id(debug->elf).text) == 0 :
			  link && has_checksum(debug->fd, link))) {
		file->debug = debug;
		return true;
	}

	elf_file_close(debug);
	return false;
}

/* Looks where gdb does. */
static void find_debug_file(struct elf_file *file)
{
	static const char *const places[][2] = { { "", "" },
						 { "", ".debug/" },
						 { DEBUG_DIRECTORY, "" } };
	const Elf_Data *link = section_named(file->elf, ".gnu_debuglink");
	struct formatted id = build_id(file->elf);
	char path[PATH_MAX];

	if (id.text[0] && try_debug_file(file,
					 text_printf(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug",
						     id.text, id.text + 2)
						 .text,
					 NULL))
		return;
	if (!link || link->d_size <= sizeof(uint32_t) || !memchr(link->d_buf, '\0', link->d_size) ||
	    !realpath(text_printf("/proc/self/fd/%d", file->fd).text, path))
		return;

	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		if (try_debug_file(file,
				   text_printf("%s%.*s%s%s", places[i][0],
					       (int)(path_name(path) - path), path, places[i][1],
					       (const char *)link->d_buf)
					   .text,
				   link))
			return;
}

/* Arm marks Thumb code in the lowest bit. On POWER, calls within a file skip the first steps. */
static struct elf_function function_of(const struct elf_file *file, const GElf_Sym *symbol)
{
	bool is_thumb = file->header.e_machine == EM_ARM && symbol->st_value & 1;
	struct elf_function function = {
		.address = symbol->st_value - is_thumb,
		.size = symbol->st_size,
		.is_thumb = is_thumb,
		.is_indirect = GELF_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC,
	};

	function.entry = function.address;
	if (file->header.e_machine == EM_PPC64)
		function.entry += (uint64_t)PPC64_LOCAL_ENTRY_OFFSET(symbol->st_other);
	return function;
}

static void list_symbols(const struct elf_file *file, GElf_Word type, elf_function_fn *found,
			 void *context)
{
	GElf_Shdr header;
	Elf_Data *versions =
		type == SHT_DYNSYM ? section_of_type(file->elf, SHT_GNU_versym, &header) : NULL;
	Elf_Data *symbols = section_of_type(file->elf, type, &header);
	GElf_Sym symbol;

	for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
		struct elf_function function = function_of(file, &symbol);
		GElf_Versym version = 0;

		if (symbol.st_shndx == SHN_UNDEF ||
		    (GELF_ST_TYPE(symbol.st_info) != STT_FUNC && !function.is_indirect))
			continue;
		if (versions)
			gelf_getversym(versions, i, &version);

		function.is_obsolete = version & VERSION_HIDDEN;
		function.symbol = elf_strptr(file->elf, header.sh_link, symbol.st_name);
		if (function.symbol)
			found(context, &function);
	}
}

/* A program that runs here has this machine's byte order. Gives 0 beyond the section's end. */
static uint64_t number_at(const Elf_Data *data, uint64_t offset, size_t size)
{
	uint64_t wide = 0;
	uint32_t narrow = 0;

	if (offset < data->d_size && size <= data->d_size - offset)
		memcpy(size == sizeof(wide) ? (void *)&wide : &narrow,
		       (const char *)data->d_buf + offset, size);
	return wide | narrow;
}

static uint64_t go_word(const struct elf_file *file, const Elf_Data *table, size_t index)
{
	size_t size = file->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;

	return number_at(table, GO_HEADER_SIZE + index * size, size);
}

/*
 * Go's runtime needs the names, so a stripped program has them too. Each function has a pair of
 * offsets: of its code, and of a record whose second field is the offset of its name.
 */
static void list_go_functions(const struct elf_file *file, elf_function_fn *found, void *context)
{
	const Elf_Data *table = section_named(file->elf, ".gopclntab");
	uint64_t magic = table ? number_at(table, 0, 4) : 0, text, pairs, count;

	if (magic != GO_MAGIC_1_18 && magic != GO_MAGIC_1_20)
		return;

	text = go_word(file, table, GO_TEXT);
	pairs = go_word(file, table, GO_FUNCTIONS);
	count = text ? MIN(go_word(file, table, GO_COUNT), table->d_size / 8) : 0;
	for (uint64_t pair = pairs; count--; pair += 8) {
		uint64_t record = pairs + number_at(table, pair + 4, 4);
		uint64_t name = go_word(file, table, GO_NAMES) + number_at(table, record + 4, 4);
		struct elf_function function = { .address = text + number_at(table, pair, 4) };

		if (name >= table->d_size)
			continue;

		function.entry = function.address;
		function.symbol = (const char *)table->d_buf + name;
		if (memchr(function.symbol, '\0', table->d_size - (size_t)name))
			found(context, &function);
	}
}

bool elf_file_has_symbols(const struct elf_file *file)
{
	GElf_Shdr header;

	return section_of_type(file->elf, SHT_SYMTAB, &header);
}

int elf_file_debug_descriptor(const struct elf_file *file)
{
	return file->debug ? file->debug->fd : file->fd;
}

void elf_file_list(struct elf_file *file, enum elf_table table, elf_function_fn *found,
		   void *context)
{
	bool is_stripped = !elf_file_has_symbols(file);

	if (table == TABLE_DEBUG_FILE && !file->debug)
		find_debug_file(file);

	if (table == TABLE_EXPORTED || table == TABLE_OWN)
		list_symbols(file, table == TABLE_OWN ? SHT_SYMTAB : SHT_DYNSYM, found, context);
	else if (table == TABLE_DEBUG_FILE && file->debug)
		list_symbols(file->debug, SHT_SYMTAB, found, context);
	else if (table == TABLE_GO && is_stripped && !file->debug)
		list_go_functions(file, found, context);
}

bool elf_file_is_go(const struct elf_file *file)
{
	return section_named(file->elf, ".go.buildinfo") ||
	       section_named(file->elf, ".note.go.buildid");
}

/* A place in the code, as a file offset if it is given as an address, and the other way round. */
static uint64_t translate(const struct elf_file *file, uint64_t place, bool is_address)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		uint64_t within = place - (is_address ? segment.p_vaddr : segment.p_offset);

		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
		    within < segment.p_filesz)
			return within + (is_address ? segment.p_offset : segment.p_vaddr);
	}
	return 0;
}

uint64_t elf_file_offset_of(const struct elf_file *file, uint64_t address)
{
	return translate(file, address, true);
}

uint64_t elf_file_address_of(const struct elf_file *file, uint64_t offset)
{
	return translate(file, offset, false);
}

/* x86 has a byte and a distance of 32 bits; arm64 has 6 bits and a distance of 26, in words. */
uint64_t elf_file_find_callee(const struct elf_file *file, uint64_t return_address)
{
	uint8_t code[5];
	uint64_t offset = elf_file_offset_of(file, return_address - sizeof(code));
	uint32_t word;

	if (!offset || io_read_at(file->fd, code, sizeof(code), offset) < 0)
		return 0;

	word = (uint32_t)bytes_load(code + 1, sizeof(word), false);
	if ((file->header.e_machine == EM_X86_64 || file->header.e_machine == EM_386) &&
	    code[0] == X86_CALL)
		return return_address + (uint64_t)(int32_t)word;
	if (file->header.e_machine == EM_AARCH64 && word >> 26 == ARM64_CALL)
		return return_address - sizeof(word) + (uint64_t)((int32_t)(word << 6) / 16);
	return 0;
}

#endif
