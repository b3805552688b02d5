/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/page-store.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "base/thread.h"
#include "kernel/memory.h"

#define CHUNK_SIZE (512 * KIB)
#define FEWEST_SLOTS 8

/* Part of the ring's number, so that a daemon that knows no bundles passes them by. */
#define BUNDLE_FLAG (UINT32_C(1) << 31)

/* As it lies in a chunk's first slot, which holds no page. */
struct stored_label {
	uint64_t first;
	uint64_t last;
	uint64_t read_before;
	_Atomic(uint32_t) ring_plus_one; /* 0 for none, so it is set last and cleared first */
	uint32_t overrun_mark;
};

struct stored_page {
	struct chunk *chunk;
	uint8_t *bytes;
	struct stored_label *label;
	unsigned int holders;
	bool charged;
};

struct chunk {
	struct page_store *store;
	size_t index;
	uint8_t *memory;
	bool shared;
	size_t used;
	struct stored_page pages[]; /* the first is unused */
};

struct page_store {
	pthread_mutex_t lock;
	struct page_layout layout;
	struct account *account;
	int fd;		       /* or -1 */
	size_t slots;	       /* in a chunk */
	struct chunk **chunks; /* NULL where the file has a hole */
	size_t chunk_count;
	size_t full_chunks; /* those before this index have no room */
	size_t private_chunks;
	size_t kept_chunks;	/* those before this index keep their room in the file when empty */
	size_t reserved_chunks; /* and those before this one are known to have it */
	uint64_t used;
	bool frozen;
	struct stored_page **loaded; /* by compare_labels() */
	size_t loaded_count;
};

static size_t chunk_size(const struct page_store *store)
{
	return store->slots * store->layout.size;
}

static uint64_t chunk_offset(const struct page_store *store, size_t index)
{
	return (uint64_t)index * chunk_size(store);
}

/* Touching shared memory that has no room behind it is SIGBUS, so it is allocated first. */
static int allocate_chunk(const struct page_store *store, size_t index)
{
	return fallocate(store->fd, 0, (off_t)chunk_offset(store, index), (off_t)chunk_size(store));
}

static void *map_from_file(const struct page_store *store, size_t index, void *address)
{
	return mmap(address, chunk_size(store), PROT_READ | PROT_WRITE,
		    MAP_SHARED | MAP_POPULATE | (address ? MAP_FIXED : 0), store->fd,
		    (off_t)chunk_offset(store, index));
}

static void map_chunk(const struct page_store *store, struct chunk *chunk)
{
	chunk->shared = allocate_chunk(store, chunk->index) == 0;
	chunk->memory = chunk->shared ? map_from_file(store, chunk->index, NULL) :
					mmap(NULL, chunk_size(store), PROT_READ | PROT_WRITE,
					     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static struct chunk *add_chunk(struct page_store *store, size_t index)
{
	struct chunk *chunk;

	while (store->chunk_count <= index)
		if (!ARRAY_APPEND(store->chunks, store->chunk_count, NULL))
			return NULL;

	chunk = calloc(1, sizeof(*chunk) + store->slots * sizeof(*chunk->pages));
	if (!chunk)
		return NULL;

	*chunk = (struct chunk){ .store = store, .index = index };
	map_chunk(store, chunk);
	if (chunk->memory == MAP_FAILED) {
		free(chunk);
		return NULL;
	}

	for (size_t slot = 1; slot < store->slots; slot++)
		chunk->pages[slot] = (struct stored_page){
			.chunk = chunk,
			.bytes = chunk->memory + slot * store->layout.size,
			.label = (struct stored_label *)chunk->memory + slot,
		};
	store->private_chunks += !chunk->shared;
	store->chunks[index] = chunk;
	return chunk;
}

static void drop_chunk(struct page_store *store, struct chunk *chunk)
{
	munmap(chunk->memory, chunk_size(store));
	if (chunk->shared && !store->frozen && chunk->index >= store->kept_chunks)
		io_punch(store->fd, chunk_offset(store, chunk->index), chunk_size(store));
	store->private_chunks -= !chunk->shared;
	store->chunks[chunk->index] = NULL;
	free(chunk);
}

static void occupy(struct page_store *store, struct stored_page *page, bool charged)
{
	page->holders = 1;
	page->charged = charged;
	page->chunk->used++;
	store->used += store->layout.size;
}

static struct chunk *find_room(struct page_store *store)
{
	for (; store->full_chunks < store->chunk_count; store->full_chunks++) {
		struct chunk *chunk = store->chunks[store->full_chunks];

		if (!chunk)
			break;
		if (chunk->used < store->slots - 1)
			return chunk;
	}
	return add_chunk(store, store->full_chunks);
}

struct stored_page *page_store_take(struct page_store *store)
{
	struct stored_page *page;
	struct chunk *chunk;
	GUARD(&store->lock);

	if (!account_take(store->account, store->layout.size))
		return NULL;

	chunk = find_room(store);
	if (!chunk) {
		account_give_back(store->account, store->layout.size);
		return NULL;
	}

	for (page = &chunk->pages[1]; page->holders; page++)
		continue;
	memset(page->bytes, 0, store->layout.data_offset);
	occupy(store, page, true);
	return page;
}

void stored_page_hold(struct stored_page *page)
{
	GUARD(&page->chunk->store->lock);

	page->holders++;
}

static void vacate(struct page_store *store, struct stored_page *page)
{
	struct chunk *chunk = page->chunk;

	if (page->charged)
		account_give_back(store->account, store->layout.size);
	if (!store->frozen)
		page->label->ring_plus_one = 0;

	store->used -= store->layout.size;
	store->full_chunks = MIN(store->full_chunks, chunk->index);
	if (!--chunk->used)
		drop_chunk(store, chunk);
}

void stored_page_release(struct stored_page *page)
{
	struct page_store *store = page ? page->chunk->store : NULL;

	if (!store)
		return;

	GUARD(&store->lock);
	if (!--page->holders)
		vacate(store, page);
}

uint8_t *stored_page_bytes(const struct stored_page *page)
{
	return page->bytes;
}

struct page_label stored_page_label(const struct stored_page *page)
{
	const struct stored_label *label = page->label;
	uint32_t ring = label->ring_plus_one - 1;

	return (struct page_label){ .first = label->first,
				    .last = label->last,
				    .read_before = label->read_before,
				    .ring = ring & ~BUNDLE_FLAG,
				    .overrun_mark = label->overrun_mark,
				    .is_bundle = ring & BUNDLE_FLAG };
}

void stored_page_set_label(struct stored_page *page, struct page_label label)
{
	page->label->ring_plus_one = 0;
	page->label->first = label.first;
	page->label->last = label.last;
	page->label->read_before = label.read_before;
	page->label->overrun_mark = label.overrun_mark;
	page->label->ring_plus_one = (label.ring + 1) | (label.is_bundle ? BUNDLE_FLAG : 0);
}

/* A page is labelled before it is read, so a labelled one can be empty. */
static int load_chunk(struct page_store *store, size_t index)
{
	struct chunk *chunk = add_chunk(store, index);
	struct page_summary summary;

	if (!chunk)
		return -1;

	for (struct stored_page *page = &chunk->pages[1]; page < chunk->pages + store->slots;
	     page++) {
		if (!page->label->ring_plus_one || !page->label->first ||
		    page->label->first > page->label->last ||
		    (!stored_page_label(page).is_bundle &&
		     !page_summarize(&store->layout, page->bytes, &summary))) {
			page->label->ring_plus_one = 0;
			continue;
		}

		if (!ARRAY_APPEND(store->loaded, store->loaded_count, page))
			return -1;
		occupy(store, page, account_take(store->account, store->layout.size));
	}

	if (!chunk->used)
		drop_chunk(store, chunk);
	return 0;
}

/* Of pages that end alike, the one that has been joined to more comes first. */
static int compare_labels(struct page_label a, struct page_label b)
{
	if (a.is_bundle != b.is_bundle || a.ring != b.ring)
		return compare_numbers(a.is_bundle, b.is_bundle) ?: compare_numbers(a.ring, b.ring);
	if (a.last != b.last)
		return compare_numbers(b.last, a.last);
	return compare_numbers(a.first, b.first) ?: compare_numbers(a.read_before, b.read_before);
}

static int compare_pages(const void *one, const void *other)
{
	return compare_labels(stored_page_label(*(struct stored_page *const *)one),
			      stored_page_label(*(struct stored_page *const *)other));
}

static int load(struct page_store *store)
{
	uint64_t size = 0;
	off_t data = 0;

	/* Keep the earlier daemon's reserve, or another program could take the space. */
	io_size(store->fd, &size);
	store->kept_chunks = (size_t)(size / chunk_size(store));

	while ((data = lseek(store->fd, data, SEEK_DATA)) >= 0) {
		size_t index = (size_t)((uint64_t)data / chunk_size(store));

		if (load_chunk(store, index) < 0)
			return -1;
		data = (off_t)chunk_offset(store, index + 1);
	}

	if (store->loaded)
		qsort((void *)store->loaded, store->loaded_count, sizeof(struct stored_page *),
		      compare_pages);
	return 0;
}

size_t page_store_find_run(struct page_store *store, struct page_label wanted,
			   struct stored_page **oldest_first, size_t most)
{
	size_t count = 0;

	for (size_t i = 0; i < store->loaded_count && count < most; i++) {
		struct page_label label = stored_page_label(store->loaded[i]);

		if (label.is_bundle || label.ring != wanted.ring || label.last < wanted.first ||
		    (label.last != wanted.last && wanted.last != UINT64_MAX))
			continue;

		stored_page_hold(store->loaded[i]);
		oldest_first[most - ++count] = store->loaded[i];
		wanted.last = label.first - 1;
	}

	memmove((void *)oldest_first, (void *)(oldest_first + most - count),
		count * sizeof(struct stored_page *));
	return count;
}

/* The index of the first loaded slot that does not come before @label. */
static size_t find_loaded(const struct page_store *store, struct page_label label)
{
	return BISECT(store->loaded_count, i,
		      compare_labels(stored_page_label(store->loaded[i]), label) < 0);
}

struct stored_page *const *page_store_find_bundles(struct page_store *store, uint32_t ring,
						   uint64_t last, size_t *count)
{
	struct page_label label = { .last = last, .ring = ring, .is_bundle = true };
	size_t start = find_loaded(store, label);

	label.last = 0;
	*count = find_loaded(store, label) - start;
	return *count ? store->loaded + start : NULL;
}

void page_store_end_loading(struct page_store *store)
{
	while (store->loaded_count)
		stored_page_release(store->loaded[--store->loaded_count]);
	free((void *)store->loaded);
	store->loaded = NULL;
}

static struct formatted file_name(const struct page_store *store)
{
	return text_printf("pages-%" PRIu32, store->layout.size);
}

static int open_file(const struct page_store *store, int dir_fd)
{
	return openat(dir_fd, file_name(store).text, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
}

struct page_store *page_store_open(int dir_fd, const struct page_layout *layout,
				   struct account *account, struct error *error)
{
	struct page_store *store = alloc_zeroed(sizeof(*store), error);

	if (!store)
		return NULL;

	pthread_mutex_init(&store->lock, NULL);
	store->layout = *layout;
	store->account = account;
	store->slots = MAX((size_t)CHUNK_SIZE / layout->size, FEWEST_SLOTS);
	store->fd = open_file(store, dir_fd);
	if (load(store) == 0)
		return store;

	error_no_memory(error);
	page_store_close(store);
	return NULL;
}

void page_store_freeze(struct page_store *store)
{
	GUARD(&store->lock);

	store->frozen = true;
}

void page_store_close(struct page_store *store)
{
	if (!store)
		return;

	page_store_freeze(store);
	page_store_end_loading(store);
	for (size_t index = 0; index < store->chunk_count; index++)
		if (store->chunks[index])
			drop_chunk(store, store->chunks[index]);

	free((void *)store->chunks);
	io_close(&store->fd);
	pthread_mutex_destroy(&store->lock);
	free(store);
}

uint64_t page_store_used(struct page_store *store)
{
	GUARD(&store->lock);

	return store->used;
}

static bool has_chunk(const struct page_store *store, size_t index)
{
	return index < store->chunk_count && store->chunks[index];
}

static void keep_chunks(struct page_store *store, size_t count)
{
	for (size_t index = count; index < store->kept_chunks; index++)
		if (!has_chunk(store, index))
			io_punch(store->fd, chunk_offset(store, index), chunk_size(store));
	store->kept_chunks = count;
	store->reserved_chunks = MIN(store->reserved_chunks, count);
}

/* The chunks stay mapped from the deleted file until they are moved. */
static int replace_file(struct page_store *store, int dir_fd)
{
	int fd = open_file(store, dir_fd);

	if (fd < 0)
		return -1;

	keep_chunks(store, 0);
	io_close(&store->fd);
	store->fd = fd;
	for (size_t index = 0; index < store->chunk_count; index++) {
		if (store->chunks[index] && store->chunks[index]->shared) {
			store->chunks[index]->shared = false;
			store->private_chunks++;
		}
	}
	return 0;
}

/* The chunk keeps its address, since a dump may be reading it. */
static int move_to_file(struct page_store *store, struct chunk *chunk)
{
	if (allocate_chunk(store, chunk->index) < 0 ||
	    io_write_at(store->fd, chunk->memory, chunk_size(store),
			chunk_offset(store, chunk->index)) < 0 ||
	    map_from_file(store, chunk->index, chunk->memory) == MAP_FAILED)
		return -1;

	chunk->shared = true;
	store->private_chunks--;
	return 0;
}

int page_store_share(struct page_store *store, int dir_fd)
{
	GUARD(&store->lock);

	if (!io_is_at(store->fd, dir_fd, file_name(store).text) && replace_file(store, dir_fd) < 0)
		return -1;

	for (size_t index = 0; index < store->chunk_count && store->private_chunks; index++)
		if (store->chunks[index] && !store->chunks[index]->shared &&
		    move_to_file(store, store->chunks[index]) < 0)
			return -1;
	return 0;
}

/* Reserve all or nothing: part of a reserve would only take space from others. */
static int check_room(const struct page_store *store, size_t chunks)
{
	struct stat file;
	uint64_t needed;

	if (fstat(store->fd, &file) < 0)
		return -1;

	needed = subtract_or_zero(chunk_offset(store, chunks), (uint64_t)file.st_blocks * 512);
	if (needed > io_free_space(store->fd))
		errno = ENOSPC;
	else if (needed > memory_to_spare())
		errno = ENOMEM;
	else
		return 0;
	return -1;
}

int page_store_reserve(struct page_store *store, uint64_t size)
{
	uint64_t pages_size = chunk_size(store) - store->layout.size;
	size_t chunks = (size_t)(round_up(size, pages_size) / pages_size);
	GUARD(&store->lock);

	keep_chunks(store, chunks);
	if (store->reserved_chunks < chunks && check_room(store, chunks) < 0)
		return -1;

	for (; store->reserved_chunks < chunks; store->reserved_chunks++)
		if (allocate_chunk(store, store->reserved_chunks) < 0)
			return -1;
	return 0;
}

uint64_t page_store_unused_reserve(struct page_store *store)
{
	GUARD(&store->lock);

	return subtract_or_zero((uint64_t)store->reserved_chunks * (store->slots - 1) *
					store->layout.size,
				store->used);
}
