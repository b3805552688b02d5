/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "state/file-age.h"

#include <fcntl.h>
#include <string.h>
#include <sys/timex.h>
#include <time.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "base/thread.h"
#include "kernel/tracing.h"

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

json_t *file_age_encode(const struct file_age *age)
{
	/* clang-format off */
	return json_pack("{s:I, s:s, s:I, s:I, s:b}",
			 "ms", (json_int_t)age->ms,
			 "boot_id", age->boot_id,
			 "uptime_ms", (json_int_t)age->uptime_ms,
			 "born_ms", (json_int_t)age->born_ms,
			 "rebooted", age->rebooted);
	/* clang-format on */
}

struct file_age file_age_decode(json_t *object)
{
	json_int_t ms, uptime_ms, born_ms;
	struct file_age age = { 0 };
	const char *boot_id;
	int rebooted;

	if (json_unpack(object, "{s:I, s:s, s:I, s:I, s:b}", "ms", &ms, "boot_id", &boot_id,
			"uptime_ms", &uptime_ms, "born_ms", &born_ms, "rebooted", &rebooted) < 0 ||
	    ms < 0 || uptime_ms < 0 || born_ms < 0)
		return age;

	age = (struct file_age){ .ms = (uint64_t)ms,
				 .uptime_ms = (uint64_t)uptime_ms,
				 .born_ms = (uint64_t)born_ms,
				 .rebooted = rebooted };
	text_format(age.boot_id, sizeof(age.boot_id), "%s", boot_id);
	return age;
}
