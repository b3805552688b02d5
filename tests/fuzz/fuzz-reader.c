/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <unistd.h>

#include "../support/sample.h"
#include "cli/info-json.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = sample_descriptor(data, size);
	struct survey survey;
	struct error error;

	if (survey_file(&survey, fd, NULL, NULL, &error) == 0) {
		json_t *info = info_describe(&survey, "file");

		require(info && survey.events <= size);
		json_decref(info);
	}

	survey_clear(&survey);
	close(fd);
	return 0;
}
