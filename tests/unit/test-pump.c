/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "../support/counting-sink.h"
#include "../support/sample.h"
#include "unit.h"
#include "base/io.h"
#include "base/thread.h"
#include "output/pump.h"

#define PAGE 4096
#define BATCHES 4

static const struct credentials root = { 0 };

static struct {
	struct counting_sink sink;
	struct progress *progress;
	struct metadata *metadata;
	struct queue *queue;
	struct pump *pump;
	uint64_t pages;
	uint64_t checksum;
	struct status status;
} rig;

/* The metadata is that of a sample file, since there is no kernel to collect it from. */
static int set_up(UNUSED void **state)
{
	char path[] = "/tmp/flyrec-pump-XXXXXX";
	struct part *part;

	memset(&rig, 0, sizeof(rig));
	counting_sink_init(&rig.sink, PAGE);
	rig.progress = progress_new(STATE_RECORDING, NULL, NULL, IGNORE_ERROR);
	rig.queue = queue_new(BATCHES * SMALLEST_BATCH, PAGE, SMALLEST_BATCH, false, IGNORE_ERROR);
	rig.metadata = metadata_new(&(struct metadata_setup){ 0 }, IGNORE_ERROR);

	close(mkstemp(path));
	part = sample_part(path, MIB, 1, rig.progress);
	metadata_take_from_file(rig.metadata, part);
	part_remove(part);
	part_free(part);
	return unlink(path);
}

static int tear_down(UNUSED void **state)
{
	queue_free(rig.queue);
	metadata_free(rig.metadata);
	progress_free(rig.progress);
	return 0;
}

static void start(void)
{
	rig.pump = pump_start(&(struct pump_setup){ rig.queue, &rig.sink.sink, rig.metadata,
						    rig.progress, &root, false },
			      IGNORE_ERROR);
	assert_non_null(rig.pump);
}

static void stop(void)
{
	pump_stop(rig.pump);
	rig.status = progress_get(rig.progress);
}

/* Queues two runs of five numbered pages, and a checkpoint. */
static void send_batch(enum end_reason rotation)
{
	struct batch *batch = queue_take_empty(rig.queue, monotonic_ms() + 60000);
	uint8_t page[PAGE];

	assert_non_null(batch);
	for (uint32_t i = 0; i < 10; i++) {
		memset(page, (int)++rig.pages, PAGE);
		rig.checksum = rig.checksum * 31 + page[0];
		assert_int_equal(io_write(batch->write_fd, page, PAGE), 0);
		batch_add_run(batch, i / 5, PAGE);
	}

	batch->checkpoint = calloc(1, sizeof(*batch->checkpoint));
	assert_non_null(batch->checkpoint);
	batch->checkpoint->order.reason = rotation;
	queue_submit(rig.queue, batch);
}

static void send_batches(unsigned int count)
{
	while (count--)
		send_batch(END_ROTATE);
}

TEST(a_short_sink_gets_every_page_once_and_in_order)
{
	rig.sink.most_at_once = 2;
	start();
	send_batch(END_NONE);
	send_batches(19);
	stop();

	assert_int_equal(rig.sink.pages, 200);
	assert_int_equal(rig.sink.checksum, rig.checksum);
	assert_int_equal(rig.sink.checkpoints, 20);
	assert_int_equal(rig.sink.rotations, 19);
	assert_int_equal(rig.sink.checkpoints_after_loss, 0);
	assert_int_equal(rig.status.reason, END_NONE);
}

TEST(a_slow_sink_fills_the_queue_and_loses_nothing)
{
	int gate[2];

	assert_int_equal(pipe(gate), 0);
	rig.sink.gate_fd = gate[0];
	start();
	send_batches(BATCHES);
	assert_null(queue_take_empty(rig.queue, 0));
	assert_int_equal(queue_backlog_percent(rig.queue), 100);

	assert_int_equal(io_write(gate[1], "", 1), 0);
	send_batches(2);
	stop();
	assert_int_equal(rig.sink.checksum, rig.checksum);
	assert_int_equal(rig.status.reason, END_NONE);
	close(gate[0]);
	close(gate[1]);
}

TEST(a_sink_that_fails_ends_the_session_and_the_queue_still_empties)
{
	rig.sink.capacity = 13;
	rig.sink.full_errno = ENOSPC;
	start();
	send_batches(3 * BATCHES);
	stop();

	assert_int_equal(rig.sink.pages, 13);
	assert_int_equal(rig.sink.rotations, 1);
	assert_int_equal(rig.sink.checkpoints_after_loss, 3 * BATCHES - 1);
	assert_int_equal(rig.status.reason, END_DISK_FULL);
	assert_string_equal(rig.status.error.message, "the sink has failed");
}

TEST(a_sink_that_is_full_ends_the_session_without_an_error)
{
	rig.sink.capacity = 13;
	start();
	send_batches(3);
	stop();

	assert_int_equal(rig.sink.checkpoints_after_loss, 2);
	assert_int_equal(rig.status.reason, END_MAX_SIZE);
	assert_false(error_is_set(&rig.status.error));
}

#define RIGGED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIGGED(a_short_sink_gets_every_page_once_and_in_order),
		RIGGED(a_slow_sink_fills_the_queue_and_loses_nothing),
		RIGGED(a_sink_that_fails_ends_the_session_and_the_queue_still_empties),
		RIGGED(a_sink_that_is_full_ends_the_session_without_an_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
