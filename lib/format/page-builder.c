/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/page-builder.h"

#include "format/bytes.h"
#include "format/page-private.h"

#define LARGEST_SHORT_SIZE (RECORD_LARGEST_SHORT_EVENT * PAGE_WORD_SIZE)
#define EXTEND_SIZE (2 * PAGE_WORD_SIZE)

void page_builder_init(struct page_builder *builder, const struct page_layout *layout,
		       uint8_t *page)
{
	*builder = (struct page_builder){ .layout = layout };
	builder->page = page;
}

static void put_word(struct page_builder *builder, uint64_t word)
{
	bytes_store(builder->page + builder->end, word, PAGE_WORD_SIZE,
		    builder->layout->big_endian);
	builder->end += PAGE_WORD_SIZE;
}

static void begin_page(struct page_builder *builder, const struct trace_event *event)
{
	bytes_store(builder->page, event->timestamp, PAGE_TIMESTAMP_SIZE,
		    builder->layout->big_endian);
	builder->end = builder->layout->data_offset;
	builder->timestamp = event->timestamp;
}

void page_builder_mark_loss(struct page_builder *builder, uint64_t count)
{
	builder->follows_loss = true;
	builder->lost = count;
}

bool page_builder_add(struct page_builder *builder, const struct trace_event *event)
{
	const struct page_layout *layout = builder->layout;
	uint64_t delta = builder->end ? event->timestamp - builder->timestamp : 0;
	bool is_long = event->size > LARGEST_SHORT_SIZE, extends = delta > PAGE_LOW_27_BITS;
	uint32_t size =
		(extends ? EXTEND_SIZE : 0) + (is_long ? 2 : 1) * PAGE_WORD_SIZE + event->size;
	uint32_t count_size = builder->lost ? layout->commit_size : 0;

	/* Only the start of a page can go back in time. */
	if (!builder->end)
		begin_page(builder, event);
	else if (delta >> (PAGE_DELTA_BITS + 32) || builder->end + size + count_size > layout->size)
		return false;

	if (extends) {
		put_word(builder, page_record_word(layout, RECORD_TIME_EXTEND, delta));
		put_word(builder, delta >> PAGE_DELTA_BITS);
	}
	put_word(builder,
		 page_record_word(layout,
				  is_long ? RECORD_LONG_EVENT :
					    (enum record_type)(event->size / PAGE_WORD_SIZE),
				  extends ? 0 : delta));
	if (is_long)
		put_word(builder, event->size + PAGE_WORD_SIZE);

	memcpy(builder->page + builder->end, event->data, event->size);
	builder->end += event->size;
	builder->timestamp = event->timestamp;
	return true;
}

bool page_builder_finish(struct page_builder *builder)
{
	const struct page_layout *layout = builder->layout;
	uint32_t end = builder->end;

	if (!end)
		return false;

	memset(builder->page + PAGE_TIMESTAMP_SIZE, 0, layout->data_offset - PAGE_TIMESTAMP_SIZE);
	page_set_end(layout, builder->page, end, builder->follows_loss,
		     layout->size - end >= layout->commit_size ? builder->lost : 0);
	page_builder_init(builder, layout, builder->page);
	return true;
}
