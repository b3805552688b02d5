/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "unit.h"
#include "../support/sample.h"
#include "base/text.h"
#include "capture/bundle.h"

#define FILE_NAME "pages-4096"
#define SEVERAL_CHUNKS 300
#define NEWEST UINT64_MAX

static const struct page_layout layout = { .commit_size = 8, .data_offset = 16, .size = 4096 };
static char directory[64];
static int dir_fd;
static struct budget budget;
static struct account account;
static struct page_store *store;

static void open_store(int fd)
{
	page_store_close(store);
	budget = BUDGET_UNLIMITED;
	account = (struct account){ .budget = &budget };
	store = page_store_open(fd, &layout, &account, IGNORE_ERROR);
	assert_non_null(store);
}

static int set_up(UNUSED void **state)
{
	text_format(directory, sizeof(directory), "/dev/shm/test-page-store-XXXXXX");
	if (!mkdtemp(directory))
		return -1;

	dir_fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	open_store(dir_fd);
	return 0;
}

static int tear_down(UNUSED void **state)
{
	page_store_close(store);
	store = NULL;
	unlinkat(dir_fd, FILE_NAME, 0);
	close(dir_fd);
	return rmdir(directory);
}

/* Its events begin at a time that tells it from the others. */
static struct stored_page *add_page(uint32_t ring, uint64_t first, uint64_t last)
{
	CLEANUP(buffer_clear) struct buffer bytes = { 0 };
	struct stored_page *page = page_store_take(store);

	assert_non_null(page);
	sample_page(&layout, first * 1000 + ring, &bytes);
	memcpy(stored_page_bytes(page), bytes.data, layout.size);
	stored_page_set_label(page, (struct page_label){ first, last, first * 10, .ring = ring });
	return page;
}

static void assert_intact(const struct stored_page *page, uint32_t ring)
{
	CLEANUP(buffer_clear) struct buffer bytes = { 0 };
	struct page_label label = stored_page_label(page);

	sample_page(&layout, label.first * 1000 + ring, &bytes);
	assert_memory_equal(stored_page_bytes(page), bytes.data, layout.size);
	assert_int_equal(label.ring, ring);
	assert_int_equal(label.read_before, label.first * 10);
}

/* Holds the run, and gives each page's numbers, such as "1-2 3-3 ". */
static const char *run_of(uint32_t ring, uint64_t first, uint64_t last)
{
	static char text[128];
	struct stored_page *pages[8];
	size_t count = page_store_find_run(store, (struct page_label){ first, last, .ring = ring },
					   pages, ARRAY_SIZE(pages));

	text[0] = '\0';
	for (size_t i = 0; i < count; i++) {
		struct page_label label = stored_page_label(pages[i]);

		assert_intact(pages[i], ring);
		text_format(text + strlen(text), sizeof(text) - strlen(text), "%d-%d ",
			    (int)label.first, (int)label.last);
	}
	return text;
}

static uint64_t allocated(void)
{
	struct stat status;

	assert_int_equal(fstatat(dir_fd, FILE_NAME, &status, 0), 0);
	return (uint64_t)status.st_blocks * 512;
}

static void assert_holds(uint64_t pages)
{
	assert_int_equal(page_store_used(store), pages * layout.size);
	assert_int_equal(account_used(&account), pages * layout.size);
}

TEST(pages_are_found_again)
{
	add_page(0, 2, 2);
	add_page(1, 1, 1);
	add_page(0, 3, 3);
	add_page(0, 1, 1);
	assert_int_equal(page_store_share(store, dir_fd), 0);

	open_store(dir_fd);
	assert_holds(4);
	assert_string_equal(run_of(0, 0, NEWEST), "1-1 2-2 3-3 ");
	assert_string_equal(run_of(0, 2, 2), "2-2 ");
	assert_string_equal(run_of(0, 0, 4), "");
	assert_string_equal(run_of(1, 0, NEWEST), "1-1 ");
	assert_string_equal(run_of(2, 0, NEWEST), "");
}

TEST(a_joined_page_hides_its_parts)
{
	add_page(0, 1, 1);
	add_page(0, 2, 2);
	add_page(0, 3, 3);
	add_page(0, 2, 3);
	add_page(0, 4, 4);

	open_store(dir_fd);
	assert_string_equal(run_of(0, 0, NEWEST), "1-1 2-3 4-4 ");
	page_store_end_loading(store);
	assert_holds(3);
}

TEST(a_skipped_number_ends_a_run)
{
	add_page(0, 1, 1);
	add_page(0, 3, 3);
	add_page(0, 4, 4);

	open_store(dir_fd);
	assert_string_equal(run_of(0, 0, NEWEST), "3-3 4-4 ");
	assert_string_equal(run_of(0, 0, 1), "1-1 ");
}

TEST(an_empty_page_is_dropped_despite_its_label)
{
	add_page(0, 1, 1);
	/* The slot that is taken next has held events. */
	stored_page_release(add_page(0, 2, 2));
	stored_page_set_label(page_store_take(store), (struct page_label){ .first = 2, .last = 2 });

	open_store(dir_fd);
	assert_holds(1);
	assert_string_equal(run_of(0, 0, NEWEST), "1-1 ");
}

TEST(a_released_page_stays_only_if_held_or_frozen)
{
	struct stored_page *held = add_page(0, 2, 2), *frozen = add_page(0, 3, 3);

	stored_page_release(add_page(0, 1, 1));
	stored_page_hold(held);
	stored_page_release(held);
	page_store_freeze(store);
	stored_page_release(frozen);

	open_store(dir_fd);
	assert_string_equal(run_of(0, 0, NEWEST), "2-2 3-3 ");
}

TEST(released_chunks_are_given_back)
{
	struct stored_page *pages[SEVERAL_CHUNKS];
	uint64_t at_most;

	for (size_t i = 0; i < SEVERAL_CHUNKS; i++)
		pages[i] = add_page(0, i + 1, i + 1);
	at_most = allocated();
	assert_true(at_most >= (uint64_t)SEVERAL_CHUNKS * layout.size);

	for (size_t i = 0; i < SEVERAL_CHUNKS - 1; i++)
		stored_page_release(pages[i]);
	assert_holds(1);
	assert_in_range(allocated(), layout.size, at_most / 2);

	/* The last page lies behind a hole. */
	open_store(dir_fd);
	assert_holds(1);
	page_store_end_loading(store);
	assert_holds(0);
	assert_int_equal(page_store_reserve(store, 0), 0);
	assert_int_equal(allocated(), 0);
}

TEST(the_budget_limits_the_pages)
{
	budget_set_limit(&budget, layout.size);
	add_page(0, 1, 1);
	assert_null(page_store_take(store));
	assert_holds(1);
}

TEST(without_a_directory_the_pages_are_private)
{
	open_store(-1);
	assert_intact(add_page(0, 1, 1), 0);
	assert_int_equal(page_store_share(store, -1), -1);

	open_store(-1);
	assert_holds(0);
}

TEST(pages_move_into_a_file_that_was_missing_or_deleted)
{
	struct stored_page *page;

	open_store(-1);
	page = add_page(0, 1, 1);
	assert_int_equal(page_store_share(store, dir_fd), 0);
	add_page(0, 2, 2);
	assert_int_equal(unlinkat(dir_fd, FILE_NAME, 0), 0);
	assert_int_equal(page_store_share(store, dir_fd), 0);
	assert_intact(page, 0);
	add_page(0, 3, 3);

	open_store(dir_fd);
	assert_string_equal(run_of(0, 0, NEWEST), "1-1 2-2 3-3 ");
}

TEST(the_reserve_outlasts_its_pages_and_its_process)
{
	uint64_t reserved;

	assert_int_equal(page_store_reserve(store, MIB), 0);
	reserved = allocated();
	assert_in_range(reserved, MIB, 2 * MIB);
	stored_page_release(add_page(0, 1, 1));
	open_store(dir_fd);
	assert_int_equal(allocated(), reserved);

	assert_int_equal(page_store_reserve(store, 0), 0);
	assert_int_equal(allocated(), 0);
}

#ifdef HAVE_ZSTD
#define BUNDLED_PAGES 3

/* Noise does not compress, so the bundle takes several slots. */
static void add_bundle(struct bundler *bundler, uint64_t first, uint8_t *noise)
{
	struct stored_page *pages[BUNDLED_PAGES];
	struct bundle *bundle;
	uint64_t state = first;

	for (size_t i = 0; i < BUNDLED_PAGES * layout.size; i++) {
		state = state * UINT64_C(6364136223846793005) + 1;
		noise[i] = (uint8_t)(state >> 56);
	}
	for (size_t i = 0; i < BUNDLED_PAGES; i++) {
		pages[i] = add_page(1, first + i, first + i);
		memcpy(stored_page_bytes(pages[i]), noise + i * layout.size, layout.size);
	}

	bundle = bundle_pack(bundler, store, pages, BUNDLED_PAGES);
	assert_non_null(bundle);
	for (size_t i = 0; i < BUNDLED_PAGES; i++)
		stored_page_release(pages[i]);
	page_store_freeze(store);
	bundle_release(bundle);
	open_store(dir_fd);
}

static void only_a_whole_bundle_is_found_again(UNUSED void **state)
{
	static uint8_t older[BUNDLED_PAGES * 4096], newer[BUNDLED_PAGES * 4096];
	struct bundler *bundler = bundler_new(&layout);
	struct stored_page *const *slots;
	struct bundle *found;
	size_t count;

	add_bundle(bundler, 1, older);
	add_bundle(bundler, 4, newer);
	assert_null(bundle_find(store, &layout, 0, 1, NEWEST));
	assert_string_equal(run_of(1, 1, NEWEST), "");
	found = bundle_find(store, &layout, 1, 1, NEWEST);
	assert_memory_equal(bundle_unpack(bundler, found), newer, sizeof(newer));
	bundle_release(found);

	/* As if the daemon had died before the last label of the newer one. */
	slots = page_store_find_bundles(store, 1, NEWEST, &count);
	assert_int_equal(count, 2 * (BUNDLED_PAGES + 1));
	stored_page_set_label(slots[BUNDLED_PAGES], (struct page_label){ 0 });
	open_store(dir_fd);
	assert_null(bundle_find(store, &layout, 1, 4, NEWEST));
	found = bundle_find(store, &layout, 1, 1, NEWEST);
	assert_memory_equal(bundle_unpack(bundler, found), older, sizeof(older));
	bundle_release(found);
	bundler_free(bundler);
}
#endif

#define IN_A_DIRECTORY(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_A_DIRECTORY(pages_are_found_again),
		IN_A_DIRECTORY(a_joined_page_hides_its_parts),
		IN_A_DIRECTORY(a_skipped_number_ends_a_run),
		IN_A_DIRECTORY(an_empty_page_is_dropped_despite_its_label),
		IN_A_DIRECTORY(a_released_page_stays_only_if_held_or_frozen),
		IN_A_DIRECTORY(released_chunks_are_given_back),
		IN_A_DIRECTORY(the_budget_limits_the_pages),
		IN_A_DIRECTORY(without_a_directory_the_pages_are_private),
		IN_A_DIRECTORY(pages_move_into_a_file_that_was_missing_or_deleted),
		IN_A_DIRECTORY(the_reserve_outlasts_its_pages_and_its_process),
#ifdef HAVE_ZSTD
		IN_A_DIRECTORY(only_a_whole_bundle_is_found_again),
#endif
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
