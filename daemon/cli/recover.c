/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <unistd.h>

#include "cli.h"
#include "file/part.h"
#include "print.h"
#include "protocol/describe.h"

int command_recover(struct invocation *invocation, struct error *error)
{
	struct progress *progress = progress_new(STATE_RECOVERING, NULL, NULL, error);
	json_auto_t *result = NULL;
	int status;

	if (!progress)
		return STATUS_FAILED;

	part_repair(invocation->words[0], progress);
	result = describe_session(&(struct session_facts){ .owner = geteuid() }, progress);
	progress_free(progress);
	if (!result) {
		error_no_memory(error);
		return STATUS_FAILED;
	}

	print_warnings(result, 0);
	status = print_result(result, invocation->json || invocation->quiet ? NULL : stdout);
	if (invocation->json)
		print_json(result);

	return status;
}
