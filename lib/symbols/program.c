/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "symbols/program.h"

#include <string.h>

#include "base/text.h"
#include "kernel/elf-file.h"
#include "symbols/source-lines.h"

/* The program, and a file of debug information. */
#define MOST_FILES 2

struct function {
	uint64_t start;
	uint64_t size; /* 0 if it reaches to the next */
	const char *symbol;
	enum elf_table table;
};

struct program {
	struct elf_file *files[MOST_FILES];
	size_t file_count;
	struct source_lines *lines; /* or NULL */
	struct function *functions; /* by their starts */
	size_t count;
	enum elf_table table; /* that is being listed */
};

#ifdef HAVE_LIBELF

/* Only Go's table is known to leave no function out, so only there can the next one end this. */
static void add_function(void *context, const struct elf_function *found)
{
	struct program *program = context;

	if (found->size || program->table == TABLE_GO)
		ARRAY_APPEND(program->functions, program->count,
			     (struct function){ found->address, found->size, found->symbol,
						program->table });
}

/* Of several names for one function, the one that programs call it by comes last. */
static int compare_functions(const void *first, const void *second)
{
	const struct function *one = first, *other = second;

	return compare_numbers(one->start, other->start)				     ?:
		       compare_numbers(other->table, one->table)			     ?:
		       compare_numbers(strspn(other->symbol, "_"), strspn(one->symbol, "_")) ?:
		       strcmp(other->symbol, one->symbol);
}

struct program *program_new(void)
{
	return calloc(1, sizeof(struct program));
}

void program_free(struct program *program)
{
	if (!program)
		return;

	source_lines_close(program->lines);
	for (size_t i = 0; i < program->file_count; i++)
		elf_file_close(program->files[i]);
	free(program->functions);
	free(program);
}

bool program_add_file(struct program *program, int fd)
{
	struct elf_file *file =
		elf_file_open(text_printf("/proc/self/fd/%d", fd).text, IGNORE_ERROR);

	if (!file)
		return true;

	/* Another copy of a stripped program adds nothing. */
	if (program->file_count && !elf_file_has_symbols(file)) {
		elf_file_close(file);
		return true;
	}

	program->files[program->file_count++] = file;
	for (program->table = TABLE_EXPORTED; program->table < ELF_TABLES; program->table++)
		elf_file_list(file, program->table, add_function, program);
	if (program->count)
		qsort(program->functions, program->count, sizeof(*program->functions),
		      compare_functions);

	program->lines = source_lines_open(elf_file_debug_descriptor(file));
	return !program->lines && program->file_count < MOST_FILES;
}

uint64_t program_find_callee(const struct program *program, uint64_t return_address)
{
	uint64_t callee = program && program->file_count ?
				  elf_file_find_callee(program->files[0], return_address) :
				  0;

	return program_find_function(program, callee) == callee ? callee : 0;
}

#else

struct program *program_new(void)
{
	return NULL;
}

void program_free(UNUSED struct program *program)
{
}

bool program_add_file(UNUSED struct program *program, UNUSED int fd)
{
	return false;
}

uint64_t program_find_callee(UNUSED const struct program *program, UNUSED uint64_t return_address)
{
	return 0;
}

#endif

static const struct function *find_function(const struct program *program, uint64_t address)
{
	size_t next =
		program ? BISECT(program->count, i, program->functions[i].start <= address) : 0;
	const struct function *function = next ? &program->functions[next - 1] : NULL;

	if (function && function->size)
		return address - function->start < function->size ? function : NULL;
	return function && next < program->count ? function : NULL;
}

uint64_t program_find_function(const struct program *program, uint64_t address)
{
	const struct function *function = find_function(program, address);

	return function ? function->start : 0;
}

const char *program_find_symbol(const struct program *program, uint64_t address)
{
	const struct function *function = find_function(program, address);

	return function ? function->symbol : NULL;
}

void program_add_frames(const struct program *program, uint64_t address, struct user_frame frame,
			struct user_frames *frames)
{
	source_lines_add_frames(program ? program->lines : NULL, address, frame,
				program_find_symbol(program, address), frames);
}
