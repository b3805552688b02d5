/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "state/file-age.h"

#include <fcntl.h>
#include <string.h>
#include <sys/timex.h>
#include <time.h>
#include <unistd.h>

#include "base/io.h"
#include "base/thread.h"
#include "kernel/tracing.h"
#include "state/record.h"

/* 2020. A clock that has lost its battery begins at some earlier date. */
#define EARLIEST_DATE_MS UINT64_C(1577836800000)

#define HARDWARE_CLOCK "/sys/class/rtc/rtc0/since_epoch"
#define HARDWARE_TOLERANCE_S 60
#define TIMESYNCD_FLAG "/run/systemd/timesync/synchronized"

/* The service's unit forbids adjtimex(). A kernel that is in sync also sets the hardware clock. */
static bool is_confirmed(uint64_t date_ms)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };
	int state = adjtimex(&(struct timex){ 0 });

	if ((state >= 0 && state != TIME_ERROR) || access(TIMESYNCD_FLAG, F_OK) == 0)
		return true;
	return io_read_file(AT_FDCWD, HARDWARE_CLOCK, &text, KIB) == 0 &&
	       llabs(strtoll(buffer_text(&text), NULL, 10) - (long long)(date_ms / 1000)) <=
		       HARDWARE_TOLERANCE_S;
}

struct clock_reading file_age_read_clocks(void)
{
	struct clock_reading now = { .date_ms = realtime_ms() };
	struct timespec uptime = { 0 };

	clock_gettime(CLOCK_BOOTTIME, &uptime);
	now.uptime_ms = (uint64_t)uptime.tv_sec * 1000 + (uint64_t)uptime.tv_nsec / 1000000;
	read_boot_id(now.boot_id, IGNORE_ERROR);
	if (now.date_ms < EARLIEST_DATE_MS || !is_confirmed(now.date_ms))
		now.date_ms = 0;
	return now;
}

struct file_age file_age_begin(const struct clock_reading *now, uint64_t ms)
{
	struct file_age age = { .ms = ms,
				.uptime_ms = now->uptime_ms,
				.born_ms = subtract_or_zero(now->date_ms, ms) };

	memcpy(age.boot_id, now->boot_id, sizeof(age.boot_id));
	return age;
}

static uint64_t time_since(int64_t modified)
{
	uint64_t then_ms = (uint64_t)MAX(modified, 0) * 1000;

	return then_ms < EARLIEST_DATE_MS ? 0 : subtract_or_zero(realtime_ms(), then_ms);
}

bool file_age_advance(struct file_age *age, int64_t modified, const struct clock_reading *now,
		      uint64_t tolerance_ms)
{
	const struct file_age was = *age;
	bool same_boot = strcmp(now->boot_id, was.boot_id) == 0;
	uint64_t passed = subtract_or_zero(now->uptime_ms, same_boot ? was.uptime_ms : 0);

	if (!now->boot_id[0])
		return false;

	*age = file_age_begin(now, was.boot_id[0] ? was.ms + passed : time_since(modified));
	if (!was.boot_id[0])
		return true;

	age->rebooted = was.rebooted || !same_boot;
	if (was.born_ms)
		age->born_ms = was.born_ms;
	if (was.born_ms && age->rebooted)
		age->ms = MAX(age->ms, subtract_or_zero(now->date_ms, was.born_ms));
	return now->date_ms ? !was.born_ms : passed > tolerance_ms;
}

static const struct member age_members[] = {
	REQUIRED(file_age, "ms", NUMBER, ms),
	REQUIRED(file_age, "boot_id", TEXT, boot_id),
	REQUIRED(file_age, "uptime_ms", NUMBER, uptime_ms),
	REQUIRED(file_age, "born_ms", NUMBER, born_ms),
	REQUIRED(file_age, "rebooted", FLAG, rebooted),
	{ 0 },
};

json_t *file_age_encode(const struct file_age *age)
{
	return record_encode(age_members, age);
}

struct file_age file_age_decode(const json_t *object)
{
	struct file_age age = { 0 };

	if (record_decode(object, age_members, &age, IGNORE_ERROR) < 0 ||
	    MAX(MAX(age.ms, age.uptime_ms), age.born_ms) > INT64_MAX)
		return (struct file_age){ 0 };
	return age;
}
