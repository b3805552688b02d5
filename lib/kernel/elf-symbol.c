/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/elf-symbol.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#ifdef HAVE_LIBELF

#include <gelf.h>

#include "base/io.h"

/* In a symbol's version: programs that are linked today do not get this one. */
#define VERSION_HIDDEN 0x8000

struct search {
	const char *name;
	GElf_Sym symbol;
	bool found;
	bool hidden;
	GElf_Addr other; /* another function of that name, or 0 */
};

static Elf_Data *find_section(Elf *elf, GElf_Word type, GElf_Shdr *header)
{
	for (Elf_Scn *section = elf_nextscn(elf, NULL); section;
	     section = elf_nextscn(elf, section))
		if (gelf_getshdr(section, header) && header->sh_type == type)
			return elf_getdata(section, NULL);
	return NULL;
}

static bool is_defined_function(const GElf_Sym *symbol)
{
	unsigned int type = GELF_ST_TYPE(symbol->st_info);

	return symbol->st_shndx != SHN_UNDEF && (type == STT_FUNC || type == STT_GNU_IFUNC);
}

static void offer(struct search *search, const GElf_Sym *symbol, bool hidden)
{
	if (!search->found || (search->hidden && !hidden))
		*search = (struct search){ search->name, *symbol, .found = true, .hidden = hidden };
	else if (!hidden && symbol->st_value != search->symbol.st_value)
		search->other = symbol->st_value;
}

static void search_table(Elf *elf, GElf_Word type, struct search *search)
{
	GElf_Shdr header;
	Elf_Data *versions = type == SHT_DYNSYM ? find_section(elf, SHT_GNU_versym, &header) : NULL;
	Elf_Data *symbols = find_section(elf, type, &header);
	GElf_Sym symbol;

	for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
		GElf_Versym version = 0;

		if (!name || strcmp(name, search->name) != 0 || !is_defined_function(&symbol))
			continue;
		if (versions)
			gelf_getversym(versions, i, &version);
		offer(search, &symbol, version & VERSION_HIDDEN);
	}
}

/* Arm marks Thumb code in the lowest bit. On POWER, calls within a file skip the first steps. */
static GElf_Addr entry_of(const GElf_Ehdr *file, const GElf_Sym *symbol)
{
	if (file->e_machine == EM_ARM)
		return symbol->st_value & ~(GElf_Addr)1;
	if (file->e_machine == EM_PPC64)
		return symbol->st_value + (GElf_Addr)PPC64_LOCAL_ENTRY_OFFSET(symbol->st_other);
	return symbol->st_value;
}

/* Returns 0 if no loaded segment holds @address. */
static uint64_t offset_of(Elf *elf, GElf_Addr address)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
			return address - segment.p_vaddr + segment.p_offset;
	return 0;
}

static int find_offset(Elf *elf, const char *path, const char *name, uint64_t *offset,
		       struct error *error)
{
	struct search search = { .name = name };
	GElf_Ehdr file;

	if (!gelf_getehdr(elf, &file))
		return error_usage(error, "%s is not an ELF program or library", path);

	search_table(elf, SHT_DYNSYM, &search);
	if (!search.found)
		search_table(elf, SHT_SYMTAB, &search);
	if (!search.found)
		return error_usage(error, "%s defines no function %s, or is stripped of its symbol",
				   path, name);
	if (GELF_ST_TYPE(search.symbol.st_info) == STT_GNU_IFUNC)
		return error_usage(error,
				   "%s in %s only chooses among several implementations at load "
				   "time; probe one of those",
				   name, path);

	*offset = offset_of(elf, entry_of(&file, &search.symbol));
	if (!*offset)
		return error_usage(error, "the code of %s is not in %s", name, path);
	if (search.other)
		return error_usage(error,
				   "%s has several functions %s; give an offset, such as 0x%" PRIx64
				   " or 0x%" PRIx64,
				   path, name, *offset, offset_of(elf, search.other));
	return 0;
}

int elf_symbol_offset(const char *path, const char *symbol, uint64_t *offset, struct error *error)
{
	CLEANUP(io_close) int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	Elf *elf;
	int result;

	if (fd < 0)
		return error_usage(error, "cannot open %s: %s", path, strerror(errno));

	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	result = find_offset(elf, path, symbol, offset, error);
	elf_end(elf);
	return result;
}

#else

int elf_symbol_offset(const char *path, const char *symbol, UNUSED uint64_t *offset,
		      struct error *error)
{
	return error_usage(error, "flyrec was built without libelf; give the offset of %s in %s",
			   symbol, path);
}

#endif
