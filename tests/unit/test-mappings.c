/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <elf.h>
#include <fcntl.h>

#include "../support/sample.h"
#include "base/io.h"
#include "capture/address-space.h"
#include "format/bytes.h"
#include "format/names.h"
#include "kernel/program-file.h"
#include "read/mapping-table.h"
#include "unit.h"

#define JIT "map 0 7 0 - 0 0 jit:0 /tmp/perf-7.map\n"
#define FIRST "map 0 7 100 200 0 0 aaaa /first\n"
#define OTHER "map 0 7 100 200 0 0 bbbb /other\n"

static void update(struct address_space *space, const char *text, uint64_t time,
		   struct buffer *news)
{
	CLEANUP(buffer_clear) struct buffer lines = { 0 };

	buffer_add_text(&lines, text);
	address_space_update(space, &lines, time, news);
}

static void assert_file(const char *text, uint64_t time, const char *expected)
{
	CLEANUP(mapping_history_clear) struct mapping_history history = { 0 };
	const struct mapping *found;

	assert_true(mapping_history_read(&history, text));
	found = mapping_history_find(&history, 7, 150, time);
	assert_string_equal(
		found && !mapping_is_jit(found) ?
			text_printf("%.*s", found->path.length, found->path.start).text :
			"",
		expected);
}

TEST(a_mapping_holds_from_its_placement_to_the_next)
{
	CLEANUP(buffer_clear) struct buffer news = { 0 };
	struct address_space space = { 7, .since = 10 };

	address_space_place(&space, (struct placement){ 20, 50, 300 }, &news);
	update(&space, JIT FIRST, 30, &news);
	address_space_place(&space, (struct placement){ 40, 50, 300 }, &news);

	/* This one has come and gone unseen, and the look that began at 45 is out of date. */
	address_space_place(&space, (struct placement){ 50, 50, 300 }, &news);
	update(&space, JIT FIRST, 45, &news);
	assert_true(address_space_is_stale(&space));
	update(&space, JIT OTHER, 60, &news);
	address_space_reset(&space, 70, &news);

	assert_file(news.data, 19, "");
	assert_file(news.data, 20, "/first");
	assert_file(news.data, 39, "/first");
	assert_file(news.data, 45, "");
	assert_file(news.data, 50, "/other");
	assert_file(news.data, 70, "");
}

TEST(what_changed_unseen_has_no_name)
{
	CLEANUP(buffer_clear) struct buffer news = { 0 };
	struct address_space space = { .process = 7 };

	update(&space, JIT FIRST, 10, &news);
	address_space_doubt(&space, 20, 30);
	update(&space, JIT FIRST, 40, &news);
	address_space_doubt(&space, 50, 60);
	update(&space, JIT "map 0 7 100 200 0 0 cccc /first\n", 70, &news);
	update(&space, JIT OTHER, 90, &news);

	/* A look at the program before an exec says nothing of the one after it. */
	address_space_reset(&space, 110, &news);
	update(&space, JIT OTHER, 100, &news);
	address_space_reset(&space, 130, &news);

	assert_file(news.data, 25, "/first");
	assert_file(news.data, 55, "");
	assert_file(news.data, 80, "");
	assert_file(news.data, 95, "/other");
	assert_file(news.data, 120, "");
}

TEST(the_history_forgets_only_what_has_ended)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };
	struct names *names = names_new();

	names_parse_history(names,
			    "name 0 7 7 server\n" FIRST "map 30 7 100 200 0 0 bbbb /other\n"
			    "unmap 20 7 100 200\nunmap 50 7 0 -\n"
			    "map 1 7 200 100 0 0 aaaa /backwards\nmap 1 7 1 2 0 0 aaaa relative\n"
			    "map 1 7 1 2 0 0\n",
			    false);
	names_forget_before(names, 40);
	names_encode_history(names, &text);
	assert_string_equal(text.data, "name 0 7 7 server\nmap 30 7 100 200 0 0 bbbb /other\n"
				       "unmap 50 7 0 -\n");
	names_free(names);
}

TEST(a_file_answers_only_for_its_own_time)
{
	CLEANUP(mapping_table_clear) struct mapping_table table = { 0 };
	CLEANUP(counts_clear) struct counts processes = { 0 };
	CLEANUP(buffer_clear) struct buffer cut = { 0 };
	static const char *const latest_first[] = { OTHER, "", FIRST };

	for (size_t i = 0; i < ARRAY_SIZE(latest_first); i++) {
		CLEANUP(header_clear) struct header header = { 0 };

		buffer_add_text(&header.task_history.text, latest_first[i]);
		assert_int_equal(mapping_table_add(&table, &header, 200 - 100 * i), 0);
	}
	assert_non_null(mapping_table_find(&table, 7, 150, 99));
	assert_null(mapping_table_find(&table, 7, 150, 100));

	counts_add(&processes, 7);
	mapping_table_encode(&table, &processes, 50, 250, &cut);
	assert_file(cut.data, 99, "/first");
	assert_file(cut.data, 100, "");
	assert_file(cut.data, 200, "/other");
}

struct tiny_program {
	Elf64_Ehdr header;
	Elf64_Phdr segments[2];
	Elf64_Nhdr note;
	char name[4];
	uint8_t id[4];
};

static struct program_id inspect(const struct tiny_program *program, size_t size, uint64_t *address)
{
	CLEANUP(io_close) int fd = sample_descriptor(program, size);

	*address = 0;
	program_file_locate(fd, 0x1000, 0x1000, address);
	return program_file_id(fd, &(struct stat){ .st_ino = 5 });
}

TEST(any_damage_to_a_program_leaves_an_id)
{
	const struct tiny_program sound = {
		{ { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
		    HOST_IS_BIG_ENDIAN ? ELFDATA2MSB : ELFDATA2LSB },
		  .e_phoff = sizeof(Elf64_Ehdr),
		  .e_phentsize = sizeof(Elf64_Phdr),
		  .e_phnum = 2 },
		{ { PT_LOAD, PF_X, 0x1040, 0x403040, .p_filesz = 0x100 },
		  { PT_NOTE, .p_offset = offsetof(struct tiny_program, note), .p_filesz = 20 } },
		{ 4, 4, NT_GNU_BUILD_ID },
		"GNU",
		{ 0xde, 0xad, 0xbe, 0xef },
	};
	uint64_t address;

	assert_string_equal(inspect(&sound, sizeof(sound), &address).text, "deadbeef");
	assert_int_equal(address, 0x403000);

	for (size_t i = 0; i < offsetof(struct tiny_program, id) + sizeof(sound.id); i++) {
		struct tiny_program damaged = sound;

		assert_string_equal(inspect(&sound, i, &address).text, "@5:0.000000000");
		((uint8_t *)&damaged)[i] ^= 0xff;
		assert_true(*inspect(&damaged, sizeof(damaged), &address).text);
	}
}

TEST(only_plain_files_are_opened)
{
	static const char *const others[] = { "/dev/null", "/", "/proc/self/status" };
	struct stat status;

	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		assert_int_equal(program_file_open(others[i], &status), -1);
		assert_int_equal(errno, ENOEXEC);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_mapping_holds_from_its_placement_to_the_next),
		cmocka_unit_test(what_changed_unseen_has_no_name),
		cmocka_unit_test(the_history_forgets_only_what_has_ended),
		cmocka_unit_test(a_file_answers_only_for_its_own_time),
		cmocka_unit_test(any_damage_to_a_program_leaves_an_id),
		cmocka_unit_test(only_plain_files_are_opened),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
