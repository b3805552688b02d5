/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The last task uses its CPU, or cannot have it. */

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "scene.h"

/* Shorter gaps in a task's progress come from sharing the emulator and the host's CPUs. */
#define LONGEST_TURN (20 * MS)

static int timer;

/* Repeats `step`, and returns the CPU time that it used while the machine ran. */
static int64_t run_steps(void (*step)(void), int64_t length)
{
	int64_t used = read_account().running, last = now(), end = last + length;

	while (last < end) {
		int64_t began = last;

		step();
		last = now();
		if (last - began > LONGEST_TURN)
			used += last - began;
	}
	return read_account().running - used;
}

static void compute_step(void)
{
	spin_for(100 * US);
}

static void system_call_step(void)
{
	static char noise[16 * KIB];
	int fd = must(open("/dev/urandom", O_RDONLY));

	must(read(fd, noise, sizeof(noise)));
	close(fd);
}

static int64_t compute(int64_t length)
{
	return run_steps(compute_step, length);
}

static int64_t compute_in_kernel(int64_t length)
{
	return run_steps(system_call_step, length);
}

static int64_t compute_in_bursts(int64_t length)
{
	int64_t end = now() + length, used = 0;

	while (now() < end) {
		used += compute(draw(15, 30) * MS);
		sleep_for(MS);
	}
	return used;
}

static int64_t queue_through_strike(int64_t length)
{
	int64_t before = read_account().runnable;

	spin_through_strike(length);
	return read_account().runnable - before;
}

static int64_t spin(int64_t length)
{
	spin_for(length);
	return length;
}

static void take_low_priority(void)
{
	set_real_time(draw(2, 9));
}

static void take_middle_priority(void)
{
	set_real_time(draw(10, 40));
}

static void be_nice(void)
{
	must(setpriority(PRIO_PROCESS, (id_t)gettid(), draw(15, 19)));
}

/* The kernel tells each watcher of a timer from within the timer's handler. */
static void make_slow_timer(void)
{
	enum { WATCHERS_ROOT = 180 };
	int copies[WATCHERS_ROOT];

	timer = must(timerfd_create(CLOCK_MONOTONIC, 0));
	for (int i = 0; i < WATCHERS_ROOT; i++)
		copies[i] = must(dup(timer));

	for (int i = 0; i < WATCHERS_ROOT; i++) {
		int watcher = must(epoll_create1(0));

		for (int j = 0; j < WATCHERS_ROOT; j++)
			must(epoll_ctl(watcher, EPOLL_CTL_ADD, copies[j],
				       &(struct epoll_event){ .events = EPOLLIN }));
	}

	/* No higher than the thread in which PREEMPT_RT runs the handler. */
	set_real_time(1);
}

/*
 * The rival outranks the last task, so what makes it late is the handler. That should interrupt the
 * last task, so the rival leaves itself time to fall asleep, and its own running proves nothing.
 */
static int64_t fire_slow_timer(int64_t length)
{
	int64_t before = read_account().running, end = now() + length, late = 0, total = 0;
	uint64_t expiries;

	while (now() < end) {
		struct itimerspec soon = { .it_value.tv_nsec =
						   least(300 * US + late / 12, 2 * MS) };
		int64_t due = now() + soon.it_value.tv_nsec;

		must(timerfd_settime(timer, 0, &soon, NULL));
		must(read(timer, &expiries, sizeof(expiries)));
		late = now() - due;
		total += late;
	}
	return total - (read_account().running - before);
}

/* Returns the sum of the gaps in its own progress. */
static int64_t watch_clock_through_strike(int64_t length)
{
	int64_t last = now(), lost = 0;

	(void)length;
	while (!scene->struck) {
		int64_t step = now() - last;

		last += step;
		if (step > MS)
			lost += step;
	}
	return lost;
}

static void set_quota(void)
{
	int period_us = draw(50, 100) * 1000;

	join_cgroup();
	write_setting(scene->cgroup, "cpu.max", "%d %d", period_us * draw(10, 15) / 100, period_us);
}

static _Noreturn void *spin_during_stall(void *unused)
{
	(void)unused;
	for (;;) {
		sleep_for(60 * MS);
		while (scene->entered && !scene->left)
			continue;
	}
}

static void share_quota(void)
{
	set_quota();
	for (int i = 0; i < 3; i++)
		start_thread(spin_during_stall, NULL);
}

static int64_t exceed_quota(int64_t length)
{
	int64_t before = read_counter(scene->cgroup, "cpu.stat", "throttled_usec");

	spin_for(length);
	return (read_counter(scene->cgroup, "cpu.stat", "throttled_usec") - before) * US;
}

static void limit_real_time(void)
{
	int period_us = draw(100, 200) * 1000;

	write_setting("/proc/sys/kernel", "sched_rt_runtime_us", "%d", period_us / 7);
	write_setting("/proc/sys/kernel", "sched_rt_period_us", "%d", period_us);
	take_middle_priority();
}

/* From Linux 6.12, real-time tasks are limited by a reservation for the others. */
static void enlarge_fair_server(void)
{
	char server[PATH_MAX];

	snprintf(server, sizeof(server), "/sys/kernel/debug/sched/fair_server/cpu%d",
		 last_task()->cpu);
	write_setting(server, "period", "%" PRId64, 150 * MS);
	write_setting(server, "runtime", "%" PRId64, 130 * MS);
	take_middle_priority();
}

/* On PREEMPT_RT, a real-time task that spins would hold up the timer that wakes the rival. */
static int64_t yield_to_fair_server(int64_t length)
{
	while (!scene->striking)
		sleep_for(2 * MS);
	return queue_through_strike(length);
}

static int64_t exceed_real_time(int64_t length)
{
	int64_t before = read_account().runnable;

	spin_for(length);
	return read_account().runnable - before;
}

/* Asks tests/guest/boot to stop the machine, and returns the gap that `pass_time` then sees. */
static int64_t stand_still(void (*pass_time)(int64_t), int64_t length)
{
	int64_t deadline = now() + 3 * SECOND, last, gap = 0;

	/* The rest of the chain must be waiting by then. */
	for (int i = 1; i < scene->chain_length; i++)
		pass_time(last_task()[-i].period);

	last = now();
	fprintf(stderr, "STILL %.3f\n", in_seconds(length));
	while (gap < length / 2 && last < deadline) {
		pass_time(2 * MS);
		gap = now() - last;
		last += gap;
	}
	return gap;
}

static int64_t stand_still_busy(int64_t length)
{
	return stand_still(spin_for, length);
}

static int64_t stand_still_idle(int64_t length)
{
	return stand_still(sleep_for, length);
}

const struct trouble cpu_troubles[] = {
	{ "compute", "running", LAST_TASK, .stall = compute },
	{ "system-calls", "running", LAST_TASK, .stall = compute_in_kernel },

	{ "hog", "preempted", RIVAL, .takes_cpu = true, .stall = queue_through_strike,
	  .prepare_rival = take_middle_priority, .strike = compute },
	{ "hog-at-wakeup", "preempted", RIVAL, .takes_cpu = true, .stall = nap_through_strike,
	  .prepare_rival = take_middle_priority, .strike = compute },
	{ "bursts", "preempted", RIVAL, .takes_cpu = true, .stall = queue_through_strike,
	  .prepare_rival = take_middle_priority, .strike = compute_in_bursts },
	{ "crowd", "preempted", RIVAL, .takes_cpu = true, .stall = queue_through_strike,
	  .more_rival_threads = 7, .strike = spin },
	{ "niceness", "preempted", RIVAL, .takes_cpu = true, .prepare = be_nice,
	  .stall = queue_through_strike, .strike = compute },

	{ "inversion", "priority-inversion", RIVAL, .takes_cpu = true, .waiters_priority = 60,
	  .stall = queue_through_strike, .prepare_rival = take_middle_priority, .strike = compute },
	{ "real-time-inversion", "priority-inversion", RIVAL, .takes_cpu = true,
	  .waiters_priority = 60, .prepare = take_low_priority, .stall = queue_through_strike,
	  .prepare_rival = take_middle_priority, .strike = compute },

	{ "slow-timer", "interrupts", NOBODY, .takes_cpu = true,
	  .stall = watch_clock_through_strike, .prepare_rival = make_slow_timer,
	  .strike = fire_slow_timer },

	{ "quota", "cpu-quota", LAST_TASK, .takes_cpu = true, .takes_process = true,
	  .prepare = set_quota, .stall = exceed_quota },
	{ "shared-quota", "cpu-quota", LAST_TASK, .takes_cpu = true, .takes_process = true,
	  .prepare = share_quota, .stall = exceed_quota },
	{ "quota-on-busy-cpu", "cpu-quota", LAST_TASK, .takes_cpu = true, .takes_process = true,
	  .prepare = set_quota, .stall = exceed_quota, .strike = spin },

	{ "rt-limit", "rt-throttling", LAST_TASK, .takes_cpu = true, .prepare = limit_real_time,
	  .stall = exceed_real_time },
	{ "fair-server", "rt-throttling", LAST_TASK, .takes_cpu = true,
	  .prepare = enlarge_fair_server, .stall = yield_to_fair_server, .strike = spin },

	{ "still-busy", "cpu-absent", NOBODY, .stall = stand_still_busy },
	{ "still-idle", "cpu-absent", NOBODY, .stall = stand_still_idle },
	{ 0 },
};
