/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "symbols/source-lines.h"

#ifdef HAVE_LIBDW

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/text.h"

#define MOST_INLINED 32

struct source_lines {
	Dwarf *dwarf;
};

/* libdw opens the file that dwz has moved shared entries to, wherever the DWARF says that it is. */
static bool names_special_file(Dwarf *dwarf, int fd)
{
	char path[PATH_MAX];
	struct stat status;
	const char *name;
	const void *id;

	if (dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &id) <= 0)
		return false;
	if (*name == '/' || !realpath(text_printf("/proc/self/fd/%d", fd).text, path))
		*path = '\0';
	return stat(text_printf("%.*s%s", (int)(path_name(path) - path), path, name).text,
		    &status) == 0 &&
	       !(S_ISREG(status.st_mode) && status.st_size);
}

struct source_lines *source_lines_open(int fd)
{
	Dwarf *dwarf = dwarf_begin(fd, DWARF_C_READ);
	struct source_lines *lines =
		dwarf && !names_special_file(dwarf, fd) ? malloc(sizeof(*lines)) : NULL;

	if (lines)
		lines->dwarf = dwarf;
	else
		dwarf_end(dwarf);
	return lines;
}

void source_lines_close(struct source_lines *lines)
{
	if (lines)
		dwarf_end(lines->dwarf);
	free(lines);
}

/* clang and Go write no index of addresses. */
static bool find_unit(Dwarf *dwarf, uint64_t address, Dwarf_Die *unit)
{
	Dwarf_CU *each = NULL;

	if (dwarf_addrdie(dwarf, address, unit))
		return true;
	while (dwarf_get_units(dwarf, each, &each, NULL, NULL, unit, NULL) == 0)
		if (unit->addr && dwarf_haspc(unit, address) > 0)
			return true;
	return false;
}

/* Gives the blocks around @address as the code nests them, the innermost first. */
static int find_scopes(Dwarf_Die *unit, uint64_t address, Dwarf_Die **scopes)
{
	Dwarf_Die *declared = NULL;
	int count = dwarf_getscopes(unit, address, &declared);

	if (count > 0)
		count = dwarf_getscopes_die(declared, scopes);
	free(declared);
	return count;
}

static const char *symbol_of(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	const char *symbol =
		dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));

	return symbol ? symbol : dwarf_diename(function);
}

static bool read_number(Dwarf_Die *entry, unsigned int name, Dwarf_Word *number)
{
	Dwarf_Attribute attribute;

	return dwarf_formudata(dwarf_attr(entry, name, &attribute), number) == 0;
}

static const char *find_call(Dwarf_Die *unit, Dwarf_Die *inlined, unsigned int *line)
{
	Dwarf_Word file, number;
	Dwarf_Files *files;
	size_t count;

	if (!read_number(inlined, DW_AT_call_file, &file) ||
	    !read_number(inlined, DW_AT_call_line, &number) ||
	    dwarf_getsrcfiles(unit, &files, &count) < 0 || file >= count)
		return NULL;

	*line = (unsigned int)number;
	return dwarf_filesrc(files, (size_t)file, NULL, NULL);
}

static const char *find_line(Dwarf_Die *unit, uint64_t address, unsigned int *line)
{
	Dwarf_Line *found = dwarf_getsrc_die(unit, address);
	int number;

	if (!found || dwarf_lineno(found, &number) < 0 || number <= 0)
		return NULL;

	*line = (unsigned int)number;
	return dwarf_linesrc(found, NULL, NULL);
}

void source_lines_add_frames(struct source_lines *lines, uint64_t address, struct user_frame frame,
			     const char *symbol, struct user_frames *frames)
{
	Dwarf_Die unit, *scopes = NULL;
	bool has_unit = lines && find_unit(lines->dwarf, address, &unit);
	const char *source = has_unit ? find_line(&unit, address, &frame.line) : NULL;
	int count = has_unit ? find_scopes(&unit, address, &scopes) : 0;

	frame.is_inlined = true;
	for (int i = 0; i < count && dwarf_tag(&scopes[i]) != DW_TAG_subprogram; i++) {
		if (dwarf_tag(&scopes[i]) != DW_TAG_inlined_subroutine)
			continue;
		if (frames->count < MOST_INLINED)
			user_frames_add(frames, frame, symbol_of(&scopes[i]), source);
		source = find_call(&unit, &scopes[i], &frame.line);
	}

	frame.is_inlined = false;
	user_frames_add(frames, frame, symbol, source);
	free(scopes);
}

#else

struct source_lines *source_lines_open(UNUSED int fd)
{
	return NULL;
}

void source_lines_close(UNUSED struct source_lines *lines)
{
}

void source_lines_add_frames(UNUSED struct source_lines *lines, UNUSED uint64_t address,
			     struct user_frame frame, const char *symbol,
			     struct user_frames *frames)
{
	user_frames_add(frames, frame, symbol, NULL);
}

#endif
