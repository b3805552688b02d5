/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* No guest has the time to count to 2^31, so a directory plays a 32-bit kernel's instance. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/cpustat.h"
#include "kernel/ring.h"
#include "unit.h"

#define WRAP (UINT64_C(1) << 32)

static struct rings rings;
static int stats_fd;

static int open_stand_in(UNUSED void **state)
{
	char path[] = "/tmp/flyrec-ring-XXXXXX";
	struct instance instance = { 0 };
	struct error error;

	assert_non_null(mkdtemp(path));
	instance.fd = open(path, O_RDONLY | O_DIRECTORY);
	assert_int_equal(mkdirat(instance.fd, "per_cpu", 0700), 0);
	assert_int_equal(mkdirat(instance.fd, "per_cpu/cpu0", 0700), 0);
	assert_int_equal(symlinkat("/dev/null", instance.fd, "per_cpu/cpu0/trace_pipe_raw"), 0);
	stats_fd = openat(instance.fd, "per_cpu/cpu0/stats", O_WRONLY | O_CREAT | O_APPEND, 0600);
	assert_int_equal(rings_open(&rings, &instance, &error), 0);

	unlinkat(instance.fd, "per_cpu/cpu0/stats", 0);
	unlinkat(instance.fd, "per_cpu/cpu0/trace_pipe_raw", 0);
	unlinkat(instance.fd, "per_cpu/cpu0", AT_REMOVEDIR);
	unlinkat(instance.fd, "per_cpu", AT_REMOVEDIR);
	close(instance.fd);
	return rmdir(path);
}

static int close_stand_in(UNUSED void **state)
{
	rings_close(&rings);
	return close(stats_fd);
}

static struct ring_stats stats_after(long long read, long long overrun)
{
	struct ring_stats stats;

	assert_int_equal(ftruncate(stats_fd, 0), 0);
	dprintf(stats_fd,
		"entries: -1\noverrun: %lld\ncommit overrun: 0\nbytes: 0\n"
		"dropped events: 0\nread events: %lld\n",
		overrun, read);
	assert_int_equal(ring_get_stats(&rings.all[0], &stats), 0);
	assert_int_equal(stats.waiting, 0);
	return stats;
}

TEST(a_32_bit_kernels_counters_go_on_past_its_long)
{
	for (uint64_t count = 7; count < 3 * WRAP; count += 50000000) {
		struct ring_stats stats = stats_after((int32_t)count, (int32_t)(count / 2));

		assert_int_equal(stats.read, count);
		assert_int_equal(stats.lost, count / 2);
	}
}

TEST(an_erasure_is_told_from_a_wrap)
{
	assert_int_equal(stats_after(-5, 100).read, WRAP - 5);
	assert_int_equal(stats_after(5, 100).read, WRAP + 5);
	assert_int_equal(stats_after(2, 100).read, 2);

	/* Nothing makes two thousand million events in an instant. */
	assert_int_equal(stats_after(INT32_MIN + 9, 100).read, WRAP / 2 + 9);
	assert_int_equal(stats_after(0, 100).read, 0);

	/* One counter could have wrapped, but the other cannot. */
	stats_after(-5, 100);
	assert_int_equal(stats_after(5, 0).read, 5);
}

TEST(a_64_bit_kernels_counters_never_wrap)
{
	assert_int_equal(stats_after(WRAP - 5, 0).read, WRAP - 5);
	assert_int_equal(stats_after(5, 0).read, 5);
	assert_int_equal(stats_after(9 * WRAP, 0).read, 9 * WRAP);
}

TEST(negative_counters_in_a_file_are_losses)
{
	uint64_t lost;
	bool exact;

	assert_true(cpustat_find_losses("CPU: 0\noverrun: -2\ncommit overrun: 0\n"
					"dropped events: 7\n",
					&lost, &exact));
	assert_int_equal(lost, WRAP - 2 + 7);
}

#define WITH_RING(test) cmocka_unit_test_setup_teardown(test, open_stand_in, close_stand_in)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_RING(a_32_bit_kernels_counters_go_on_past_its_long),
		WITH_RING(an_erasure_is_told_from_a_wrap),
		WITH_RING(a_64_bit_kernels_counters_never_wrap),
		cmocka_unit_test(negative_counters_in_a_file_are_losses),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
