/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/time-of-day.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#include "base/io.h"
#include "base/thread.h"
#include "kernel/ring.h"

#define TRIES 5
#define QUICK_READING_NS 50000

/* Drift gets a point of its own once it passes this. */
#define TOLERANCE_NS 500000

struct time_of_day {
	pthread_mutex_t lock;
	struct ring ring; /* only its stats */
	int step_fd;
	struct wall_clock clock;
	struct wall_point latest;
	uint64_t edition;
};

struct time_of_day *time_of_day_new(void)
{
	struct time_of_day *day = calloc(1, sizeof(*day));

	if (!day)
		return NULL;

	mutex_init_inheriting(&day->lock);
	day->ring.stats_fd = day->step_fd = -1;
	return day;
}

void time_of_day_free(struct time_of_day *day)
{
	if (!day)
		return;

	io_close(&day->ring.stats_fd);
	io_close(&day->step_fd);
	wall_clock_clear(&day->clock);
	pthread_mutex_destroy(&day->lock);
	free(day);
}

void time_of_day_restore(struct time_of_day *day, const struct wall_clock *known)
{
	io_close(&day->ring.stats_fd);
	io_close(&day->step_fd);
	wall_clock_clear(&day->clock);
	wall_clock_copy(&day->clock, known);
	day->latest = day->clock.count ? known->points[known->count - 1] : (struct wall_point){ 0 };
}

/* A ring's stats show its clock. The quickest of several readings is the most accurate. */
static int read_clocks(const struct ring *ring, struct wall_point *point)
{
	uint64_t quickest = UINT64_MAX;

	for (int i = 0; i < TRIES && quickest > QUICK_READING_NS; i++) {
		uint64_t before = realtime_ns(), taken;
		struct ring_stats stats;

		if (ring_get_stats(ring, &stats) < 0)
			return -1;

		taken = realtime_ns() - before;
		if (taken < quickest)
			*point = (struct wall_point){ stats.now_us * 1000, before + taken / 2 };
		quickest = MIN(quickest, taken);
	}

	return 0;
}

/* The timer never expires. Setting the clock, or resuming from suspend, cancels it. */
static bool was_set(int step_fd)
{
	const struct itimerspec never = { .it_value.tv_sec = sizeof(time_t) > 4 ?
								     (time_t)(4 * GIB) :
								     INT32_MAX };
	uint64_t expiries;
	// NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): it is non-blocking
	bool cancelled = read(step_fd, &expiries, sizeof(expiries)) >= 0 || errno == ECANCELED;

	cancelled |= timerfd_settime(step_fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &never,
				     NULL) < 0 &&
		     errno == ECANCELED;
	return cancelled;
}

static uint64_t distance(struct wall_point a, struct wall_point b)
{
	return (uint64_t)llabs(wall_point_offset(a) - wall_point_offset(b));
}

static void take_point(struct time_of_day *day, struct wall_point now, bool stepped)
{
	struct wall_clock *clock = &day->clock;

	if (clock->count && stepped && distance(now, day->latest) > TOLERANCE_NS) {
		uint64_t unstepped = now.time + (uint64_t)wall_point_offset(day->latest);

		wall_clock_add(clock, (struct wall_point){ now.time, unstepped });
		wall_clock_add(clock, now);
		day->edition++;
	} else if (!clock->count || distance(now, clock->points[clock->count - 1]) > TOLERANCE_NS) {
		wall_clock_add(clock, now);
		wall_clock_thin_out(clock);
		day->edition++;
	}
	day->latest = now;
}

struct wall_point time_of_day_measure(struct time_of_day *day)
{
	struct wall_point now = { 0 };
	bool stepped;
	GUARD(&day->lock);

	if (day->ring.stats_fd < 0)
		return now;

	stepped = was_set(day->step_fd);
	if (read_clocks(&day->ring, &now) < 0 || !now.time)
		return (struct wall_point){ 0 };

	take_point(day, now, stepped);
	return now;
}

int time_of_day_follow(struct time_of_day *day, const struct instance *instance,
		       struct error *error)
{
	struct wall_point now = { 0 };

	day->ring.stats_fd = instance_open(instance, "per_cpu/cpu0/stats", O_RDONLY);
	if (day->ring.stats_fd < 0 || read_clocks(&day->ring, &now) < 0)
		return error_errno(error, "cannot read the buffer's clock");

	day->step_fd = timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK | TFD_CLOEXEC);
	if (day->step_fd < 0)
		return error_errno(error, "cannot watch the time of day");

	/* What happened while no recorder looked is taken as a step, at the end of that time. */
	was_set(day->step_fd);
	if (now.time)
		take_point(day, now, true);
	return 0;
}

int time_of_day_step_fd(const struct time_of_day *day)
{
	return day->step_fd;
}

uint64_t time_of_day_trace_time(struct time_of_day *day, uint64_t moment_ns)
{
	struct wall_point now = time_of_day_measure(day);
	uint64_t measured_ns = monotonic_ns() - subtract_or_zero(realtime_ns(), now.date);

	return subtract_or_zero(now.time, subtract_or_zero(measured_ns, moment_ns));
}

void time_of_day_get(struct time_of_day *day, bool closing, struct wall_clock *clock)
{
	GUARD(&day->lock);
	if (wall_clock_copy(clock, &day->clock) == 0 && closing && clock->count &&
	    day->latest.time > clock->points[clock->count - 1].time)
		wall_clock_add(clock, day->latest);
}

uint64_t time_of_day_edition(struct time_of_day *day)
{
	GUARD(&day->lock);
	return day->edition;
}

void time_of_day_forget_before(struct time_of_day *day, uint64_t moment_ms)
{
	uint64_t time = time_of_day_trace_time(day, moment_ms * 1000000);
	GUARD(&day->lock);

	wall_clock_forget_before(&day->clock, time);
}
