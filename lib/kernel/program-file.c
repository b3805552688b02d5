/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/program-file.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "base/io.h"
#include "base/text.h"
#include "format/bytes.h"

#define MOST_SEGMENTS 64
#define LONGEST_NOTES 2048

/* A member of an ELF structure at @bytes, in the class and the byte order of @file. */
#define MEMBER(file, bytes, type, name)                                       \
	((file)->is_wide ? load(file, (bytes) + offsetof(Elf64_##type, name), \
				sizeof((Elf64_##type){ 0 }.name)) :           \
			   load(file, (bytes) + offsetof(Elf32_##type, name), \
				sizeof((Elf32_##type){ 0 }.name)))

struct headers {
	bool is_wide;
	bool big_endian;
	size_t count;
	size_t size; /* of each */
	char segments[MOST_SEGMENTS * sizeof(Elf64_Phdr)];
};

int program_file_open(const char *path, struct stat *status)
{
	CLEANUP(io_close) int handle = open(path, O_PATH | O_CLOEXEC);

	if (handle < 0 || fstat(handle, status) < 0)
		return -1;

	/* The files of /proc and tracefs have no size, and reading some of them takes data away. */
	if (!S_ISREG(status->st_mode) || !status->st_size)
		return io_fail(ENOEXEC);
	return open(text_printf("/proc/self/fd/%d", handle).text,
		    O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

static uint64_t load(const struct headers *file, const char *bytes, size_t size)
{
	return bytes_load(bytes, size, file->big_endian);
}

/* Gives no segments for a file that is not ELF. */
static void read_headers(int fd, struct headers *file)
{
	char header[sizeof(Elf64_Ehdr)];
	size_t count;

	*file = (struct headers){ 0 };
	if (io_read_at(fd, header, sizeof(header), 0) < 0 || memcmp(header, ELFMAG, SELFMAG) != 0)
		return;

	file->is_wide = header[EI_CLASS] == ELFCLASS64;
	file->big_endian = header[EI_DATA] == ELFDATA2MSB;
	file->size = file->is_wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
	count = (size_t)MEMBER(file, header, Ehdr, e_phnum);
	count = MIN(count, MOST_SEGMENTS);
	if (MEMBER(file, header, Ehdr, e_phentsize) == file->size &&
	    io_read_at(fd, file->segments, count * file->size,
		       MEMBER(file, header, Ehdr, e_phoff)) == 0)
		file->count = count;
}

static bool find_build_id(int fd, const struct headers *file, const char *segment,
			  struct program_id *id)
{
	uint64_t size = MEMBER(file, segment, Phdr, p_filesz);
	uint64_t alignment = MEMBER(file, segment, Phdr, p_align) == 8 ? 8 : 4;
	char notes[LONGEST_NOTES];

	size = MIN(size, sizeof(notes));
	if (MEMBER(file, segment, Phdr, p_type) != PT_NOTE ||
	    io_read_at(fd, notes, (size_t)size, MEMBER(file, segment, Phdr, p_offset)) < 0)
		return false;

	for (uint64_t at = 0; at + sizeof(Elf32_Nhdr) <= size;) {
		uint64_t name = at + sizeof(Elf32_Nhdr), name_size = load(file, notes + at, 4);
		uint64_t value = round_up(name + name_size, alignment);
		uint64_t length = load(file, notes + at + 4, 4);

		if (value + length <= size && load(file, notes + at + 8, 4) == NT_GNU_BUILD_ID &&
		    name_size == sizeof(ELF_NOTE_GNU) && length > 1 && length <= LONGEST_BUILD_ID &&
		    memcmp(notes + name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) == 0) {
			for (size_t i = 0; i < length; i++)
				text_format(id->text + 2 * i, 3, "%02x", (uint8_t)notes[value + i]);
			return true;
		}
		at = round_up(value + length, alignment);
	}
	return false;
}

struct program_id program_file_id(int fd, const struct stat *status)
{
	struct program_id id;
	struct headers file;

	read_headers(fd, &file);
	for (size_t i = 0; i < file.count; i++)
		if (find_build_id(fd, &file, file.segments + i * file.size, &id))
			return id;

	text_format(id.text, sizeof(id.text), "@%" PRIu64 ":%" PRId64 ".%09ld",
		    (uint64_t)status->st_ino, (int64_t)status->st_ctim.tv_sec,
		    (long)status->st_ctim.tv_nsec);
	return id;
}

bool program_file_locate(int fd, uint64_t offset, uint64_t size, uint64_t *address)
{
	struct headers headers, *file = &headers;

	read_headers(fd, file);
	for (size_t i = 0; i < file->count; i++) {
		const char *segment = file->segments + i * file->size;
		uint64_t start = MEMBER(file, segment, Phdr, p_offset);

		if (MEMBER(file, segment, Phdr, p_type) == PT_LOAD &&
		    MEMBER(file, segment, Phdr, p_flags) & PF_X && start < offset + size &&
		    offset < start + MEMBER(file, segment, Phdr, p_filesz)) {
			*address = MEMBER(file, segment, Phdr, p_vaddr) + offset - start;
			return true;
		}
	}
	return false;
}
