/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "symbols/symbolizer.h"

#include <inttypes.h>
#include <string.h>

#include "base/io.h"
#include "base/table.h"
#include "kernel/tracing.h"
#include "symbols/jit-map.h"
#include "symbols/program-search.h"
#include "symbols/program.h"

#define MOST_WARNINGS 5

/* Without frame pointers, a stack can hold any numbers. */
#define MOST_PLACE_MEMORY (64 * MIB)

/* A build of a program, or one process's JIT. */
struct module {
	char *path; /* NULL for a JIT */
	struct program *program;
	struct jit_map jit;
};

enum place_kind { PLACE_RUNNING, PLACE_RETURN, PLACE_CALLEE };

struct place {
	const struct module *module; /* or NULL */
	uint64_t address;
};

struct symbolizer {
	struct sources *sources;
	struct program_search search;
	struct table modules; /* by id and path */
	struct table places;  /* struct user_frames, by module, address and kind */
	struct buffer key;
	size_t warnings;
};

struct symbolizer *symbolizer_new(struct sources *sources)
{
	struct symbolizer *symbolizer = malloc(sizeof(*symbolizer));

	if (symbolizer)
		*symbolizer =
			(struct symbolizer){ sources, .modules.value_size = sizeof(struct module),
					     .places.value_size = sizeof(struct user_frames) };
	return symbolizer;
}

static void forget_places(struct symbolizer *symbolizer)
{
	for (struct user_frames *frames = table_first(&symbolizer->places); frames;
	     frames = table_next(frames))
		user_frames_clear(frames);
	table_clear(&symbolizer->places);
}

void symbolizer_free(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;

	forget_places(symbolizer);
	for (struct module *module = table_first(&symbolizer->modules); module;
	     module = table_next(module)) {
		free(module->path);
		program_free(module->program);
		jit_map_clear(&module->jit);
	}
	table_clear(&symbolizer->modules);
	program_search_clear(&symbolizer->search);
	buffer_clear(&symbolizer->key);
	free(symbolizer);
}

int symbolizer_add_directory(struct symbolizer *symbolizer, const char *path, struct error *error)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return error_usage(error, "--symbols %s: %s", path, strerror(errno));
	if (!S_ISDIR(status.st_mode))
		return error_usage(error, "--symbols %s: give the directory that holds it", path);
	return strlist_add(&symbolizer->search.directories, path) < 0 ? error_no_memory(error) : 0;
}

static bool add_file(void *program, int fd)
{
	return program_add_file(program, fd);
}

static void open_program(struct symbolizer *symbolizer, const struct mapping *mapping,
			 struct module *module)
{
	module->path = strndup(mapping->path.start, (size_t)mapping->path.length);
	if (!module->path)
		return;

	text_make_printable(module->path);
	module->program = program_new();
	if (!module->program) {
		sources_warn(symbolizer->sources,
			     "user frames lack their names: this flyrec was built without libelf");
	} else if (mapping->address == MAPPING_NO_ADDRESS) {
		if (symbolizer->warnings++ < MOST_WARNINGS)
			sources_warn(
				symbolizer->sources,
				"frames in %s lack their names: the recorder could not read that file",
				module->path);
	} else if (!program_search_run(&symbolizer->search, mapping, add_file, module->program) &&
		   symbolizer->warnings++ < MOST_WARNINGS) {
		sources_warn(
			symbolizer->sources,
			"frames in %s lack their names: the build that ran (%.*s) is not here; %s",
			module->path, MIN(mapping->id.length, 64), mapping->id.start,
			*mapping->id.start == '@' ?
				"link it with --build-id, so that a copy can stand in" :
				"give --symbols DIR");
	}
}

static void open_jit(struct symbolizer *symbolizer, const struct trace_set *set,
		     const struct mapping *mapping, struct module *module)
{
	CLEANUP(io_close) int fd = -1;
	char boot_id[BOOT_ID_SIZE];

	fd = program_search_jit(&symbolizer->search, mapping,
				read_boot_id(boot_id, IGNORE_ERROR) == 0 &&
					strcmp(boot_id, trace_set_header(set)->boot_id) == 0);
	if (fd >= 0)
		jit_map_read(&module->jit, fd);
}

static const struct module *find_module(struct symbolizer *symbolizer, const struct trace_set *set,
					const struct mapping *mapping)
{
	uint32_t process = mapping_is_jit(mapping) ? mapping->process : 0;
	struct buffer *key = &symbolizer->key;
	struct module *module;

	buffer_truncate(key, 0);
	buffer_add(key, &process, sizeof(process));
	buffer_add(key, mapping->id.start, (size_t)mapping->id.length);
	buffer_add(key, mapping->path.start, (size_t)mapping->path.length);
	if (key->failed)
		return NULL;

	module = table_find(&symbolizer->modules, key->data, key->size);
	if (module || !(module = table_add(&symbolizer->modules, key->data, key->size)))
		return module;

	if (process)
		open_jit(symbolizer, set, mapping, module);
	else
		open_program(symbolizer, mapping, module);
	return module;
}

/* Where the recorder could not read a file, its offsets stand in for its addresses. */
static struct place locate(struct symbolizer *symbolizer, const struct trace_set *set,
			   uint32_t process, uint64_t address, uint64_t time)
{
	const struct mapping *mapping =
		mapping_table_find(trace_set_mappings(set), process, address, time);
	const struct module *module = mapping ? find_module(symbolizer, set, mapping) : NULL;

	if (module && module->path)
		address += (mapping->address == MAPPING_NO_ADDRESS ? mapping->offset :
								     mapping->address) -
			   mapping->start;
	return (struct place){ module, address };
}

static void name_place(struct place place, enum place_kind kind, struct user_frames *frames)
{
	const struct module *module = place.module;
	struct user_frame frame = { module ? module->path : NULL, place.address,
				    .is_inferred = kind == PLACE_CALLEE };
	/* A call can be the last instruction of its line, or of its function. */
	uint64_t address = place.address - (kind == PLACE_RETURN);

	if (!frame.program)
		user_frames_add(frames, frame, module ? jit_map_find(&module->jit, address) : NULL,
				NULL);
	else if (kind == PLACE_CALLEE)
		user_frames_add(frames, frame, program_find_symbol(module->program, address), NULL);
	else
		program_add_frames(module->program, address, frame, frames);
}

static void add_place(struct symbolizer *symbolizer, struct place place, enum place_kind kind,
		      struct named_stack *stack)
{
	const uint64_t key[] = { (uintptr_t)place.module, place.address, kind };
	struct user_frames *frames = table_add(&symbolizer->places, key, sizeof(key));

	if (frames && !frames->count)
		name_place(place, kind, frames);
	for (size_t i = 0; frames && i < frames->count && stack->count < MOST_NAMED_FRAMES; i++)
		stack->frames[stack->count++] = &frames->all[i];
}

/*
 * If the innermost function has no frame, as in most C libraries, the kernel skips its caller. The
 * call that the next frame has made still names it.
 */
static void add_skipped_caller(struct symbolizer *symbolizer, struct place inner,
			       struct place outer, struct named_stack *stack)
{
	const struct program *program = outer.module ? outer.module->program : NULL;
	uint64_t callee = program_find_callee(program, outer.address);

	if (callee && (inner.module != outer.module ||
		       program_find_function(program, inner.address) != callee))
		add_place(symbolizer, (struct place){ outer.module, callee }, PLACE_CALLEE, stack);
}

struct named_stack symbolizer_name(struct symbolizer *symbolizer, const struct trace_set *set,
				   const struct user_stack *stack, uint64_t time)
{
	struct named_stack named = { .count = 0 };
	struct place inner = { 0 };

	if (symbolizer->places.memory > MOST_PLACE_MEMORY)
		forget_places(symbolizer);

	for (uint32_t i = 0; i < stack->depth; i++) {
		struct place place =
			locate(symbolizer, set, stack->process, stack->frames[i], time);

		if (i == 1)
			add_skipped_caller(symbolizer, inner, place, &named);
		add_place(symbolizer, place, i ? PLACE_RETURN : PLACE_RUNNING, &named);
		inner = place;
	}
	return named;
}
