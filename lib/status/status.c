/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "status/status.h"

const char *session_state_name(enum session_state state)
{
	static const char *const names[] = {
		[STATE_STARTING] = "starting",	   [STATE_WAITING] = "waiting",
		[STATE_RECORDING] = "recording",   [STATE_FINISHING] = "finishing",
		[STATE_RECOVERING] = "recovering", [STATE_COMPLETE] = "complete",
		[STATE_FAILED] = "failed",
	};

	return names[state];
}

const char *end_reason_name(enum end_reason reason)
{
	static const char *const names[] = {
		[END_NONE] = NULL,
		[END_STOPPED] = "stopped",
		[END_SHUTDOWN] = "shutdown",
		[END_RECOVERED] = "recovered",
		[END_DURATION] = "duration",
		[END_MAX_SIZE] = "max-size",
		[END_MIN_FREE] = "min-free",
		[END_DISK_FULL] = "disk-full",
		[END_QUOTA] = "quota",
		[END_FILE_SIZE] = "file-size",
		[END_IO_ERROR] = "io-error",
		[END_ERROR] = "error",
		[END_TRIGGER] = "trigger",
		[END_DUMP] = "dump",
		[END_ROTATE] = "rotate",
		[END_ROTATE_SIZE] = "rotate-size",
		[END_ROTATE_TIME] = "rotate-time",
		[END_LAST_BOOT] = "last-boot",
	};

	return names[reason];
}

struct cpu_counts status_session_total(const struct status *status)
{
	if (status->state == STATE_COMPLETE)
		return status->saved;

	return (struct cpu_counts){
		.bytes = MAX(status->saved.bytes, status->drained.bytes),
		.events = MAX(status->saved.events, status->drained.events),
		.lost = MAX(status->saved.lost, status->drained.lost),
	};
}
